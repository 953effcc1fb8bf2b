#include "opencl/opencl_api.hpp"

#include <fmt/core.h>

#include "sennit/error.hpp"

namespace sennit::backend {

const OpenClApi& opencl() {
  static const OpenClApi api{
      {{"libOpenCL.so.1"}, "install an OpenCL loader, such as Debian's ocl-icd-libopencl1"}};
  return api;
}

void check(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  const std::string message = fmt::format("opencl: {} failed with error {}", doing, status);
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
      throw OutOfMemory(message + ", out of memory; drop buffers that are not needed");
    case CL_OUT_OF_RESOURCES:
    case CL_INVALID_WORK_GROUP_SIZE:
      throw Error(message +
                  "; the kernel may need a smaller group or less shared memory, or have gone out of bounds");
    case CL_PROFILING_INFO_NOT_AVAILABLE:
      throw Error(message + "; only a queue made with CL_QUEUE_PROFILING_ENABLE can time its events");
    default: throw Error(message);
  }
}

}  // namespace sennit::backend
