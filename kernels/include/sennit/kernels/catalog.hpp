#pragma once

#include <vector>

#include "sennit/kernel.hpp"
#include "sennit/traits.hpp"

namespace sennit {

/// One typical instance of each of the library's kernels, tuned for a device with these traits, to read with
/// `emit`. Their names and number may change between releases.
std::vector<AnyKernel> library_kernels(const Traits& traits);

}  // namespace sennit
