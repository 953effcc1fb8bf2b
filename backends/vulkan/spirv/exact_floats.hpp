#pragma once

#include "support/term.hpp"
#include "vulkan/spirv/features.hpp"

// Correctly rounded operations, made of what a driver gets right. Each is the driver's own where that is.
namespace sennit::backend::spirv {

using terms::Term;

Term exact_fma(Term a, Term b, Term c, const VulkanFeatures& features);
/// These two need 21 good bits from the driver's division and root, which Vulkan promises.
Term exact_quotient(Term a, Term b, const VulkanFeatures& features);
Term exact_root(Term x, const VulkanFeatures& features);

}  // namespace sennit::backend::spirv
