#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

// The inputs that our kernels and their peers share. Each is one period of random rows, to be repeated.
namespace sennit::bench {

inline constexpr std::int64_t period = 1 << 22;
inline constexpr std::int64_t gpu_rows = 1 << 28;
inline constexpr std::int64_t cpu_rows = 1 << 26;

inline constexpr std::array decade_counts{12, 600};
inline constexpr std::array bin_counts{256, 4096};

struct Keys {
  int count;
  /// The key of rank r then has a share in proportion to 1 / r. Ranks are scattered over the keys.
  bool is_zipf;
};
inline constexpr std::array<Keys, 8> key_sets{{{16, false},
                                               {16, true},
                                               {256, false},
                                               {256, true},
                                               {4096, false},
                                               {4096, true},
                                               {1 << 20, false},
                                               {1 << 20, true}}};

/// Values of both signs, whose logarithms are uniform.
const std::vector<double>& values_over(int decades);
/// Uniform from 0 to 1.
const std::vector<float>& fractions();
const std::vector<std::uint32_t>& keys_of(Keys keys);

std::string sum_name(int decades);
std::string histogram_name(int bins);
std::string by_key_name(const std::string& work, Keys keys);

}  // namespace sennit::bench
