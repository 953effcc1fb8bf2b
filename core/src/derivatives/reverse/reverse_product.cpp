// Reversing the loads of a product's phase would have all items of a row add to the same elements.

#include "derivatives/reverse/reverse_loop.hpp"

namespace sennit::derivatives {

void reverse_product(Replay& out, const Instruction& phase, const std::function<int(int)>& shadow_of) {
  const TileOperation& product = *phase.tile;
  const Scalar type = sum_type(product.factor);
  const auto load = [&](int array, Id index) {
    return out.load(access_to(out, array), out.kernel().arrays[array].scalar, index, phase.where)[0];
  };
  const auto place = [&](Id line, Id step, int length) {
    return out.apply(Op::add, {out.apply(Op::mul, line, length), step});
  };

  // With the right factor and the result seen as transposed, both sides are alike.
  for (const bool is_left : {true, false}) {
    const TileOperation::Operand& own = is_left ? product.left : product.right;
    const TileOperation::Operand& other = is_left ? product.right : product.left;
    const int lines = is_left ? product.rows : product.columns;
    const int terms = is_left ? product.columns : product.rows;
    const int shadow = shadow_of(own.tile);
    if (shadow < 0) continue;
    out.phase(out.number(Scalar::i32, i64{lines} * product.depth), [&](Id index) {
      const bool runs_in_depth = own.is_transposed != is_left;
      const Id line =
          runs_in_depth ? out.apply(Op::div, index, product.depth) : out.apply(Op::rem, index, lines);
      const Id k =
          runs_in_depth ? out.apply(Op::rem, index, product.depth) : out.apply(Op::div, index, lines);
      const Id sum = out.variable(load(shadow, index));
      for_each_below(out, terms, [&](Id term) {
        const Id seed =
            load(shadow_of(product.result), is_left ? place(line, term, terms) : place(term, line, lines));
        const Id at = other.is_transposed == is_left ? place(term, k, product.depth) : place(k, term, terms);
        const Id factor = widen_factor(out, product.factor, load(out.version_of(other.tile), at));
        out.set(sum, out.apply(Op::add, {out.get(sum), chain_rule(out, {Op::mul, type, {factor, factor}},
                                                                  factor, 0, seed, true)}));
      });
      out.store(access_to(out, shadow), index, {out.get(sum)}, phase.where);
    });
  }
}

}  // namespace sennit::derivatives
