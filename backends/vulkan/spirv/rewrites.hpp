#pragma once

#include "ir/kernel.hpp"
#include "passes/passes.hpp"
#include "vulkan/spirv/features.hpp"

// The passes that follow `passes::lower`, and leave only what Vulkan's SPIR-V has an instruction for.
namespace sennit::backend::spirv {

/// Spells out the operations that SPIR-V lacks, leaves open or rounds loosely.
ir::Kernel spell_arithmetic(const ir::Kernel& kernel, const VulkanFeatures& features);

/// For a driver that flushes subnormal floats: makes comparisons, and conversions to and from double, exact
/// all the same. Selections and sums in double are then right, and only arithmetic in float flushes.
ir::Kernel keep_subnormals(const ir::Kernel& kernel);

/// SPIR-V cannot see shared or private memory as another type. So this gives the scalars of each size in such
/// an array an array of their own, whose `scalar` is the cell that holds them. Small scalars that take atomic
/// operations, or that the device lacks, are packed into words.
ir::Kernel separate_sizes(ir::Kernel kernel, const VulkanFeatures& features);

/// The `immediate` of a barrier that must order buffers as well as shared memory.
inline constexpr u64 orders_buffers = 1;

/// Marks the barriers that have a write to a buffer on one side and an access to it on the other. The rest
/// need not wait for memory that is far away.
ir::Kernel mark_barriers(ir::Kernel kernel);

/// For `lower_tiles`. Null if the device has no cooperative matrices.
std::shared_ptr<const passes::MatrixUnit> cooperative_unit(const VulkanFeatures& features);

}  // namespace sennit::backend::spirv
