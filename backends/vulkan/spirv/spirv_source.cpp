#include "vulkan/spirv/spirv_source.hpp"

#include "passes/passes.hpp"
#include "sennit/error.hpp"
#include "vulkan/spirv/rewrites.hpp"
#include "vulkan/spirv/writer.hpp"

namespace sennit::backend {

SpirvSource spirv_source(const ir::Kernel& kernel, VulkanFeatures features, std::string_view device) {
  if (kernel.portable) features.has_8_bit_integers = features.has_16_bit_integers = false;
  const auto is_native = [&](const ir::Array& array, const ir::Instruction& atomic) {
    if (atomic.access.width > 1 || bytes_of(atomic.type) < 4) return false;
    if (is_integer(atomic.type)) return true;
    return atomic.atomic == ir::Atomic::add && array.is_buffer() &&
           features.offered_for(atomic.type).has_atomic_add &&
           features.found_for(atomic.type).adds_atomically;
  };
  // Vulkan's sine and cosine may be wrong in the fourth digit.
  static constexpr std::array native_functions{ir::Op::exp, ir::Op::exp2, ir::Op::log, ir::Op::log2,
                                               ir::Op::rsqrt};
  const bool looks_back = features.starts_groups_in_order && features.has_64_bit_atomics;
  const passes::Target target{
      .items_are_threads = true,
      .subgroup_width = features.subgroup_width,
      .native_atomics = is_native,
      .group_order = looks_back ? passes::GroupOrder::ascending : passes::GroupOrder::none,
      .fast_float_functions = native_functions,
      .has_fma = features.behaviour.floats.fuses && features.behaviour.doubles.fuses,
      .matrix_unit = spirv::cooperative_unit(features)};
  ir::Kernel lowered = spirv::spell_arithmetic(passes::lower(kernel, target), features);
  if (!features.behaviour.floats.has_subnormals && !kernel.fast_math)
    lowered = spirv::keep_subnormals(lowered);
  lowered =
      spirv::mark_barriers(spirv::separate_sizes(passes::remove_dead_code(std::move(lowered)), features));
  spirv::Module module(features);
  SpirvSource source = spirv::Writer(lowered, features, module).write();

  const auto require = [&](const std::string& capability, bool is_present, std::string_view what) {
    if (is_present || !module.needs(capability)) return;
    throw Error(fmt::format("kernel '{}' needs {}, which {} lacks; use 32-bit types or another device",
                            kernel.name, what, device));
  };
  require("Float64", features.has_double, "double");
  require("Int64Atomics", features.has_64_bit_atomics, "64-bit atomics");
  return source;
}

}  // namespace sennit::backend
