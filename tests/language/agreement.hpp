#pragma once

#include "ir/interpreter.hpp"
#include "runtime/state.hpp"
#include "sennit/sennit.hpp"
#include "support/devices.hpp"

namespace sennit::test {

/// Checks what a kernel makes of `values`: as it was traced, in the interpreter, and then on every device.
inline void check_result(const Kernel<InOut<i32>>& subject, i64 count, const std::vector<i32>& values,
                         const std::vector<i32>& expected) {
  std::vector<i32> interpreted = values;
  const ir::HostArgument argument{reinterpret_cast<std::byte*>(interpreted.data()), interpreted.size()};
  ir::interpret(subject.state().traced(), count, {&argument, 1});
  CHECK(interpreted == expected);
  on_each_device([&](const Device& device) {
    const Buffer buffer(device, values);
    device.launch(subject, count, buffer);
    CHECK(buffer.read() == expected);
  });
}

}  // namespace sennit::test
