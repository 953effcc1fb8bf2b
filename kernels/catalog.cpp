#include "sennit/kernels/catalog.hpp"

#include "sennit/kernels/stream.hpp"

namespace sennit {

std::vector<AnyKernel> library_kernels([[maybe_unused]] const Traits& traits) {
  std::vector<AnyKernel> kernels{copy_kernel<float>(), triad_kernel<float>()};
  return kernels;
}

}  // namespace sennit
