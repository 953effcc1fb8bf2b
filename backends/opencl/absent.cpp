#include "opencl/opencl.hpp"
#include "sennit/error.hpp"
#include "sennit/native.hpp"

namespace sennit {
namespace {

[[noreturn]] void absent() {
  throw DeviceUnavailable(
      "Sennit was built without OpenCL; install its headers, and configure with -DSENNIT_OPENCL=ON");
}

}  // namespace

std::vector<backend::Candidate> backend::find_opencl_devices() { absent(); }

Stream wrap_stream(_cl_command_queue*) { absent(); }

}  // namespace sennit
