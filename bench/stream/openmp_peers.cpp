#include <memory>

#include "stream/sizes.hpp"
#include "support/harness.hpp"

namespace sennit::bench {
namespace {

template <class T>
Timed openmp_triad() {
  // Not vectors, whose first touch would put all pages near one thread.
  const auto array = [] { return std::shared_ptr<T[]>(new T[cpu_values]); };
  const auto a = array();
  const auto b = array();
  const auto c = array();
#pragma omp parallel for
  for (std::size_t i = 0; i < cpu_values; ++i) a[i] = b[i] = c[i] = static_cast<T>(i & 0xfffff);
  return [=] {
    return time_on_host([to = a.get(), x = b.get(), y = c.get()] {
#pragma omp parallel for simd
      for (std::size_t i = 0; i < cpu_values; ++i) to[i] = x[i] + 3 * y[i];
    });
  };
}

template <class T>
bool add_openmp_triad() {
  return add({work_name<T>("triad"), "cpu", "OpenMP", 3.0 * sizeof(T) * cpu_values, "B", openmp_triad<T>});
}

[[maybe_unused]] const bool openmp_added = add_openmp_triad<float>() && add_openmp_triad<double>();

}  // namespace
}  // namespace sennit::bench
