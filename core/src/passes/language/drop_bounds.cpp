#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

Kernel drop_bounds(const Kernel& kernel) {
  return remove_dead_code(rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (is_pure(kernel[old].op) && kernel[old].immediate >= by_rule)
      return out.apply(kernel[old].op, out.translated(old).operands);
    if (kernel[old].op != Op::bound) return std::nullopt;
    return out.mapped(kernel[old].operands[0]);
  }));
}

}  // namespace sennit::passes
