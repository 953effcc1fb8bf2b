#pragma once

#include <vector>

#include "sennit/kernel.hpp"
#include "sennit/traits.hpp"

namespace sennit::detail::tiles {

/// A sum of doubles, a running sum of i32, and a selection of negative i32.
std::vector<AnyKernel> typical_kernels(const Traits& traits);

}  // namespace sennit::detail::tiles
