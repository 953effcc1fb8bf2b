#pragma once

#include "printer/printer.hpp"

namespace sennit::backend {

/// Up to this, shared arrays are static; beyond it a launch must ask for them.
inline constexpr i64 max_static_shared_bytes = 48 * 1024;

/// CUDA C++ for a compute capability, written as 90 for 9.0. The function's parameters are the extent, then a
/// pointer and a size for each buffer and the value of each scalar.
Source cuda_source(const ir::Kernel& kernel, int capability);

}  // namespace sennit::backend
