#pragma once

#include "opencl/opencl_api.hpp"
#include "runtime/foreign.hpp"

namespace sennit::backend {

/// Builds a hand-written kernel. It is not cached here: only a build from source tells the kernel's
/// parameters.
std::shared_ptr<ForeignProgram> load_opencl_foreign(cl_context context, cl_device_id device,
                                                    const ForeignRequest& request);

}  // namespace sennit::backend
