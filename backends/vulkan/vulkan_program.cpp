#include "vulkan/vulkan_program.hpp"

#include "runtime/cache.hpp"
#include "support/compile_error.hpp"

namespace sennit::backend::vulkan {
namespace {

/// Makes the pipeline, with the help of what the driver gave for it before. Returns what it gives now.
std::string build_pipeline(VkDevice device, VkPipelineLayout layout, const Adapter& adapter,
                           const SpirvSource& source, std::string_view earlier, VkPipeline& pipeline) {
  const Loader& api = loader();
  const std::vector<u32> code = assemble_spirv(source.text);
  const VkShaderModuleCreateInfo shader{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = code.size() * sizeof(u32),
                                        .pCode = code.data()};
  const VkPipelineCacheCreateInfo contents{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                           .initialDataSize = earlier.size(),
                                           .pInitialData = earlier.data()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT width{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = static_cast<u32>(adapter.features.subgroup_width)};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = adapter.pins_subgroups && width.requiredSubgroupSize > 1 ? &width : nullptr,
                .flags = source.signature.intrinsics.empty()
                             ? 0U
                             : u32{VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT},
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main"},
      .layout = layout};
  VkPipelineCache cache = nullptr;
  std::string binary;
  VkResult status = api.vkCreateShaderModule(device, &shader, nullptr, &info.stage.module);
  if (status == VK_SUCCESS) status = api.vkCreatePipelineCache(device, &contents, nullptr, &cache);
  if (status == VK_SUCCESS)
    status = api.vkCreateComputePipelines(device, cache, 1, &info, nullptr, &pipeline);
  if (std::size_t size = 0;
      status == VK_SUCCESS && api.vkGetPipelineCacheData(device, cache, &size, nullptr) == VK_SUCCESS) {
    binary.resize(size);
    if (api.vkGetPipelineCacheData(device, cache, &size, binary.data()) != VK_SUCCESS) binary.clear();
  }
  api.vkDestroyPipelineCache(device, cache, nullptr);
  api.vkDestroyShaderModule(device, info.stage.module, nullptr);
  if (status != VK_SUCCESS)
    compiler_refused(adapter.info.name, source,
                     fmt::format("Vulkan's error is {}", static_cast<int>(status)));
  return binary;
}

}  // namespace

VkPipelineLayout create_layout(VkDevice device, const Adapter& adapter) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  static_cast<u32>(adapter.features.pushed_words * sizeof(u64))};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  VkPipelineLayout layout = nullptr;
  expect(loader().vkCreatePipelineLayout(device, &info, nullptr, &layout), "opening the device");
  return layout;
}

Pipeline::Pipeline(VkDevice device, VkPipelineLayout layout, const Adapter& adapter,
                   const SpirvSource& source, bool is_cached)
    : Program(source.signature), words(source.words), pushed_words(source.pushed_words), device_(device) {
  refuse_to_compile_at_exit(signature.name);
  const auto build = [&](std::string_view earlier) {
    return build_pipeline(device, layout, adapter, source, earlier, handle);
  };
  const std::string binary =
      is_cached ? cached_binary({source.text, adapter.identity}, [&] { return build({}); }).binary : "";
  if (handle == nullptr) build(binary);
}

Pipeline::~Pipeline() {
  if (loader().may_destroy()) loader().vkDestroyPipeline(device_, handle, nullptr);
}

}  // namespace sennit::backend::vulkan
