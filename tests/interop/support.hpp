#pragma once

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace sennit::test {

inline bool belongs_to(const Device& device, std::string_view backend) {
  return device.name().starts_with(backend);
}

/// Runs `test(device)` on the back end's device, if that is among those tested.
template <class Test>
void on_backend(std::string_view backend, const Test& test) {
  on_each_device([&](const Device& device) {
    if (belongs_to(device, backend)) test(device);
  });
}

/// `y[i] += x[i]`
inline const auto& add_kernel() {
  static const auto kernel = for_each("add", [](Val<i64> i, In<float> x, InOut<float> y) { y[i] += x[i]; });
  return kernel;
}

}  // namespace sennit::test
