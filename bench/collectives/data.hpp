#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sennit::bench {

inline constexpr std::size_t gpu_values = std::size_t{1} << 28;
inline constexpr std::size_t cpu_values = std::size_t{1} << 26;
/// The values are whole numbers, spread evenly from -`half_range` up to `half_range`.
inline constexpr int half_range = 1000;

/// The bound that this share of the values lies below.
constexpr int bound_for(int percent) { return 2 * half_range * percent / 100 - half_range; }

inline std::string select_name(const std::string& what, int percent) {
  return "select/" + what + "/" + std::to_string(percent) + "%";
}

template <class T>
std::vector<T> make_values(std::size_t count) {
  std::vector<T> values(count);
  std::uint64_t state = 1;
  for (T& value : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    value = static_cast<T>(static_cast<int>((state >> 32) * (2 * half_range + 1) >> 32) - half_range);
  }
  return values;
}

/// The same for every case, and made once: it takes far longer than the work.
template <class T>
const std::vector<T>& values_of(std::size_t count) {
  static std::vector<T> values;
  if (values.size() != count) values = make_values<T>(count);
  return values;
}

}  // namespace sennit::bench
