#include <algorithm>
#include <cmath>

#include "ir/ranges.hpp"
#include "vulkan/spirv/exact_floats.hpp"
#include "vulkan/spirv/rewrites.hpp"

namespace sennit::backend::spirv {
namespace {

using ir::Op;
using ir::Scalar;

Term with_sign_of(Term x, Term sign) {
  const Term mask = x.real(-0.0).bits();
  return ((x.bits() & !mask) | (sign.bits() & mask)).as(x.type());
}

/// A NaN loses, and -0.0 is below +0.0.
Term extreme(Op op, Term a, Term b) {
  const Term tie = (op == Op::min ? a.bits() | b.bits() : a.bits() & b.bits()).as(a.type());
  return choose(equal(a, b), tie, choose((op == Op::min ? a < b : b < a) | differs(b, b), a, b));
}

/// Floor, ceil, trunc or rint.
Term to_whole(Op op, Term x, const VulkanFeatures& features) {
  if (features.found_for(x.type()).rounds_to_whole) return x.apply(op);
  // From here on floats are whole, so adding it rounds to the nearest.
  const Term first_whole = x.real(x.type() == Scalar::f32 ? 0x1p23 : 0x1p52);
  const Term given = op == Op::trunc ? magnitude(x) : x;
  Term whole = with_sign_of(magnitude(x) + first_whole - first_whole, given);
  if (op == Op::ceil) whole = choose(whole < given, whole + 1, whole);
  if (op == Op::floor || op == Op::trunc) whole = choose(given < whole, whole - 1, whole);
  return choose(magnitude(x) < first_whole, with_sign_of(whole, x), x);
}

Term rounded_away(Term x, const VulkanFeatures& features) {
  const Term whole = to_whole(Op::trunc, x, features);
  return choose(x.real(0.5) <= magnitude(x - whole), whole + with_sign_of(x.number(1), x), whole);
}

/// Of a constant that is a moderate power of two.
std::optional<double> exact_reciprocal(const ir::Instruction& divisor) {
  if (divisor.op != Op::constant) return std::nullopt;
  const double value = ir::float_value(divisor.type, divisor.immediate);
  int exponent = 0;
  const bool is_power = std::abs(std::frexp(value, &exponent)) == 0.5;
  return is_power && std::abs(exponent) < 100 ? std::optional(1 / value) : std::nullopt;
}

std::optional<Term> spell_integers(Op op, Term a, Term b) {
  const Scalar type = a.type();
  // Vulkan leaves the remainder of a negative number undefined.
  if (op == Op::rem && ir::is_signed(type)) return a - a / b * b;
  if (ir::bytes_of(type) < 8) return std::nullopt;
  if (op == Op::popcount) return (low_word(a).apply(op) + high_word(a).apply(op)).to(type);
  if (op == Op::leading_zeros) return leading_zeros_of(a);
  if (op != Op::mul_high) return std::nullopt;
  const Term high = high_product_of(a.to(Scalar::u64), b.to(Scalar::u64)).to(type);
  return ir::is_signed(type) ? high - ((a >> 63) & b) - ((b >> 63) & a) : high;
}

}  // namespace

ir::Kernel spell_arithmetic(const ir::Kernel& kernel, const VulkanFeatures& features) {
  const std::vector<ir::Range> ranges = find_ranges(kernel);
  const std::vector<int> uses = count_uses(kernel);
  return rewrite(kernel, [&](ir::Rewriter& out, ir::Id old) -> std::optional<ir::Id> {
    const ir::Instruction& source = kernel[old];
    if (!ir::is_pure(source.op)) return std::nullopt;
    const auto term = [&](ir::Id id) { return Term{&out, out.mapped(id)}; };
    const Term a = term(source.operands.front());
    const Term b = term(source.operands.back());
    if (ir::is_integer(source.type)) {
      // A driver knows less of ranges than we do, and a sign costs a division several instructions.
      const auto is_natural = [&](ir::Id id) { return ranges[id].low >= 0; };
      if ((source.op == Op::div || source.op == Op::rem) &&
          std::ranges::all_of(source.operands, is_natural)) {
        const Scalar natural = unsigned_like(source.type);
        return a.to(natural).apply(source.op, b.to(natural)).to(source.type).id;
      }
      const auto spelled = spell_integers(source.op, a, b);
      return spelled ? std::optional(spelled->id) : std::nullopt;
    }
    const bool may_be_loose = kernel.fast_math && source.type == Scalar::f32;
    switch (source.op) {
      case Op::min:
      case Op::max: return extreme(source.op, a, b).id;
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::rint: return to_whole(source.op, a, features).id;
      case Op::round: return rounded_away(a, features).id;
      case Op::copysign: return with_sign_of(a, b).id;
      case Op::fma: return exact_fma(a, term(source.operands[1]), b, features).id;
      case Op::div:
        if (const auto factor = exact_reciprocal(kernel[source.operands[1]])) return (a * a.real(*factor)).id;
        if (const ir::Instruction& root = kernel[source.operands[1]]; may_be_loose && root.op == Op::sqrt)
          return (a * term(root.operands[0]).apply(Op::rsqrt)).id;
        return (may_be_loose ? a / b : exact_quotient(a, b, features)).id;
      case Op::sqrt: return (may_be_loose ? a.apply(Op::sqrt) : exact_root(a, features)).id;
      case Op::add:
      case Op::sub:
        // A driver that may contract may also reassociate, which would undo the elementary functions.
        for (const int side : {1, 0}) {
          const ir::Instruction& product = kernel[source.operands[side]];
          if (!kernel.fast_math || !features.found_for(source.type).fuses) break;
          if (product.op != Op::mul || uses[source.operands[side]] > 1) continue;
          const Term factor = term(product.operands[0]);
          const bool subtracts = source.op == Op::sub;
          const Term addend = side == 1 ? a : subtracts ? -b : b;
          return (subtracts && side == 1 ? -factor : factor)
              .apply(Op::fma, term(product.operands[1]), addend)
              .id;
        }
        return std::nullopt;
      default: return std::nullopt;
    }
  });
}

}  // namespace sennit::backend::spirv
