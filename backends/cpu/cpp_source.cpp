#include "cpu/cpp_source.hpp"

#include "cpu/vector_printer.hpp"
#include "passes/passes.hpp"

namespace sennit::backend {

Source cpp_source(const ir::Kernel& kernel, const CppTarget& target) {
  const auto is_native = [&](const ir::Array&, const ir::Instruction& atomic) {
    if (!is_contended(target, atomic)) return true;
    return atomic.access.width == 1 && is_integer(atomic.type) && atomic.atomic != ir::Atomic::min &&
           atomic.atomic != ir::Atomic::max;
  };
  const auto order = target.is_threaded ? passes::GroupOrder::on_demand : passes::GroupOrder::ascending;
  const ir::Kernel lowered =
      passes::lower(kernel, {.items_are_threads = false, .native_atomics = is_native, .group_order = order});
  return VectorPrinter(lowered, target).print();
}

}  // namespace sennit::backend
