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
  /// Zipf's law: the key of rank r has a share in proportion to r^-skew. Ranks are scattered over the keys.
  double skew;
};
inline constexpr std::array<Keys, 9> key_sets{{{16, 0},
                                               {16, 1},
                                               {4096, 0},
                                               {4096, 1},
                                               {4096, 1.1},
                                               {4096, 1.5},
                                               {1 << 20, 0},
                                               {1 << 20, 1},
                                               {1 << 20, 1.5}}};

/// Values of both signs, whose logarithms are uniform.
const std::vector<double>& values_over(int decades);
/// Uniform from 0 to 1.
const std::vector<float>& fractions();
const std::vector<std::uint32_t>& keys_of(Keys keys);

std::string sum_name(int decades);
std::string histogram_name(int bins);
std::string by_key_name(const std::string& work, Keys keys);

}  // namespace sennit::bench
