#include "vulkan/spirv/exact_floats.hpp"

#include <cmath>
#include <limits>

namespace sennit::backend::spirv {
namespace {

using ir::Op;
using ir::Scalar;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Format {
  explicit Format(Scalar type)
      : fraction_bits(type == Scalar::f32 ? 23 : 52),
        bias(type == Scalar::f32 ? 127 : 1023),
        sign_bit(ir::bits_of(type) - 1) {}

  i64 last_field() const { return 2 * bias + 1; }

  int fraction_bits;
  i64 bias;
  int sign_bit;
};

/// The number `(-1)^sign * digits * 2^exponent`. The exponent is an i64, and the others u64.
struct Parts {
  Term sign;
  Term digits;
  Term exponent;
};

Term is_finite(Term x) { return magnitude(x) < x.real(infinity); }
Term is_zero(Term x) { return equal(x.bits() << 1, 0); }
Term is_ordinary(Term x) { return is_finite(x) & !is_zero(x); }

/// The parts of a finite float, with its leading digit at bit `top`.
Parts unpack(Term x, int top) {
  const Format format(x.type());
  const Term bits = x.bits().to(Scalar::u64);
  const Term field = (bits >> format.fraction_bits) & format.last_field();
  const Term fraction = bits & ((i64{1} << format.fraction_bits) - 1);
  const Term digits = choose(equal(field, 0), fraction << 1, fraction | i64{1} << format.fraction_bits);
  const Term shift = leading_zeros_of(digits | 1) - (63 - top);
  return {bits >> format.sign_bit, digits << shift,
          (field - shift).to(Scalar::i64) - (format.bias + format.fraction_bits)};
}

/// Shifts right, and sets the lowest bit if any that was lost is set.
Term shift_sticky(Term x, Term count) {
  const Term kept = x >> count;
  return kept | one_if(differs(kept << count, x), x);
}

/// Rounds to the nearest float. The digits are not zero, and their lowest may be sticky.
Term pack(Scalar type, const Parts& parts) {
  const Format format(type);
  const Term shift = leading_zeros_of(parts.digits | 1);
  const Term field = parts.exponent - shift.to(Scalar::i64) + (63 + format.bias);
  const Term dropped = least(greatest(1 - field, 0) + (61 - format.fraction_bits), 63);
  const Term quarters = shift_sticky(parts.digits << shift, dropped.to(Scalar::u64));
  const Term rounded = (quarters + 1 + ((quarters >> 2) & 1)) >> 2;
  // The leading digit, and any carry, add to the exponent's field.
  const Term below = (least(greatest(field, 1), format.last_field()) - 1).to(Scalar::u64);
  const Term bits =
      least((below << format.fraction_bits) + rounded, format.last_field() << format.fraction_bits);
  return (bits | parts.sign << format.sign_bit).to(ir::unsigned_like(type)).as(type);
}

/// An integer of 128 bits.
struct Long {
  Term high;
  Term low;
};

Long either(Term condition, const Long& a, const Long& b) {
  return {choose(condition, a.high, b.high), choose(condition, a.low, b.low)};
}

Long negated(const Long& x) { return {(!x.high) + one_if(equal(x.low, 0), x.low), -x.low}; }

Long shift_sticky(const Long& x, Term count) {
  const Long near = either(count < 64, x, {x.high.number(0), x.high | one_if(differs(x.low, 0), x.low)});
  const Term rest = count & 63;
  return {near.high >> rest, (near.high << 1) << (63 - rest) | shift_sticky(near.low, rest)};
}

Term fma_by_integers(Term a, Term b, Term c) {
  // Both terms lead at bit 124 or 125 and end in zeros, so none are lost where they could cancel.
  const Parts x = unpack(a, 62);
  const Parts y = unpack(b, 62);
  const Parts z = unpack(c, 61);
  const Long product{high_product_of(x.digits, y.digits), x.digits * y.digits};
  const Long addend{z.digits, z.digits.number(0)};
  const Term exponent = x.exponent + y.exponent;
  const Term lead = choose(is_zero(c), exponent.number(0), z.exponent - 64 - exponent);
  const Term addend_leads = 0 < lead;

  const Long first = either(addend_leads, addend, product);
  Long second =
      shift_sticky(either(addend_leads, product, addend), least(greatest(lead, -lead), 127).to(Scalar::u64));
  second = either(differs(x.sign ^ y.sign, z.sign), negated(second), second);
  const Term low = first.low + second.low;
  Long sum{first.high + second.high + one_if(low < first.low, low), low};
  const Term borrow = sum.high >> 63;
  sum = either(differs(borrow, 0), negated(sum), sum);

  const Term excess = 64 - leading_zeros_of(sum.high);
  const Term digits = (sum.high << 1) << (63 - excess) | shift_sticky(sum.low, excess);
  const Term result = pack(a.type(), {choose(addend_leads, z.sign, x.sign ^ y.sign) ^ borrow, digits,
                                      exponent + greatest(lead, 0) + excess.to(Scalar::i64)});
  return choose(is_ordinary(a) & is_ordinary(b),
                choose(is_finite(c), choose(equal(digits, 0), a.number(0), result), c), a * b + c);
}

/// The product is exact in a double. If the sum is rounded to odd there, rounding it again does no harm.
Term fma_by_doubles(Term a, Term b, Term c) {
  const Term product = a.to(Scalar::f64) * b.to(Scalar::f64);
  const Term addend = c.to(Scalar::f64);
  const Term sum = product + addend;
  const Term taken = sum - product;
  const Term error = (product - (sum - taken)) + (addend - taken);
  const Term odd = (sum.bits() - ((sum.bits() ^ error.bits()) >> 63)) | 1;
  return choose(0 < magnitude(error), odd.as(Scalar::f64), sum).to(Scalar::f32);
}

/// Long division, for any two magnitudes.
Term quotient_by_integers(Term a, Term b) {
  ir::Builder& out = *a.out;
  const int rounds = Format(a.type()).fraction_bits + 5;
  const Parts x = unpack(a, 61);
  const Parts y = unpack(b, 61);
  const ir::Id left = out.variable(x.digits.id);
  const ir::Id found = out.variable(x.digits.number(0).id);
  const auto value = [&](ir::Id variable) { return Term{&out, out.get(variable)}; };
  const auto count = [&](int number) { return out.number(Scalar::i32, number); };
  out.open({.op = Op::loop,
            .type = Scalar::i32,
            .operands = {count(0), count(rounds), count(1)},
            .immediate = 1});  // not unrolled
  const Term rest = value(left);
  const Term fits = y.digits <= rest;
  out.set(left, (choose(fits, rest - y.digits, rest) << 1).id);
  out.set(found, (value(found) << 1 | one_if(fits, rest)).id);
  out.close();
  const Term digits = value(found) | one_if(differs(value(left), 0), x.digits);
  const Term result = pack(a.type(), {digits.number(0), digits, x.exponent - y.exponent - (rounds - 1)});
  const Term special = choose(a.bits() < b.bits(), a.number(0), a.real(infinity));
  const Term has_no_value = differs(a, a) | differs(b, b) | equal(a.bits(), b.bits());
  return choose(is_ordinary(a) & is_ordinary(b), result, choose(has_no_value, a.real(not_a_number), special));
}

Term next_float(Term x, Term step) { return (x.bits() + step).as(x.type()); }

}  // namespace

Term exact_fma(Term a, Term b, Term c, const VulkanFeatures& features) {
  if (features.found_for(a.type()).fuses) return a.apply(Op::fma, b, c);
  return a.type() == Scalar::f32 && features.has_double ? fma_by_doubles(a, b, c) : fma_by_integers(a, b, c);
}

Term exact_quotient(Term a, Term b, const VulkanFeatures& features) {
  const Scalar type = a.type();
  if (features.found_for(type).rounds_quotients) return a / b;
  const auto fused = [&](Term x, Term y, Term z) { return exact_fma(x, y, z, features); };
  const Term top = magnitude(a);
  const Term bottom = magnitude(b);
  Term reciprocal = 1 / bottom;
  for (int round = 0; round < (type == Scalar::f64 ? 2 : 0); ++round)
    reciprocal = fused(fused(-bottom, reciprocal, a.number(1)), reciprocal, reciprocal);
  const Term rough = top * reciprocal;
  // This is one of the two floats around the quotient. Their remainders are exact, and never tie.
  const Term near = fused(fused(-bottom, rough, top), reciprocal, rough);
  const Term rest = fused(-bottom, near, top);
  const Term other = next_float(near, choose(0 < rest, a.bits().number(1), a.bits().number(-1)));
  const Term best = choose(magnitude(fused(-bottom, other, top)) < magnitude(rest), other, near);

  // Within these limits nothing above overflows or is subnormal.
  const double limit = type == Scalar::f32 ? 0x1p60 : 0x1p450;
  const auto is_moderate = [&](Term x) { return (x.real(1 / limit) < x) & (x < x.real(limit)); };
  ir::Builder& out = *a.out;
  const ir::Id result = out.variable(best.id);
  const Term is_extreme = !((is_moderate(top) | is_zero(top)) & is_moderate(bottom));
  out.open({.op = Op::branch, .operands = {is_extreme.id}, .immediate = ir::rarely_taken});
  out.set(result, quotient_by_integers(top, bottom).id);
  out.close();
  const Term sign = (a.bits() ^ b.bits()) & a.real(-0.0).bits();
  return (Term{&out, out.get(result)}.bits() | sign).as(type);
}

Term exact_root(Term x, const VulkanFeatures& features) {
  const bool is_double = x.type() == Scalar::f64;
  if (features.found_for(x.type()).rounds_roots) return x.apply(Op::sqrt);
  const auto excess = [&](Term square, Term a, Term b) { return exact_fma(-a, b, square, features); };
  // Scaled, a small number has no subnormal remainders.
  const double scale = is_double ? 0x1p350 : 0x1p50;
  const Term is_small = x < x.real(1 / scale);
  const Term square = choose(is_small, x * x.real(scale * scale), x);
  Term root = square.apply(Op::sqrt);
  const Term slope = is_double ? x.real(0.5) / root : x.real(0.5) * square.apply(Op::rsqrt);
  for (int round = 0; round < (is_double ? 2 : 1); ++round)
    root = exact_fma(excess(square, root, root), slope, root, features);
  // Tuckerman's test: the nearest root has `root * below < square <= root * above`.
  const Term above = next_float(root, x.bits().number(1));
  const Term below = next_float(root, x.bits().number(-1));
  root = choose(0 < excess(square, root, above), above, choose(0 < excess(square, root, below), root, below));
  return choose((0 < x) & is_finite(x), choose(is_small, root * x.real(1 / scale), root),
                choose(x < 0, x.real(not_a_number), x));
}

}  // namespace sennit::backend::spirv
