#pragma once

#include "passes/passes.hpp"

namespace sennit::backend {

/// Whether the processor has Intel's Advanced Matrix Extensions, and Linux lets this process use them. Asking
/// enlarges the frames of its signal handlers, so ask only for a kernel that would gain.
bool can_use_amx();

/// Products of bfloat16 and of bytes.
std::shared_ptr<const passes::MatrixUnit> amx_unit();

}  // namespace sennit::backend
