#pragma once

#include "printer/printer.hpp"
#include "vulkan/spirv/features.hpp"

namespace sennit::backend {

/// One of the 64-bit words that a launch passes. A kernel takes only those that it uses.
struct LaunchWord {
  enum class Kind : u8 {
    first_group,  ///< Always the first word. More groups than the driver takes are dispatched in parts.
    extent,
    value,  ///< A scalar parameter, or a buffer's number of elements.
    address,
    alarm,  ///< The address of a u32 that the kernel sets if its loops were cut.
  };

  Kind kind;
  int parameter = 0;

  friend auto operator<=>(const LaunchWord&, const LaunchWord&) = default;
};

struct SpirvSource : Source {
  std::vector<LaunchWord> words;
  /// How many of them are push constants. If that is not all, one more constant is the address of the rest.
  int pushed_words = 0;
};

/// Throws if the kernel needs what the features lack.
SpirvSource spirv_source(const ir::Kernel& kernel, VulkanFeatures features,
                         std::string_view device = "the device");

/// The binary form of what `spirv_source` writes.
std::vector<u32> assemble_spirv(std::string_view text);

}  // namespace sennit::backend
