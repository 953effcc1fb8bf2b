#pragma once

#include "ir/builder.hpp"
#include "ir/ranges.hpp"

namespace sennit::passes {

/// Where a loop from `begin` stops if it takes `step` rounds at a time, a power of two, and may not pass
/// `end`, which is no less than `begin`.
inline ir::Id end_of_whole_steps(ir::Builder& out, ir::Id begin, ir::Id end, int step) {
  using ir::Op;
  const ir::Id whole =
      out.apply(Op::add, {begin, out.apply(Op::bit_and, out.apply(Op::sub, {end, begin}), -step)});
  // This changes nothing, and tells range analysis so.
  return out.apply(Op::max, {out.apply(Op::min, {whole, end}), begin});
}

/// Whether a value rises by one with a loop's index. `is_fixed` has the loop's invariants.
inline bool counts_rounds(const ir::Kernel& kernel, const std::vector<ir::Range>& ranges, ir::Id id,
                          ir::Id loop, const std::vector<bool>& is_fixed) {
  using ir::Op;
  const ir::Instruction& each = kernel[id];
  if (id <= loop) return id == loop;
  const auto counts = [&](int i) { return counts_rounds(kernel, ranges, each.operands[i], loop, is_fixed); };
  if (each.op == Op::cast) return ranges[id].exact && ranges[each.operands[0]].exact && counts(0);
  const bool cannot_wrap =
      each.op == Op::advance || (each.op == Op::add && (ranges[id].exact || ir::bytes_of(each.type) == 8));
  return cannot_wrap &&
         ((is_fixed[each.operands[0]] && counts(1)) || (is_fixed[each.operands[1]] && counts(0)));
}

}  // namespace sennit::passes
