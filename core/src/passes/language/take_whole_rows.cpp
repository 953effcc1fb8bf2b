#include "ir/builder.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {

using namespace ir;

/// Only `open_grid` sees the last extent, and its one remainder by that in the phase is the last coordinate.
/// With an extent of 1, it deals out the rows.
Kernel take_whole_rows(const Kernel& kernel) {
  if (kernel.grid_walk != GridWalk::in_order || !kernel.parameters[0].value) return kernel;
  const i64 length = *kernel.parameters[0].value;
  if (length % usual_lanes == 0) return kernel;  // vectors can run along such a row
  const auto is_length = [&](Id id) { return kernel[id].op == Op::parameter && kernel[id].immediate == 0; };
  std::optional<Id> column;  // none before the phase, where a remainder is copied
  Kernel rows = rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (is_length(old)) return out.number(each.type, 1);
    if (each.op == Op::rem && is_length(each.operands[1])) return column;
    if (each.op != Op::phase) return std::nullopt;
    out.phase(out.mapped(each.operands[0]), [&](Id row) {
      out.map(old, row);
      const auto number = [&](i64 value) { return out.number(Scalar::i64, value); };
      out.loop(number(0), number(length), number(1), [&](Id x) {
        column = x;
        out.copy(each.body);
      });
    });
    return old;
  });
  rows.tile *= length;
  return rows;
}

}  // namespace sennit::passes
