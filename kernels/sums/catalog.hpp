#pragma once

#include <vector>

#include "sennit/kernel.hpp"
#include "sennit/traits.hpp"

// A typical instance of each kernel of this folder.
namespace sennit::sums {

std::vector<AnyKernel> histogram_kernels(const Traits& traits);
std::vector<AnyKernel> by_key_kernels(const Traits& traits);
std::vector<AnyKernel> exact_sum_kernels(const Traits& traits);
std::vector<AnyKernel> key_index_kernels(const Traits& traits);

}  // namespace sennit::sums
