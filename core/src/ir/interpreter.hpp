#pragma once

#include <span>

#include "ir/kernel.hpp"

namespace sennit::ir {

/// What a parameter is given: a buffer in host memory, or a scalar.
struct HostArgument {
  std::byte* data = nullptr;
  /// The buffer's number of elements, or the scalar's Bits.
  u64 value = 0;
};

/// Runs a launch one item at a time, with no pass applied. This is the definition of the IR: every back end
/// must give its results. Throws on an access out of bounds.
void interpret(const Kernel& kernel, i64 extent, std::span<const HostArgument> arguments);

}  // namespace sennit::ir
