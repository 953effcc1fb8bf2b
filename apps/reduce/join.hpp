#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "reduce/command.hpp"
#include "select/data/dataset.hpp"

namespace sennit::app {

/// What --on calls our key and theirs.
std::array<std::string_view, 2> key_names(const JoinOptions& options);

/// A small table that is held whole, and whose rows are found by a unique key. As in SQL's inner join, a row
/// of the large table is left out if its key is null or is not found.
class Join {
public:
  /// Appends its columns to `names`, which has those of the tables before it.
  Join(const JoinOptions& options, const InputOptions& input, std::vector<std::string>& names);

  /// Columns are named by their places in `names`.
  std::size_t our_key() const { return our_key_; }
  bool has(std::size_t column) const { return column >= first_ && column - first_ < dataset_.names().size(); }
  Field field(std::size_t column);
  /// Reads those of `columns` that it has, and at the first call its key. Throws if that is not unique.
  void load(std::span<const std::size_t> columns, const Field& our_field);
  /// Whether no row can find its key, once it is loaded. It must then not be applied.
  bool is_empty() const { return index_.keys.empty() && rows_of_texts_.empty(); }
  /// Gives the segment those of `columns` that it has. Returns the bitmap of the rows that found their key.
  Buffer<u32> apply(Segment& segment, std::span<const std::size_t> columns) const;
  /// Says once, on standard error, that it has left rows out. `before` is empty for all rows.
  void note_lost_rows(const Segment& segment, const Buffer<u32>& before, const Buffer<u32>& after);

private:
  /// Keys in order. `starts` has the first place for each value of `(key - keys[0]) >> shift`.
  /// If each row's key is one more than the last's, there are only the first key and the last.
  struct Index {
    Buffer<u64> keys;
    Buffer<i32> rows;
    Buffer<i32> starts;
    int shift = 0;
  };
  struct Held {
    Field field;
    PlainColumn values;
    std::shared_ptr<const Dictionary> dictionary;
  };

  std::vector<Column> read(const std::vector<std::size_t>& own_columns);
  void index_keys(const Field& our_field);
  [[noreturn]] void refuse_repeat(const Field& field, const Column& keys, std::size_t row) const;
  void index_numbers(const Field& our_field, const Field& field, const Column& keys);
  void find_rows(Segment& segment, const Buffer<i64>& rows, const Buffer<u8>& found) const;

  std::filesystem::path path_;
  Dataset dataset_;
  std::size_t first_;
  std::size_t our_key_ = 0;
  std::size_t their_key_ = 0;  ///< in its own table
  bool is_indexed_ = false;
  bool has_noted_ = false;
  Index index_;
  std::shared_ptr<const Dictionary> key_texts_;
  std::unordered_map<std::string_view, i32> rows_of_texts_;
  std::map<std::size_t, Held> held_;
};

}  // namespace sennit::app
