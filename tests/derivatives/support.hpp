#pragma once

#include <algorithm>
#include <random>
#include <sennit/derivative.hpp>
#include <sennit/sennit.hpp>

#include "support/devices.hpp"
#include "support/errors.hpp"

namespace sennit::test {

using Numbers = std::vector<double>;

inline Numbers uniform_numbers(i64 count, u64 seed, double low = -1, double high = 1) {
  std::mt19937_64 random(seed);
  Numbers numbers(count);
  for (double& number : numbers)
    number = low + (high - low) * std::ldexp(static_cast<double>(random() >> 11), -53);
  return numbers;
}

inline Buffer<double> zeros(const Device& device, i64 count) { return {device, Numbers(count)}; }

/// Central differences with a step of 2^-17 err by 2^-34 times the third derivative, and by 2^-36 times the
/// values for each rounding. This leaves a factor of 2^14 for both.
inline constexpr double difference_tolerance = 0x1p-20;
/// For two ways to compute one number, each with up to 2^12 roundings.
inline constexpr double rounding_tolerance = 0x1p-40;

inline void check_close(const Numbers& found, const Numbers& expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    INFO("element ", i, ": ", found[i], " and ", expected[i]);
    CHECK(std::abs(found[i] - expected[i]) <= rounding_tolerance * std::max(1.0, std::abs(expected[i])));
  }
}

inline void check_agrees(const GradientCheck& check) {
  INFO(check.parameter, "[", check.element, "]: ", check.adjoint, " and ", check.difference);
  CHECK(check.error <= difference_tolerance);
}

/// A kernel with every kind of parameter: a scalar, an input, a buffer that it updates, and sums.
using Sample = Kernel<Val<double>, In<double>, InOut<double>, Accum<double>>;
inline constexpr i64 sample_size = 48;

/// Checks that <J v, w> = <v, transpose(J) w>, that the tangent computes what the kernel does, and that the
/// adjoint changes no argument. Returns the gradients, one after another.
inline Numbers check_transposes(const Device& device, const Sample& sample, i64 count, u64 seed = 1,
                                const AdjointOptions& options = {}) {
  const auto numbers = [&](u64 which) { return uniform_numbers(sample_size, 16 * seed + which); };
  const auto buffer = [&](u64 which) { return Buffer(device, numbers(which)); };
  const Buffer x = buffer(0), y = buffer(1), dy = buffer(4), sums = buffer(2), d_sums = buffer(5);
  const Buffer a_bar = zeros(device, 1), x_bar = zeros(device, sample_size), y_bar = buffer(6),
               sums_bar = buffer(7);
  device.launch(adjoint(sample, options), count, Dual(0.75, a_bar), Dual(x, x_bar), Dual(y, y_bar),
                Dual(sums, sums_bar));
  CHECK(y.read() == numbers(1));
  CHECK(sums.read() == numbers(2));
  device.launch(tangent(sample), count, Dual(0.75, 0.5), Dual(x, buffer(3)), Dual(y, dy), Dual(sums, d_sums));
  if (device.is_simulated()) {
    const Buffer plain = buffer(1);
    device.launch(sample, count, 0.75, x, plain, buffer(2));
    CHECK(plain.read() == y.read());
  }

  double gap = 0, size = 0;
  const auto add = [&](double sign, const Numbers& a, const Numbers& b) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      gap += sign * a[i] * b[i];
      size += std::abs(a[i] * b[i]);
    }
  };
  add(1, dy.read(), numbers(6));
  add(1, d_sums.read(), numbers(7));
  add(-1, {0.5}, a_bar.read());
  add(-1, numbers(3), x_bar.read());
  add(-1, numbers(4), y_bar.read());
  add(-1, numbers(5), sums_bar.read());
  CHECK(std::abs(gap) <= rounding_tolerance * size);

  Numbers gradients;
  for (const auto& shadow : {a_bar, x_bar, y_bar}) std::ranges::copy(shadow.read(), back_inserter(gradients));
  return gradients;
}

inline GradientCheck gradient_check_of(const Sample& sample, i64 count) {
  const Device device = Device::open("check");
  const auto dual = [&](u64 seed) {
    return Dual(Buffer(device, uniform_numbers(sample_size, seed)), Buffer<double>(device, sample_size));
  };
  return check_gradient(sample, count, Dual(0.75, Buffer<double>(device, 1)), dual(1), dual(2), dual(3));
}

/// The interpreter, one core and the GPUs. The random kernels cover the others, which compile slowly.
inline std::vector<Device> sample_devices() {
  std::vector<Device> some(devices().begin(), devices().end());
  std::erase_if(some, [](const Device& device) {
    return !device.is_simulated() && !device.name().starts_with("serial") &&
           device.traits().kind == Traits::Kind::cpu;
  });
  return some;
}

/// Against differences, and then the two modes against each other.
inline void check_sample(const Sample& sample, i64 count) {
  INFO(sample.name());
  check_agrees(gradient_check_of(sample, count));
  for (const Device& device : sample_devices()) {
    INFO("on ", device.name());
    check_transposes(device, sample, count);
  }
}

}  // namespace sennit::test
