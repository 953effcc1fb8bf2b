#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

// The columns and ranges that our queries and their peers share.
namespace sennit::bench {

inline constexpr std::int64_t gpu_rows = std::int64_t{1} << 30;
inline constexpr std::int64_t cpu_rows = std::int64_t{1} << 28;

/// "uniform": all of int32, shuffled. "skewed": magnitudes spread evenly over 31 powers of two, with both
/// signs. "sorted": rising. "real": drawn from the trip totals, in cents, of taxis.csv in the folder that
/// SENNIT_REFERENCE_DATA names.
inline constexpr std::array column_names{"uniform", "skewed", "sorted", "real"};

struct Workload {
  std::unique_ptr<std::int32_t[]> values;
  std::int64_t rows;
  /// A range that holds about 1% of the rows, and how many it holds.
  std::int32_t low;
  std::int32_t high;
  std::int64_t matches;

  /// Throws unless `count` is `matches`.
  void check(std::int64_t count) const;
};

/// Made on first use, and kept.
const Workload& workload(const std::string& column, std::int64_t rows);

}  // namespace sennit::bench
