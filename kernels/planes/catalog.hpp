#pragma once

#include <vector>

#include "sennit/kernel.hpp"
#include "sennit/traits.hpp"

namespace sennit::planes {

/// Those that pack 32-bit values, and that answer a range of one column.
std::vector<AnyKernel> typical_kernels(const Traits& traits);

}  // namespace sennit::planes
