#pragma once

#include <string>
#include <string_view>

#include "sennit/kernel.hpp"
#include "sennit/traits.hpp"

namespace sennit {

/// The source that a usual launch of `kernel` would compile for `target`: "cuda", "ptx", "opencl" or "cpp".
/// No device is needed. "ptx" needs NVRTC, and ends with the assembler's report of registers and spills.
std::string emit(const AnyKernel& kernel, std::string_view target);

/// The traits of a typical device of that target, for kernels that are tuned by them.
Traits typical_traits(std::string_view target);

}  // namespace sennit
