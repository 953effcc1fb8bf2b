#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sennit::bench {

inline constexpr std::size_t gpu_values = std::size_t{1} << 28;
inline constexpr std::size_t cpu_values = std::size_t{1} << 26;
inline constexpr int launches = 2000;

template <class T>
std::string work_name(const std::string& kernel) {
  return kernel + (sizeof(T) == 4 ? "/f32" : "/f64");
}

/// Small whole numbers, so that a triad's result is exact.
template <class T>
std::vector<T> stream_values(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<T>(i * 2654435761 >> 12 & 0xfffff);
  return values;
}

}  // namespace sennit::bench
