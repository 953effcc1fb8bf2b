#include "back_end.hpp"
#include "support/known_traits.hpp"
#include "vulkan/spirv/spirv_source.hpp"
#include "vulkan/vulkan.hpp"

namespace sennit::backend {

BackEnd vulkan_back_end() {
  const auto traits = [] {
    Traits desktop = plain_opencl_traits;
    desktop.subgroup_width = VulkanFeatures().subgroup_width;
    desktop.max_group_size = 1024;
    return desktop;
  };
  const auto to_spirv = [](const ir::Kernel& kernel) {
    return spirv_source(specialise(kernel, {}), {}).text;
  };
  return {.devices = {{.name = "vulkan",
                       .find = find_vulkan_devices,
                       .find_automatic = find_vulkan_hardware,
                       .flaws = vulkan_flaws}},
          .sources = {{"spirv", traits, to_spirv}}};
}

}  // namespace sennit::backend
