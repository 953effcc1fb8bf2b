#include "planes/workloads.hpp"
#include "support/harness.hpp"

namespace sennit::bench {
namespace {

/// One subtraction and one comparison a value, with 32-bit counters so that all lanes are used.
std::int64_t count_between(const Workload& work) {
  constexpr std::int64_t block = 1 << 16;
  static_assert(cpu_rows % block == 0);
  const auto low = static_cast<std::uint32_t>(work.low);
  const std::uint32_t span = static_cast<std::uint32_t>(work.high) - low;
  std::int64_t count = 0;
#pragma omp parallel for reduction(+ : count)
  for (std::int64_t first = 0; first < work.rows; first += block) {
    const std::int32_t* values = &work.values[first];
    std::uint32_t in_block = 0;
#pragma omp simd reduction(+ : in_block)
    for (std::int64_t i = 0; i < block; ++i)
      in_block += static_cast<std::uint32_t>(values[i]) - low <= span ? 1 : 0;
    count += in_block;
  }
  return count;
}

[[maybe_unused]] const bool added = [] {
  for (const std::string column : column_names) {
    add({column + "/count", "cpu", "a vectorised loop", cpu_rows, "rows", [=]() -> Timed {
           const Workload& work = workload(column, cpu_rows);
           return [&work] { return time_on_host([&] { work.check(count_between(work)); }); };
         }});
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
