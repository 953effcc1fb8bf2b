#pragma once

#include <array>
#include <map>
#include <optional>

#include "select/language/expression.hpp"
#include "select/scan/plain_scan.hpp"
#include "sennit/kernels/query.hpp"

namespace sennit::app {

/// What a formula reads of a column. Integers may come in a narrower type than the column has.
struct Operand {
  enum class Form {
    exact,  ///< `values` has them
    ends,   ///< `values` has the low ends, and `more` the high ones
    codes   ///< `values` has the codes of `CodedBounds`, and `more` their ends
  };

  Form form;
  PlainColumn values;
  PlainColumn more;
  std::optional<IntegerRange> range;  ///< if it is known beforehand
};

/// Consecutive rows of a table, on their way to a device. A column arrives plain or packed, and is converted
/// to the other form only if someone asks for that. Columns are named by their places in the table.
class Segment {
public:
  Segment(Stream stream, i64 first_row, i64 rows)
      : stream_(std::move(stream)), first_row_(first_row), rows_(rows) {}

  void add(std::size_t column, const Field& field, const Column& host);
  /// With `digits`, what is packed are the counts of rounded floats.
  void add(std::size_t column, const Field& field, PackedColumn packed,
           std::shared_ptr<const Dictionary> dictionary, std::optional<int> digits);
  /// A column that was computed on the device. Its dictionary is sorted.
  void add(std::size_t column, const Field& field, PlainColumn plain,
           std::shared_ptr<const Dictionary> dictionary);

  const Stream& stream() const { return stream_; }
  i64 first_row() const { return first_row_; }
  i64 rows() const { return rows_; }
  bool has(std::size_t column) const { return entries_.contains(column); }
  const Field& field(std::size_t column) const { return entries_.at(column).field; }
  bool is_packed(std::size_t column) const { return entries_.at(column).packed.has_value(); }
  /// Whether bounds know the column by its planes alone, and these leave doubt. Texts are read whole.
  bool is_estimated(std::size_t column) const;
  /// Whether its values, or else its bounds, can be read without unpacking.
  bool is_unpacked(std::size_t column) const;

  const PlainColumn& plain(std::size_t column);
  /// Packs the column, unless it came packed and `options` leaves the number of bits open.
  const PackedColumn& pack(std::size_t column, const PackOptions& options);
  /// The same, but rounded floats are packed as their counts. That pays if they are stored.
  const PackedColumn& pack_tightly(std::size_t column, const PackOptions& options);
  std::optional<int> digits(std::size_t column) const { return entries_.at(column).digits; }
  /// Packs the column as usual, and then with `bits` planes unless that is 0. More bits thus only divide the
  /// buckets of fewer, which `pack` does not promise.
  const PackedColumn& pack_nested(std::size_t column, const PackOptions& options);
  /// A column in the form that formulas read soonest. With `for_bounds`, an estimated column gives the least
  /// and the greatest value that its planes allow in each row.
  Operand operand(std::size_t column, bool for_bounds);
  /// The memory that `plain` and `operand` have taken for it.
  i64 unpacked_bytes(std::size_t column) const;
  /// The sorted dictionary that the plain and packed values refer to; null if the column's type has none.
  const std::shared_ptr<const Dictionary>& dictionary(std::size_t column);

  struct Coded {
    PlainColumn values;
    std::shared_ptr<const Dictionary> dictionary;
  };
  /// `plain` and `dictionary`, for who does not need that sorted or without repeats.
  Coded in_any_order(std::size_t column);

  /// For `columns`, which are those of `expression` and have been packed.
  Query query(const Expression& expression, std::span<const std::size_t> columns);
  /// The bitmap of the matching rows, from whichever form the columns are in.
  Buffer<u32> matches(const Expression& expression, std::span<const std::size_t> columns);
  /// The same with their count.
  Matches counted_matches(const Expression& expression, std::span<const std::size_t> columns);
  /// Its bitmaps from the planes alone, if all the columns are packed, and else exactly. After `only`, it
  /// may lack the counts.
  Approximation approximate(const Expression& expression, std::span<const std::size_t> columns);
  /// The given rows of some columns, on the host; all rows if none are given.
  Batch fetch(std::span<const std::size_t> columns, const std::optional<Buffer<i64>>& rows);
  /// A copy of the plain values.
  Column on_host(std::size_t column);
  /// A segment of only these rows, to compute from. Packed columns give theirs when they are asked for.
  Segment only(const Buffer<i64>& rows) const;

private:
  struct Entry {
    Field field;
    std::optional<Column> host;
    std::optional<PlainColumn> plain;
    std::optional<PackedColumn> packed;
    std::shared_ptr<const Dictionary> dictionary;
    std::optional<PlainColumn> all_rows;  ///< what `plain` was, before `only`
    std::optional<int> digits;            ///< if `packed` has counts
    /// Unless it is `plain`: the exact one, and that for bounds. And what they were before `only`.
    std::array<std::optional<Operand>, 2> operands, all_operands;

    /// These are known of packed integers.
    std::optional<IntegerRange> range() const;
    std::optional<ColumnType> narrower_type() const;
  };

  bool are_packed(std::span<const std::size_t> columns) const;
  /// Of values that came from `entry.packed`.
  PlainColumn as_plain(const Entry& entry, const ColumnValues& values) const;
  bool prefers_compact_operands() const;
  std::optional<Operand> narrowed(const Entry& entry) const;
  Operand estimated(const Entry& entry) const;
  PlainColumn upload(const Column& host);
  static Column download(const Entry& entry, const PlainColumn& values);

  Stream stream_;
  i64 first_row_;
  i64 rows_;
  std::map<std::size_t, Entry> entries_;
  Buffer<i64> chosen_;          ///< after `only`, its rows in the packed columns
  std::vector<Memory> viewed_;  ///< what kernels may be reading
};

/// The library's name for the way that a column is stored.
inline ValueType value_type(ColumnType type) {
  return with_storage(type, []<class T>(T) { return value_type_of<T>; });
}

}  // namespace sennit::app
