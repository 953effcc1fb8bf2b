#include "reduce/totals/row_counts.hpp"

namespace sennit::app {

void RowCounts::add(const Buffer<u32>& groups, i64 group_count) {
  own_.resize(group_count);
  own_.add(groups);
}

void RowCounts::add_counts(std::span<const i128> counts) {
  counted_.resize(counts.size());
  for (std::size_t group = 0; group < counts.size(); ++group) counted_[group] += u64(counts[group]);
}

void RowCounts::merge(Parcel& parcel, std::span<const u32> groups, i64 group_count) {
  counted_.resize(group_count);
  const auto theirs = parcel.take_array<u64>();
  for (std::size_t i = 0; i < groups.size(); ++i) counted_[groups[i]] += theirs[i];
}

std::vector<u64> RowCounts::read(i64 group_count) const {
  std::vector<u64> counts = own_.results().read();
  counts.resize(group_count);
  for (std::size_t group = 0; group < counted_.size(); ++group) counts[group] += counted_[group];
  return counts;
}

}  // namespace sennit::app
