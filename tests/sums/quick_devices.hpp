#pragma once

#include "support/devices.hpp"

namespace sennit::test {

/// For further types of a kernel that all devices have run: leaves out those that take seconds to compile
/// one.
template <class Test>
void on_each_quick_device(const Test& test) {
  on_each_device([&](const Device& device) {
    const bool is_gpu = device.traits().kind == Traits::Kind::gpu;
    if (is_gpu || device.name() == "cpu" || device.name() == "serial") test(device);
  });
}

}  // namespace sennit::test
