#pragma once

#include "runtime/backend.hpp"

namespace sennit::backend {

/// The devices of every platform, GPUs first. Throws DeviceUnavailable if there are none.
std::vector<Candidate> find_opencl_devices();

}  // namespace sennit::backend
