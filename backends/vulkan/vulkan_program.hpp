#pragma once

#include "runtime/backend.hpp"
#include "vulkan/adapter.hpp"
#include "vulkan/spirv/spirv_source.hpp"

namespace sennit::backend::vulkan {

/// The layout that every pipeline has: push constants, and no descriptors.
VkPipelineLayout create_layout(VkDevice device, const Adapter& adapter);

class Pipeline final : public Program {
public:
  /// With `is_cached`, what the driver compiles is kept in the disk cache.
  Pipeline(VkDevice device, VkPipelineLayout layout, const Adapter& adapter, const SpirvSource& source,
           bool is_cached);
  ~Pipeline() override;

  VkPipeline handle = nullptr;
  const std::vector<LaunchWord> words;
  const int pushed_words;

private:
  VkDevice device_;
};

}  // namespace sennit::backend::vulkan
