#include "ir/builder.hpp"
#include "passes/loops/only_branch.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

Kernel unswitch_phases(const Kernel& kernel) {
  std::optional<Id> settled;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (old == settled) {
      out.copy(kernel[old].body);
      return old;
    }
    const auto branch = kernel[old].op == Op::phase ? only_branch(kernel, kernel[old].body) : std::nullopt;
    if (!branch || !any_of(kernel, {*branch}, [](const Instruction& each) { return each.op == Op::loop; }))
      return std::nullopt;
    const Id condition = kernel[*branch].operands[0];
    if (!find_invariants(kernel, old)[condition]) return std::nullopt;
    settled = branch;
    out.branch(out.recompute(condition, [&](Id id) { return id < old; }), [&] { out.copy(old); });
    return old;
  });
}

}  // namespace sennit::passes
