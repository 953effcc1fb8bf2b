#include "cpu/source/cpp_source.hpp"

#include "cpu/compiler.hpp"
#include "cpu/source/amx.hpp"
#include "cpu/source/vector_printer.hpp"

namespace sennit::backend {

passes::Target lowering_for(const CppTarget& target) {
  const auto is_native = [target](const ir::Array&, const ir::Instruction& atomic) {
    if (!target.is_threaded || atomic.scope == Scope::group) return true;
    return atomic.access.width == 1 && is_integer(atomic.type) && atomic.atomic != ir::Atomic::min &&
           atomic.atomic != ir::Atomic::max;
  };
  // Every processor with AVX2 has F16C.
  static constexpr std::array half_conversions{ir::Op::to_half, ir::Op::from_half};
  return {.items_are_threads = false,
          .native_atomics = is_native,
          .group_order = target.is_threaded ? passes::GroupOrder::on_demand : passes::GroupOrder::ascending,
          .short_conversions = std::span(half_conversions).first(target.vector_bytes >= 32 ? 2 : 0),
          .vector_bytes = target.vector_bytes,
          .groups_overlap = target.is_threaded,
          .has_fma = target.vector_bytes >= 32 || is_arm("native"),
          .matrix_unit = target.has_amx ? amx_unit() : nullptr};
}

Source cpp_source(const ir::Kernel& kernel, const CppTarget& target) {
  return VectorPrinter(passes::lower(kernel, lowering_for(target)), target).print();
}

}  // namespace sennit::backend
