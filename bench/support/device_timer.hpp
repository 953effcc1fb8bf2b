#pragma once

#include <array>

#include "sennit/device.hpp"
#include "support/harness.hpp"

namespace sennit::bench {

inline constexpr std::array device_names{"cuda", "opencl", "cpu", "serial"};

/// The seconds that what `enqueue()` gives the device's stream takes there.
template <class Enqueue>
double time_on(const Device& device, const Enqueue& enqueue) {
  const Event start = device.stream().record();
  enqueue();
  return device.stream().record().seconds_since(start);
}

}  // namespace sennit::bench
