#pragma once

#include "runtime/state.hpp"

namespace sennit::detail {

/// Notes a kernel's first compilation. If one place in the program keeps making kernels that differ only in
/// their constants, and dropping them, this says so, once.
void note_compilation(const KernelState& kernel);

}  // namespace sennit::detail
