#include "sennit/kernels/catalog.hpp"

#include "planes/catalog.hpp"
#include "sennit/kernels/matmul.hpp"
#include "sennit/kernels/triad.hpp"
#include "sums/catalog.hpp"
#include "tiles/catalog.hpp"

namespace sennit {

std::vector<AnyKernel> library_kernels(const Traits& traits) {
  std::vector<AnyKernel> kernels{copy_kernel<float>(), triad_kernel<float>(), Matmul<half>().kernel(traits)};
  for (const auto list : {sums::histogram_kernels, sums::by_key_kernels, sums::exact_sum_kernels,
                          sums::key_index_kernels, detail::tiles::typical_kernels, planes::typical_kernels}) {
    for (const AnyKernel& kernel : list(traits)) kernels.push_back(kernel);
  }
  return kernels;
}

}  // namespace sennit
