#pragma once

#include "derivatives/reverse/reverse_loop.hpp"

namespace sennit::derivatives {

/// The adjoint of a kernel that the steps in derivatives.hpp have prepared, with all that it could need.
Kernel reverse(const Kernel& kernel, const Request& request, Checkpoints plan);

}  // namespace sennit::derivatives
