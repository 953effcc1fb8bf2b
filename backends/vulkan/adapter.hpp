#pragma once

#include "sennit/device.hpp"
#include "vulkan/spirv/features.hpp"
#include "vulkan/vulkan_api.hpp"

namespace sennit::backend::vulkan {

/// A physical device, as its driver reports it. A driver that runs on the CPU counts as a simulated GPU.
struct Adapter {
  VkPhysicalDevice handle = nullptr;
  DeviceInfo info;
  VulkanFeatures features;
  /// Tells one driver and model from another.
  std::string identity;

  /// Whether a pipeline must ask for the subgroups' width, which the driver would otherwise choose.
  bool pins_subgroups = false;
  u32 queue_family = 0;
  u32 most_groups = 0;
  i64 largest_allocation = 0;
  double seconds_per_tick = 0;
  u64 tick_mask = 0;
  VkPhysicalDeviceMemoryProperties memory{};
};

/// Discrete GPUs come first, and software last. One that cannot serve has an `info.problem`.
const std::vector<Adapter>& adapters();

/// A logical device with one queue, and with every feature that kernels can use.
VkDevice create_device(const Adapter& adapter);

}  // namespace sennit::backend::vulkan
