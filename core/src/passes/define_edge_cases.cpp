#include "ir/builder.hpp"
#include "ir/ranges.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

Id choose(Builder& out, Id condition, Id a, Id b) { return out.apply(Op::select, {condition, a, b}); }

Id guarded_division(Builder& out, Op op, Id a, Id b, bool may_overflow) {
  const Scalar type = out.type_of(a);
  const Id by_zero = out.apply(Op::eq, b, 0);
  const Id negates = may_overflow ? out.apply(Op::eq, b, -1) : out.constant(Scalar::boolean, 0);
  const Id divisor = choose(out, out.apply(Op::bit_or, {by_zero, negates}), out.number(type, 1), b);
  const Id result = out.apply(op, {a, divisor});
  if (op == Op::rem) return choose(out, by_zero, a, result);
  return choose(out, by_zero, b, choose(out, negates, out.apply(Op::neg, {a}), result));
}

Id guarded_shift(Builder& out, Op op, Id a, Id b) {
  const Scalar type = out.type_of(a);
  const int last = bits_of(type) - 1;
  const Id count = out.cast(unsigned_like(type), b);
  if (op == Op::shr && is_signed(type))
    return out.apply(op, {a, out.cast(type, out.apply(Op::min, count, last))});
  const Id shifted = out.apply(op, {a, out.apply(Op::bit_and, b, last)});
  return choose(out, out.apply(Op::le, count, last), shifted, out.number(type, 0));
}

Id saturating_cast(Builder& out, Scalar to, Id value) {
  const Scalar from = out.type_of(value);
  // Both bounds are zero or powers of two, and so exact.
  const Id low = out.constant(from, float_bits(from, static_cast<double>(lowest(to))));
  if (2 * bytes_of(to) <= bytes_of(from)) {  // and so is the highest integer
    const Id top = out.number(from, static_cast<i64>(highest(to)));
    if (is_signed(to)) value = choose(out, out.apply(Op::eq, {value, value}), value, out.number(from, 0));
    value = choose(out, out.apply(Op::lt, {low, value}), value, low);
    return out.cast(to, choose(out, out.apply(Op::lt, {value, top}), value, top));
  }
  const Id high = out.constant(from, float_bits(from, static_cast<double>(highest(to) + 1)));
  const Id inside =
      out.apply(Op::bit_and, {out.apply(Op::le, {low, value}), out.apply(Op::lt, {value, high})});
  Id result = out.cast(to, choose(out, inside, value, out.number(from, 0)));
  result =
      choose(out, out.apply(Op::lt, {value, low}), out.constant(to, static_cast<Bits>(lowest(to))), result);
  return choose(out, out.apply(Op::le, {high, value}), out.constant(to, static_cast<Bits>(highest(to))),
                result);
}

std::optional<Id> conversion(Builder& out, Scalar to, Id value, const Range& range) {
  const Scalar from = out.type_of(value);
  if (to == Scalar::boolean) return out.apply(Op::ne, value, 0);
  if (from == Scalar::boolean) return choose(out, value, out.number(to, 1), out.number(to, 0));
  if (is_float(from) && is_integer(to)) return saturating_cast(out, to, value);
  // Only this conversion is one instruction everywhere.
  if (is_float(to) && is_integer(from) && bytes_of(from) >= 4 && range.fits(Scalar::i32))
    return out.cast(to, out.cast(Scalar::i32, value));
  return std::nullopt;
}

/// Targets count bits in unsigned 32- and 64-bit words.
Id count_bits(Builder& out, Op op, Id value) {
  const Scalar type = out.type_of(value);
  const Scalar word = bytes_of(type) == 8 ? Scalar::u64 : Scalar::u32;
  const Id count = out.apply(op, {out.cast(word, out.cast(unsigned_like(type), value))});
  return out.cast(type,
                  out.apply(Op::sub, count, op == Op::leading_zeros ? bits_of(word) - bits_of(type) : 0));
}

Id high_product(Builder& out, Id a, Id b) {
  const Scalar type = out.type_of(a);
  const Scalar wide = is_signed(type) ? Scalar::i64 : Scalar::u64;
  return out.cast(
      type, out.apply(Op::shr, out.apply(Op::mul, {out.cast(wide, a), out.cast(wide, b)}), bits_of(type)));
}

}  // namespace

Kernel define_edge_cases(const Kernel& kernel, const Target& target) {
  const std::vector<Range> ranges = find_ranges(kernel);
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& source = kernel[old];
    if (!is_pure(source.op)) return std::nullopt;
    const Id a = out.mapped(source.operands.front());
    const Id b = out.mapped(source.operands.back());
    if (source.op == Op::cast) return conversion(out, source.type, a, ranges[source.operands[0]]);
    if (!is_integer(source.type)) return std::nullopt;

    const Range& right = ranges[source.operands.back()];
    switch (source.op) {
      case Op::div:
      case Op::rem: {
        const bool may_overflow = right.holds(-1) && ranges[source.operands[0]].holds(lowest(source.type));
        if (!right.holds(0) && !may_overflow) return std::nullopt;
        return guarded_division(out, source.op, a, b, may_overflow);
      }
      case Op::shl:
      case Op::shr:
        if (right.within(0, bits_of(source.type) - 1)) return std::nullopt;
        return guarded_shift(out, source.op, a, b);
      case Op::abs: return is_signed(source.type) ? out.apply(Op::max, {a, out.apply(Op::neg, {a})}) : a;
      case Op::popcount:
      case Op::leading_zeros: return count_bits(out, source.op, a);
      case Op::mul_high:
        if (bytes_of(source.type) == 8 || (bytes_of(source.type) == 4 && target.vector_bytes > 0))
          return std::nullopt;
        return high_product(out, a, b);
      default: return std::nullopt;
    }
  });
}

}  // namespace sennit::passes
