#include <algorithm>

#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// The branch that holds all of a phase's effects, if there is one.
std::optional<Id> only_branch(const Kernel& kernel, const Block& body) {
  if (body.empty() || kernel[body.back()].op != Op::branch || !kernel[body.back()].otherwise.empty())
    return std::nullopt;
  const auto is_idle = [&](Id id) {
    return is_leaf(kernel[id].op) || is_pure(kernel[id].op) || kernel[id].op == Op::load ||
           kernel[id].op == Op::extract;
  };
  return std::all_of(body.begin(), body.end() - 1, is_idle) ? std::optional(body.back()) : std::nullopt;
}

}  // namespace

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
