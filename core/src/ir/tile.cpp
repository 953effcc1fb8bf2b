#include "ir/tile.hpp"

namespace sennit::ir {

// What depends on the element is kept small: tests in 32 bits, and sums that neighbours share.

Id Window::Axis::steps_before(Builder& out, Id index, int most) const {
  const Id distance = out.apply(Op::sub, {index, first});
  return out.cast(Scalar::i32, out.apply(Op::min, out.apply(Op::max, distance, 0), most));
}

Id Window::holds(Builder& out, Id row, Id column) const {
  const auto within = [&](const Axis& axis, Id step) {
    const Id has_begun =
        out.apply(Op::le, {axis.steps_before(out, out.number(Scalar::i64, 0), max_tile_side), step});
    return out.apply(
        Op::bit_and,
        {has_begun, out.apply(Op::lt, {step, axis.steps_before(out, axis.extent, max_tile_side)})});
  };
  return out.apply(Op::bit_and, {within(down, row), within(across, column)});
}

Id Window::place(Builder& out, Id row, Id column) const {
  Id place = start;
  for (const auto& [steps, stride] : {std::pair(down.first, down.stride),
                                      {across.first, across.stride},
                                      {row, down.stride},
                                      {column, across.stride}})
    place = out.apply(Op::add, {place, out.apply(Op::mul, {out.cast(Scalar::i64, steps), stride})});
  return place;
}

Id Window::load(Builder& out, int buffer, Id row, Id column, Where where) const {
  const Scalar type = out.kernel().arrays[buffer].scalar;
  const Id value = out.variable(out.number(type, 0));
  out.branch(holds(out, row, column), [&] {
    out.set(value, out.load(access_to(out, buffer), type, place(out, row, column), where)[0]);
  });
  return out.get(value);
}

void Window::store(Builder& out, int buffer, Id row, Id column, Id value, Where where) const {
  out.branch(holds(out, row, column),
             [&] { out.store(access_to(out, buffer), place(out, row, column), {value}, where); });
}

Id widen_factor(Builder& out, Factor factor, Id value) {
  if (stored_type(factor) != Scalar::u16) return out.cast(sum_type(factor), value);
  const Id bits = out.cast(Scalar::u32, value);
  return out.bit_cast(
      Scalar::f32, factor == Factor::half ? out.apply(Op::from_half, {bits}) : out.apply(Op::shl, bits, 16));
}

Id multiply_add(Builder& out, Id a, Id b, Id sum, bool fuses) {
  if (fuses && is_float(out.type_of(sum))) return out.apply(Op::fma, {a, b, sum});
  return out.apply(Op::add, {sum, out.apply(Op::mul, {a, b})});
}

}  // namespace sennit::ir
