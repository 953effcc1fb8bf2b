#include <memory>

#include "sums/data.hpp"
#include "support/harness.hpp"

namespace sennit::bench {
namespace {

/// Several vectors of partial sums, so that the loop waits for memory and not for its additions.
double sum_of(const double* values) {
  constexpr int lanes = 32;
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    std::array<double, lanes> partial{};
#pragma omp for nowait
    for (std::int64_t first = 0; first < cpu_rows; first += lanes) {
#pragma GCC unroll 32
      for (int lane = 0; lane < lanes; ++lane) partial[lane] += values[first + lane];
    }
    for (const double part : partial) sum += part;
  }
  return sum;
}

Timed inexact_sum(int decades) {
  // Not a vector, whose first touch would put all pages near one thread.
  const std::shared_ptr<double[]> values(new double[cpu_rows]);
  const std::vector<double>& rows = values_over(decades);
#pragma omp parallel for
  for (std::int64_t i = 0; i < cpu_rows; ++i) values[i] = rows[i % period];
  return [=] {
    return time_on_host([&] { [[maybe_unused]] const volatile double sum = sum_of(values.get()); });
  };
}

[[maybe_unused]] const bool added = [] {
  for (const int decades : decade_counts)
    add({sum_name(decades), "cpu", "OpenMP's inexact sum", cpu_rows, "values",
         [=] { return inexact_sum(decades); }});
  return true;
}();

}  // namespace
}  // namespace sennit::bench
