#include <atomic>

#include "planes/columns.hpp"
#include "support/host_peer.hpp"

namespace sennit::bench {
namespace {

/// One subtraction and one comparison a value, with 32-bit counters so that all lanes are used.
Timed count_between(const Column& column) {
  const auto low = static_cast<u32>(column.low);
  const u32 span = static_cast<u32>(column.high) - low;
  return timed_on_host([=, values = native_pointer(column.values)] {
    std::atomic<i64> count = 0;
    in_slices(column.values.size(), [&](i64 first, i64 last) {
      u32 found = 0;
      for (i64 i = first; i < last; ++i) found += static_cast<u32>(values[i]) - low <= span ? 1 : 0;
      count += found;
    });
    require(count == column.matches);
  });
}

[[maybe_unused]] const bool added = [] {
  for (const char* column : column_names) enter(column, "count", "cpu", "OpenMP", count_between);
  return true;
}();

}  // namespace
}  // namespace sennit::bench
