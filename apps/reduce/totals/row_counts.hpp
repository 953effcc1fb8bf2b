#pragma once

#include "reduce/parcel.hpp"
#include "sennit/kernels/by_key.hpp"

namespace sennit::app {

/// Rows by group: those that are counted here, and those that come counted.
class RowCounts {
public:
  explicit RowCounts(const Stream& stream) : own_(stream, 0) {}

  void add(const Buffer<u32>& groups, i64 group_count);
  void add_counts(std::span<const i128> counts);
  /// Adds what another rank saved, whose group i is `groups[i]` here.
  void merge(Parcel& parcel, std::span<const u32> groups, i64 group_count);
  std::vector<u64> read(i64 group_count) const;

private:
  CountByKey own_;
  std::vector<u64> counted_;
};

}  // namespace sennit::app
