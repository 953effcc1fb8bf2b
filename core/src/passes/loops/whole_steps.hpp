#pragma once

#include "ir/builder.hpp"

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

}  // namespace sennit::passes
