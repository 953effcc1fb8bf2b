#include "ir/builder.hpp"
#include "passes/loops/only_branch.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

Kernel unswitch_phases(const Kernel& kernel) {
  std::optional<Id> settled;
  const Block* side = nullptr;
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (old == settled) {
      out.copy(*side);
      return old;
    }
    const auto last = kernel[old].op == Op::phase ? closing_branch(kernel, kernel[old].body) : std::nullopt;
    if (!last || !find_invariants(kernel, old)[kernel[*last].operands[0]]) return std::nullopt;
    settled = last;
    const Instruction& branch = kernel[*last];
    out.open(
        {.op = Op::branch, .operands = {out.recompute(branch.operands[0], [&](Id id) { return id < old; })}});
    side = &branch.body;
    out.copy(old);
    out.open_otherwise();
    side = &branch.otherwise;
    if (!side->empty()) out.copy(old);
    out.close();
    return old;
  });
}

}  // namespace sennit::passes
