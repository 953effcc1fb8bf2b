#pragma once

#include "reduce/text_index.hpp"
#include "select/data/segment.hpp"
#include "sennit/kernels/key_index.hpp"
#include "sennit/parameters.hpp"

namespace sennit::app {

/// The key of a row that no reduction counts.
inline constexpr u32 no_group = ~0U;

/// A number for each row: 0 if it is not present, else its code's entry in the table, or without one its
/// code plus `first`.
struct RowNumbers {
  SENNIT_PARAMETERS((In<u32>)codes, (In<u32>)present, (In<u32>)table, (Val<u32>)first);

  Val<u32> operator[](Val<i64> row) const;
};

/// Numbers the combinations of values in some columns, from 0 on, across all segments. A null is a value.
/// With no columns, all rows are group 0.
class Groups {
public:
  Groups(const Stream& stream, std::span<const Field> fields);

  /// Each row's group, by one column for each field. Numbers that no row has may lie between them.
  /// Empty if there are no fields.
  Buffer<u32> assign(Segment& segment, std::span<const std::size_t> columns);
  /// The groups of rows that are on the host, such as the `keys` of another.
  std::vector<u32> assign(std::span<const Column> keys);
  i64 count() const;
  /// The value of each column for each group.
  std::vector<Column> keys() const;

private:
  using Numbers = RowNumbers::Arguments;

  /// Column by column: number its values, then number the pairs of that and the group so far.
  struct Level {
    Field field;
    KeyIndex values;  ///< unless they are texts
    KeyIndex pairs;
    TextIndex texts;  ///< of all segments, which each have their own dictionary
    /// While they are few: the numbers of all pairs, for the count of groups and the width that follow.
    Buffer<u32> all_pairs;
    std::pair<i64, i64> paired_so_far;

    /// How many numbers its values have, with that of a null.
    i64 width() const { return values.size() + i64(texts.texts().size()) + 1; }
  };

  /// 0 for a null, and else one more than its value's number.
  Numbers numbers_of(Level& level, const Segment::Coded& coded) const;
  /// The numbers of pairs of a group below `group_count` and such a number.
  Buffer<u32> paired(Level& level, const Numbers& groups, i64 group_count, const Numbers& numbers) const;
  static Column decode(const Level& level, std::span<const u32> numbers);

  Stream stream_;
  std::vector<Level> levels_;
};

/// `groups`, with `no_group` for the rows that are not set in `bitmap`. An empty bitmap keeps them all.
Buffer<u32> only_rows_in(const Stream& stream, const Buffer<u32>& groups, const Buffer<u32>& bitmap);
/// The same for the rows that are set, in a bitmap that is not empty.
Buffer<u32> only_rows_outside(const Stream& stream, const Buffer<u32>& groups, const Buffer<u32>& bitmap);

/// The groups that have rows, in the order of their keys, with nulls last. With no keys, the one group.
std::vector<i64> in_key_order(std::span<const Column> keys, std::span<const u64> rows);

}  // namespace sennit::app
