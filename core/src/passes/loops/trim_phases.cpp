#include "ir/builder.hpp"
#include "passes/loops/only_branch.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

Kernel trim_phases(const Kernel& kernel) {
  std::optional<Id> settled;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (old == settled) return out.constant(Scalar::boolean, 1);
    const auto branch = kernel[old].op == Op::phase ? only_branch(kernel, kernel[old].body) : std::nullopt;
    if (!branch) return std::nullopt;
    const Id condition = kernel[*branch].operands[0];
    const Instruction& test = kernel[condition];
    if (!is_comparison(test.op) || test.operands[0] != old || !find_invariants(kernel, old)[test.operands[1]])
      return std::nullopt;
    const bool is_first = test.op == Op::eq && integer_of(kernel, test.operands[1]) == 0;
    if (test.op != Op::lt && !is_first) return std::nullopt;

    const Id limit = is_first ? out.number(kernel[old].type, 1)
                              : out.recompute(test.operands[1], [&](Id id) { return id < old; });
    settled = condition;
    out.phase(out.apply(Op::min, {out.mapped(kernel[old].operands[0]), limit}), [&](Id index) {
      out.map(old, index);
      out.copy(kernel[old].body);
    });
    return old;
  });
}

}  // namespace sennit::passes
