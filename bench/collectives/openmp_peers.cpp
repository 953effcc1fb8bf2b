#include <benchmark/benchmark.h>
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "collectives/data.hpp"
#include "support/harness.hpp"

namespace sennit::bench {
namespace {

/// On huge pages, as our buffers are, and first touched by the threads that will read them.
template <class T>
std::shared_ptr<T[]> spread_values() {
  const std::vector<T>& values = values_of<T>(cpu_values);
  constexpr std::size_t huge_page = 2 << 20;
  constexpr std::size_t bytes = cpu_values * sizeof(T);
  std::shared_ptr<T[]> copy(static_cast<T*>(std::aligned_alloc(huge_page, bytes)), std::free);
  if (!copy) throw std::bad_alloc();
  madvise(copy.get(), bytes, MADV_HUGEPAGE);
#pragma omp parallel for
  for (std::size_t i = 0; i < cpu_values; ++i) copy[i] = values[i];
  return copy;
}

/// With enough sums side by side to hide the latency of an addition.
template <class T>
T sum(const T* values) {
  constexpr std::size_t width = 256 / sizeof(T);
  T total = 0;
#pragma omp parallel reduction(+ : total)
  {
    std::array<T, width> sums{};
#pragma omp for nowait
    for (std::size_t first = 0; first < cpu_values; first += width) {
#pragma omp simd
      for (std::size_t i = 0; i < width; ++i) sums[i] += values[first + i];
    }
    total = std::accumulate(sums.begin(), sums.end(), T{0});
  }
  return total;
}

/// Each thread adds up `weigh(value)` over its slice, and then calls `finish(first, last, earlier threads'
/// total)`.
template <class Weigh, class Finish>
void in_two_passes(const int* values, const Weigh& weigh, const Finish& finish) {
  std::vector<int> totals(omp_get_max_threads());
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    const std::size_t first = cpu_values * thread / omp_get_num_threads();
    const std::size_t last = cpu_values * (thread + 1) / omp_get_num_threads();
    int total = 0;
#pragma omp simd reduction(+ : total)
    for (std::size_t i = first; i < last; ++i) total += weigh(values[i]);
    totals[thread] = total;
#pragma omp barrier
    finish(first, last, std::accumulate(totals.begin(), totals.begin() + thread, 0));
  }
}

void scan(const int* from, int* to) {
  in_two_passes(
      from, [](int value) { return value; },
      [=](std::size_t first, std::size_t last, int total) {
        for (std::size_t i = first; i < last; ++i) to[i] = total += from[i];
      });
}

void select_rows(const int* from, int bound, int* to) {
  in_two_passes(
      from, [=](int value) { return value < bound; },
      [=](std::size_t first, std::size_t last, int place) {
        // Without a branch, every row is written and only those that pass are kept. So end on one that
        // passes.
        while (last > first && from[last - 1] >= bound) --last;
        for (std::size_t i = first; i < last; ++i) {
          to[place] = static_cast<int>(i);
          place += static_cast<int>(from[i] < bound);
        }
      });
}

template <class T>
Timed timed_sum() {
  return [values = spread_values<T>()] {
    return time_on_host([&] { benchmark::DoNotOptimize(sum(values.get())); });
  };
}

Timed timed(const std::function<void(const int* from, int* to)>& work) {
  return [=, from = spread_values<int>(), to = spread_values<int>()] {
    return time_on_host([&] { work(from.get(), to.get()); });
  };
}

[[maybe_unused]] const bool added = [] {
  const auto add_peer = [](const std::string& work, const std::function<Timed()>& prepare) {
    add({work, "cpu", "OpenMP", cpu_values, "values", prepare});
  };
  add_peer("sum/f32", timed_sum<float>);
  add_peer("sum/f64", timed_sum<double>);
  add_peer("scan/i32", [] { return timed(scan); });
  for (const int percent : {1, 50}) {
    add_peer(select_name("rows", percent), [=] {
      return timed([=](const int* from, int* to) { select_rows(from, bound_for(percent), to); });
    });
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
