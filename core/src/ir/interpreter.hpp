#pragma once

#include <span>

#include "ir/kernel.hpp"

namespace sennit::ir {

class Observer;

/// What a parameter is given: a buffer in host memory, or a scalar.
struct HostArgument {
  std::byte* data = nullptr;
  /// The buffer's number of elements, or the scalar's Bits.
  u64 value = 0;
};

/// The choices that the IR leaves to a device. They change no result, unless it depends on the order of
/// items.
struct Schedule {
  /// How many items run in lockstep: 1 to 64.
  int lanes = 32;
  /// Unless zero, it shuffles the groups, the batches of a phase, and the lanes of a write.
  u64 seed = 0;
};

/// Runs a launch, with no pass applied. This is the definition of the IR: every back end must give its
/// results. Throws a CheckError on an access out of bounds, a failed assertion, or a loop that is stuck.
void interpret(const Kernel& kernel, i64 extent, std::span<const HostArgument> arguments,
               const Schedule& schedule = {}, Observer* observer = nullptr);

}  // namespace sennit::ir
