#pragma once

#include <memory>

#include "reduce/command.hpp"
#include "reduce/parcel.hpp"
#include "select/data/segment.hpp"
#include "table/cells/text.hpp"

namespace sennit::app {

/// One statistic of one column, for each group, kept on the device from segment to segment.
class Accumulator {
public:
  virtual ~Accumulator() = default;
  /// `groups` leaves out the rows that are null.
  virtual void add(const Buffer<u32>& groups, i64 group_count, Segment& segment, std::size_t column) = 0;
  /// Adds sums that were found elsewhere, one for each group. Only sums of integers take them.
  virtual void add_sums(std::span<const Int128> sums);
  /// A row for each group, given how many values each had. For a group with none it may hold anything.
  /// An accumulator for sums or means gives either `statistic`.
  virtual Column results(Statistic statistic, std::span<const u64> counts) const = 0;
  /// For `merge` in another process. Without rows, it has one group.
  virtual void save(Parcel& parcel, i64 group_count) const = 0;
  /// Adds what another saved, whose group i is `groups[i]` here.
  virtual void merge(Parcel& parcel, std::span<const u32> groups, i64 group_count) = 0;
};

/// For any statistic but a plain count. Throws if the column's type has none.
std::unique_ptr<Accumulator> make_accumulator(const Stream& stream, Statistic statistic, const Field& field,
                                              bool fast);

std::string_view name_of(Statistic statistic);

/// A column without nulls.
template <class T>
Column column_of(ColumnType type, const std::vector<T>& values) {
  Column column{type, Memory(values.size() * sizeof(T))};
  std::copy(values.begin(), values.end(), column.values.as<T>().begin());
  return column;
}

}  // namespace sennit::app
