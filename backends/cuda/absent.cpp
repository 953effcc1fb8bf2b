#include "cuda/cuda.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

[[noreturn]] void absent() {
  throw DeviceUnavailable(
      "Sennit was built without CUDA; install the CUDA Toolkit, and configure with -DSENNIT_CUDA=ON");
}

}  // namespace

std::vector<Candidate> find_cuda_devices() { absent(); }

std::string compile_to_cubin(const Source&, int) { absent(); }

std::string compile_to_ptx(const Source&, int) { absent(); }

}  // namespace sennit::backend
