#pragma once

#include "runtime/backend.hpp"

namespace sennit::backend {

/// "check:h100" and the other GPUs that the interpreter can pose as.
std::vector<Candidate> find_check_devices();

}  // namespace sennit::backend
