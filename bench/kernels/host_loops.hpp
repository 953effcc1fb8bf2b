#pragma once

#include <array>
#include <numeric>

#include "kernels/problems.hpp"
#include "support/host_peer.hpp"

// The inner loops of the OpenMP and Kokkos peers, each over the values from `first` up to `last`, which are
// multiples of 64.
namespace sennit::bench {

/// With enough sums side by side to hide the latency of an addition.
template <class T>
T sum_of(const T* values, i64 first, i64 last) {
  constexpr int width = 256 / sizeof(T);
  std::array<T, width> sums{};
  for (i64 start = first; start < last; start += width) {
#pragma GCC unroll 64
    for (int i = 0; i < width; ++i) sums[i] += values[start + i];
  }
  return std::accumulate(sums.begin(), sums.end(), T{0});
}

/// The steps of a selection.
struct Chooser {
  explicit Chooser(const SelectProblem& p)
      : from(native_pointer(p.from)), to(native_pointer(p.to)), bound(p.bound), wants_rows(p.wants_rows) {}

  int count(i64 first, i64 last) const {
    int found = 0;
    for (i64 i = first; i < last; ++i) found += static_cast<int>(from[i] < bound);
    return found;
  }

  /// Without a branch, every row is written and only those that pass are kept. So it ends on one that passes.
  void write(i64 first, i64 last, i64 place) const {
    const Chooser own = *this;  // which the stores cannot change
    while (last > first && own.from[last - 1] >= own.bound) --last;
    for (i64 i = first; i < last; ++i) {
      const i32 value = own.from[i];
      own.to[place] = own.wants_rows ? static_cast<i32>(i) : value;
      place += static_cast<int>(value < own.bound);
    }
  }

  const i32* from;
  i32* to;
  i32 bound;
  bool wants_rows;
};

/// Calls `count(bin)` for each value. The bins are found in vectors; values outside get the bin `bins`.
template <class Count>
void each_bin(const float* values, i64 first, i64 last, int bins, const Count& count) {
  constexpr int width = 64;
  const auto scale = static_cast<float>(bins);
  for (i64 start = first; start < last; start += width) {
    std::array<int, width> found;
    for (int i = 0; i < width; ++i) {
      const float x = values[start + i] * scale;
      const bool is_inside = (x >= 0) & (x < scale);
      found[i] = static_cast<int>(is_inside ? x : scale);
    }
#pragma GCC unroll 8
    for (const int bin : found) count(bin);
  }
}

}  // namespace sennit::bench
