#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

Kernel settle_target(const Kernel& kernel, const Target& target) {
  constexpr int light = 250;
  const bool merges =
      any_of(kernel, kernel.body, [](const Instruction& each) { return each.op == Op::merged_groups; });
  const int merged =
      merges && target.items_are_threads && weight_of(kernel) <= light ? max_merged_by_threads : 1;

  Kernel settled = rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    switch (kernel[old].op) {
      case Op::parameter:
        if (const auto value = kernel.parameters[kernel[old].immediate].value)
          return out.number(kernel[old].type, *value);
        return std::nullopt;
      case Op::has_threads:
        return out.constant(Scalar::boolean,
                            target.items_are_threads && kernel.grid_walk != GridWalk::in_order);
      case Op::group_id: return out.apply(Op::mul, out.copy(old), merged);
      case Op::merged_groups:
        if (target.vector_bytes > 0) return std::nullopt;
        return out.number(Scalar::i32, merged);
      default: return std::nullopt;
    }
  });
  settled.tile *= merged;
  return settled;
}

}  // namespace sennit::passes
