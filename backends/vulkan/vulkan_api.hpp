#pragma once

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <string_view>
#include <vector>

#include "runtime/process.hpp"
#include "sennit/types.hpp"
#include "support/shared_library.hpp"

namespace sennit::backend::vulkan {

/// The loader's functions, all of Vulkan 1.2.
struct Loader {
  SharedLibrary library;
  Origin origin = {};
  /// Set as the program exits, when a driver's statics may be gone before ours.
  mutable std::atomic<bool> is_closing = false;

  bool may_destroy() const { return origin.is_this_process() && !is_closing; }

  SENNIT_ENTRY_POINT(vkAllocateCommandBuffers);
  SENNIT_ENTRY_POINT(vkAllocateMemory);
  SENNIT_ENTRY_POINT(vkBeginCommandBuffer);
  SENNIT_ENTRY_POINT(vkBindBufferMemory);
  SENNIT_ENTRY_POINT(vkCmdBindPipeline);
  SENNIT_ENTRY_POINT(vkCmdCopyBuffer);
  SENNIT_ENTRY_POINT(vkCmdDispatch);
  SENNIT_ENTRY_POINT(vkCmdFillBuffer);
  SENNIT_ENTRY_POINT(vkCmdPipelineBarrier);
  SENNIT_ENTRY_POINT(vkCmdPushConstants);
  SENNIT_ENTRY_POINT(vkCmdResetQueryPool);
  SENNIT_ENTRY_POINT(vkCmdUpdateBuffer);
  SENNIT_ENTRY_POINT(vkCmdWriteTimestamp);
  SENNIT_ENTRY_POINT(vkCreateBuffer);
  SENNIT_ENTRY_POINT(vkCreateCommandPool);
  SENNIT_ENTRY_POINT(vkCreateComputePipelines);
  SENNIT_ENTRY_POINT(vkCreateDevice);
  SENNIT_ENTRY_POINT(vkCreateInstance);
  SENNIT_ENTRY_POINT(vkCreatePipelineCache);
  SENNIT_ENTRY_POINT(vkCreatePipelineLayout);
  SENNIT_ENTRY_POINT(vkCreateQueryPool);
  SENNIT_ENTRY_POINT(vkCreateSemaphore);
  SENNIT_ENTRY_POINT(vkCreateShaderModule);
  SENNIT_ENTRY_POINT(vkDestroyBuffer);
  SENNIT_ENTRY_POINT(vkDestroyPipeline);
  SENNIT_ENTRY_POINT(vkDestroyPipelineCache);
  SENNIT_ENTRY_POINT(vkDestroyShaderModule);
  SENNIT_ENTRY_POINT(vkEndCommandBuffer);
  SENNIT_ENTRY_POINT(vkEnumerateDeviceExtensionProperties);
  SENNIT_ENTRY_POINT(vkEnumeratePhysicalDevices);
  SENNIT_ENTRY_POINT(vkFreeMemory);
  SENNIT_ENTRY_POINT(vkGetBufferDeviceAddress);
  SENNIT_ENTRY_POINT(vkGetBufferMemoryRequirements);
  SENNIT_ENTRY_POINT(vkGetDeviceQueue);
  SENNIT_ENTRY_POINT(vkGetInstanceProcAddr);
  SENNIT_ENTRY_POINT(vkGetPhysicalDeviceFeatures2);
  SENNIT_ENTRY_POINT(vkGetPhysicalDeviceMemoryProperties);
  SENNIT_ENTRY_POINT(vkGetPhysicalDeviceProperties);
  SENNIT_ENTRY_POINT(vkGetPhysicalDeviceProperties2);
  SENNIT_ENTRY_POINT(vkGetPhysicalDeviceQueueFamilyProperties);
  SENNIT_ENTRY_POINT(vkGetPipelineCacheData);
  SENNIT_ENTRY_POINT(vkGetQueryPoolResults);
  SENNIT_ENTRY_POINT(vkGetSemaphoreCounterValue);
  SENNIT_ENTRY_POINT(vkMapMemory);
  SENNIT_ENTRY_POINT(vkQueueSubmit);
  SENNIT_ENTRY_POINT(vkWaitSemaphores);
};

/// Throws DeviceUnavailable if there is none.
const Loader& loader();

/// Throws unless the status is a success.
void expect(VkResult status, std::string_view doing);

/// What one of Vulkan's listing functions gives.
template <class Item, class List, class... Subject>
std::vector<Item> enumerate(List list, Subject... subject) {
  u32 count = 0;
  list(subject..., &count, nullptr);
  std::vector<Item> items(count);
  if (count > 0) list(subject..., &count, items.data());
  items.resize(count);
  return items;
}

}  // namespace sennit::backend::vulkan
