#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "table/column.hpp"
#include "table/csv/options.hpp"
#include "table/sources/sieve.hpp"

// What a file format implements. Formats cut a table into pieces; `Table` decodes these side by side, each
// straight into its place in a batch.
namespace sennit::app {

/// Where one piece of one column goes.
class Target {
public:
  Target(Memory values, Memory present) : values_(std::move(values)), present_(std::move(present)) {}

  template <class T>
  std::span<T> values() const {
    return values_.as<T>();
  }
  /// Marks a row as null, and zeroes its value.
  void set_null(std::size_t row);
  /// Gives every row the value of the first, or its null.
  void repeat_first_row();
  /// The code to store for `text`.
  std::int32_t code_of(std::string_view text);
  /// From now on, texts of one `rank_among` these marks get one code.
  void merge_texts_between(std::span<const std::string_view> marks);
  /// Lets a decoder store anything in the rows whose bits are clear. Row 0 has bit `first` of the bitmap.
  void want_only(std::span<const std::uint32_t> bitmap, std::size_t first) {
    wanted_ = bitmap, first_bit_ = first;
  }
  bool wants(std::size_t row) const {
    return wanted_.empty() || (wanted_[(first_bit_ + row) / 32] >> (first_bit_ + row) % 32 & 1) != 0;
  }
  /// Keeps the next `rows` rows of a carried column, which start at row `first`.
  void carry(std::shared_ptr<arrow::Array> array, std::size_t first, std::size_t rows);

  bool has_nulls() const { return has_nulls_; }
  const Dictionary& dictionary() const { return dictionary_; }
  const std::vector<std::shared_ptr<arrow::Array>>& arrays() const { return arrays_; }
  /// Its values and dictionary, if it is all of a column without nulls.
  Column as_column(ColumnType type) const;
  /// Makes the piece agree with the others of its batch, once they are all decoded.
  void join(bool batch_has_nulls, std::int32_t first_code);

private:
  Memory values_;
  Memory present_;  ///< untouched until a null turns up
  bool has_nulls_ = false;
  Dictionary dictionary_;
  std::vector<std::shared_ptr<arrow::Array>> arrays_;
  std::vector<std::int32_t> recent_codes_;  ///< by hash: drops most repeats for less than a real table costs
  std::span<const std::string_view> marks_;
  std::vector<std::int32_t> codes_by_rank_;  ///< empty unless texts are merged
  std::size_t texts_seen_ = 0;
  std::span<const std::uint32_t> wanted_;
  std::size_t first_bit_ = 0;
};

/// Consecutive rows of a table, not yet decoded.
struct Piece {
  using Task = std::function<void(std::span<Target>)>;

  std::size_t rows = 0;
  /// Together they fill one target for each column being read. They may run at the same time.
  std::vector<Task> tasks;
  /// One for each column being read, if the source `has_summaries`.
  std::function<std::vector<Summary>()> summaries;
  /// About what the texts that are read take once decoded, or more; 0 if that is not known.
  std::size_t bytes = 0;
};

/// Yields a table's pieces in order, then nothing.
using Pieces = std::function<std::optional<Piece>()>;

class Source {
public:
  virtual ~Source() = default;
  virtual std::vector<std::string> names() const = 0;
  /// The types of some columns. This may read the file, so ask for all that are needed at once.
  virtual std::vector<Field> fields(std::span<const std::size_t> columns) = 0;
  /// Starts reading distinct columns whose fields have been asked for.
  virtual Pieces read(std::span<const std::size_t> columns) = 0;
  /// If so, two readings may also go on at once, and have the same pieces.
  virtual bool has_summaries() const { return false; }
};

/// Rows a piece, for formats that can be cut anywhere.
inline constexpr std::size_t piece_rows = 1 << 18;

std::unique_ptr<Source> open_csv(Memory bytes, const CsvOptions& options);
std::unique_ptr<Source> open_npy(Memory bytes);
std::unique_ptr<Source> open_arrow_ipc(Memory bytes);
std::unique_ptr<Source> open_parquet(const Memory& bytes);
std::unique_ptr<Source> open_parquet_folder(const std::filesystem::path& folder, const CsvOptions& options);
/// They are joined as the files of a folder are.
std::unique_ptr<Source> open_parquet_files(std::span<const TableFile> files);

struct NamedSource {
  std::filesystem::path path;
  std::unique_ptr<Source> source;
};

/// The rows of one source after those of the other. All must have the same columns, in any order.
std::unique_ptr<Source> chain_sources(std::vector<NamedSource> parts);

/// Runs `action`, saying in which of a table's files anything goes wrong. A lone file has no path here.
template <class Action>
auto in_member(const std::filesystem::path& path, Action&& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    if (path.empty()) throw;
    throw std::runtime_error("in '" + path.string() + "': " + error.what());
  }
}

}  // namespace sennit::app
