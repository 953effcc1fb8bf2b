#pragma once

#include "runtime/state.hpp"

namespace sennit::checking {

/// Throws a CheckError if one of a kernel's bodies returns early or changes host state.
void check_host_code(const detail::KernelState& kernel);

}  // namespace sennit::checking
