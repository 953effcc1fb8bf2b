#include "opencl/opencl.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {

std::vector<Candidate> find_opencl_devices() {
  throw DeviceUnavailable(
      "Sennit was built without OpenCL; install its headers, and configure with -DSENNIT_OPENCL=ON");
}

}  // namespace sennit::backend
