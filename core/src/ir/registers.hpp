#pragma once

#include "ir/kernel.hpp"

namespace sennit::ir {

/// Where the interpreter keeps each value. A register serves again once its value is dead, so that those of a
/// long unrolled kernel still fit in the processor's cache.
struct Registers {
  /// For each instruction. A wide load has one for each of its scalars, from this one on.
  std::vector<u32> of;
  u32 count = 0;
};

/// Leaves keep their registers for the whole launch, and an `extract` is a name for one of its load's.
Registers assign_registers(const Kernel& kernel);

}  // namespace sennit::ir
