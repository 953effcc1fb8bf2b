#pragma once

#include "support/suite.hpp"

// The columns and ranges that our queries and their peers share.
namespace sennit::bench {

inline i64 rows_on(std::string_view device) { return i64{1} << (is_gpu(device) ? 30 : 28); }

/// "uniform": all of int32, shuffled. "skewed": magnitudes spread evenly over 31 powers of two, with both
/// signs. "sorted": rising. "real": drawn from the trip totals, in cents, of taxis.csv in the folder that
/// SENNIT_REFERENCE_DATA names.
inline constexpr std::array column_names{"uniform", "skewed", "sorted", "real"};

struct Column {
  std::string name;
  Buffer<i32> values;
  /// A range that holds about 1% of the rows, and how many it holds.
  i32 low = 0;
  i32 high = 0;
  i64 matches = 0;
};

/// A device keeps the last that was asked for.
Column column_on(const std::string& device, const std::string& name);

/// Adds the work COLUMN/`work`.
void enter(const std::string& column, const std::string& work, const std::string& device,
           const std::string& peer, const std::function<Timed(const Column&)>& prepare);

}  // namespace sennit::bench
