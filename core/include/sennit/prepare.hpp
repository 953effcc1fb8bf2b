#pragma once

#include <functional>
#include <vector>

#include "sennit/device.hpp"

namespace sennit {

/// Compiles the kernels that `work(stream)` launches, for those very arguments, and runs none. The stream is
/// like a `Recording`'s. Returns each kernel once, in order, for `emit`. Use it where the arguments decide
/// the kernels, as they do for a derivative.
std::vector<AnyKernel> prepare(const Device& device, const std::function<void(const Stream&)>& work);

}  // namespace sennit
