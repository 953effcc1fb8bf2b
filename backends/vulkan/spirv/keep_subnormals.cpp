#include <algorithm>

#include "support/term.hpp"
#include "vulkan/spirv/rewrites.hpp"

namespace sennit::backend::spirv {
namespace {

using ir::Op;
using ir::Scalar;
using terms::Term;

constexpr i64 float_sign = 0x80000000;
constexpr i64 float_exponent = 0x7f800000;
constexpr i64 float_fraction = 0x007fffff;

/// A subnormal or a zero, as a multiple of the least float.
Term multiple_of_least(Term x) {
  const Term size = (x.bits() & float_fraction).to(Scalar::i32);
  return choose(x.as(Scalar::i32) < 0, -size, size);
}

/// Flushing changes the order of two floats only if neither is normal.
Term compared(Op op, Term a, Term b) {
  return choose(equal((a.bits() | b.bits()) & float_exponent, 0),
                multiple_of_least(a).apply(op, multiple_of_least(b)), a.apply(op, b));
}

Term widened(Term x) {
  const Term digits = (x.bits() & float_fraction).to(Scalar::f64);
  const Term sign = (x.bits() & float_sign).to(Scalar::u64) << 32;
  const Term small = ((digits * digits.real(0x1p-149)).bits() | sign).as(Scalar::f64);
  return choose(equal(x.bits() & float_exponent, 0), small, x.to(Scalar::f64));
}

Term narrowed(Term x) {
  // Doubles around 2^-97 are 2^-149 apart, so this sum's low bits are the float's.
  const Term digits = low_word((magnitude(x) + x.real(0x1p-97)).bits());
  const Term small = (digits | (high_word(x.bits()) & float_sign)).as(Scalar::f32);
  return choose(magnitude(x) < x.real(0x1p-126), small, x.to(Scalar::f32));
}

}  // namespace

ir::Kernel keep_subnormals(const ir::Kernel& kernel) {
  const auto may_be_tiny = [&](ir::Id id) {
    return kernel[id].op != Op::constant || (kernel[id].immediate & float_exponent) == 0;
  };
  return rewrite(kernel, [&](ir::Rewriter& out, ir::Id old) -> std::optional<ir::Id> {
    const ir::Instruction& source = kernel[old];
    if (source.op != Op::cast && !ir::is_comparison(source.op)) return std::nullopt;
    const Term a{&out, out.mapped(source.operands.front())};
    const Term b{&out, out.mapped(source.operands.back())};
    if (a.type() == Scalar::f32 && source.type == Scalar::f64) return widened(a).id;
    if (a.type() == Scalar::f64 && source.type == Scalar::f32) return narrowed(a).id;
    if (source.op == Op::cast || a.type() != Scalar::f32 ||
        !std::ranges::all_of(source.operands, may_be_tiny))
      return std::nullopt;
    // A test for NaN needs no help.
    return a.id != b.id ? std::optional(compared(source.op, a, b).id) : std::nullopt;
  });
}

}  // namespace sennit::backend::spirv
