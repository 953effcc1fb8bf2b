#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

Kernel tile_items(const Kernel& kernel, int group_size, int tile) {
  Kernel tiled = rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (kernel[old].op != Op::phase) return std::nullopt;
    const Id first = out.apply(Op::mul, out.append({Op::group_id, Scalar::i64}), tile);
    const Id left = out.apply(Op::sub, {out.mapped(kernel[old].operands[0]), first});
    const Id count = out.cast(Scalar::i32, out.apply(Op::max, out.apply(Op::min, left, tile), 0));
    out.phase(count, [&](Id index) {
      out.map(old, out.apply(Op::add, {first, out.cast(Scalar::i64, index)}));
      out.copy(kernel[old].body);
    });
    return count;
  });
  tiled.group_size = group_size;
  tiled.tile = tile;
  return tiled;
}

}  // namespace sennit::passes
