#include <numbers>

#include "derivatives/derivatives.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

/// A float of a builder, so that a rule reads as its formula.
struct Real {
  Builder& out;
  Id id;

  Real number(double value) const {
    return {out, out.constant(out.type_of(id), float_bits(out.type_of(id), value))};
  }
  Real operator()(Op op) const { return {out, out.apply(op, {id})}; }
  Real operator()(Op op, const Real& other) const { return {out, out.apply(op, {id, other.id})}; }
  Real operator-() const { return (*this)(Op::neg); }
  Real operator+(const Real& other) const { return (*this)(Op::add, other); }
  Real operator-(const Real& other) const { return (*this)(Op::sub, other); }
  Real operator*(const Real& other) const { return (*this)(Op::mul, other); }
  Real operator/(const Real& other) const { return (*this)(Op::div, other); }
  Id is_zero() const { return (*this)(Op::eq, number(0)).id; }
  Real unless(Id condition, double value) const { return {out, out.select(condition, number(value).id, id)}; }
};

/// The derivative of r = op(a, b) by a or by b.
Real slope_of(Op op, const Real& a, const Real& b, const Real& r, bool by_a) {
  using namespace std::numbers;
  const Real one = r.number(1);
  switch (op) {
    case Op::mul:
    case Op::fma: return by_a ? b : a;
    case Op::div: return by_a ? one / b : -(a * (one / b) * (one / b));  // which spares the quotient
    case Op::abs: return one(Op::copysign, a);
    case Op::copysign: return one(Op::copysign, a) * one(Op::copysign, b);
    case Op::sqrt: return r.number(0.5) / r;
    case Op::rsqrt: return r.number(-0.5) * r * (r * r);
    case Op::cbrt: return r.number(1.0 / 3) / (r * r);
    case Op::exp: return r;
    case Op::exp2: return r * r.number(ln2);
    case Op::expm1: return a(Op::exp);
    case Op::log: return one / a;
    case Op::log2: return r.number(log2e) / a;
    case Op::log10: return r.number(log10e) / a;
    case Op::log1p: return one / (one + a);
    case Op::sin: return a(Op::cos);
    case Op::cos: return -a(Op::sin);
    case Op::tan: return one + r * r;
    case Op::asin: return ((one - a) * (one + a))(Op::rsqrt);
    case Op::acos: return -((one - a) * (one + a))(Op::rsqrt);
    case Op::atan: return one / (one + a * a);
    case Op::sinh: return a(Op::cosh);
    case Op::cosh: return a(Op::sinh);
    case Op::tanh: return (one - r) * (one + r);
    case Op::asinh: return one / a(Op::hypot, one);
    case Op::acosh: return (a - one)(Op::rsqrt) * (a + one)(Op::rsqrt);
    case Op::atanh: return one / ((one - a) * (one + a));
    case Op::erf: return r.number(2 * inv_sqrtpi) * (-(a * a))(Op::exp);
    case Op::erfc: return r.number(-2 * inv_sqrtpi) * (-(a * a))(Op::exp);
    case Op::pow:
      if (!by_a) return r * a.unless(a.is_zero(), 1)(Op::log);
      return b * a(Op::pow, (b - one).unless(r.out.apply(Op::bit_and, {a.is_zero(), b.is_zero()}), 0));
    case Op::atan2: {
      const Real radius = a(Op::hypot, b);
      return (by_a ? b : -a) / radius / radius;
    }
    case Op::hypot: return (by_a ? a : b) / r.unless(r.is_zero(), 1);
    case Op::fmod: return by_a ? one : ((r - a) / b)(Op::rint);
    default: throw InternalError("no derivative is known for " + std::string(name_of(op)));
  }
}

/// What a sum of squares and constants is at least, unless it is a NaN. For other values, minus infinity.
double least_of(const Builder& out, Id id, int depth = 0) {
  const Instruction& each = out[id];
  if (each.op == Op::constant) return float_value(each.type, each.immediate);
  const bool is_square = (each.op == Op::mul || each.op == Op::fma) && each.operands[0] == each.operands[1];
  if (is_square && each.op == Op::mul) return 0;
  if (depth == 8 || (each.op != Op::add && !is_square)) return -HUGE_VAL;
  return least_of(out, each.operands.back(), depth + 1) +
         (is_square ? 0 : least_of(out, each.operands[0], depth + 1));
}

/// Whether the slope can be infinite or NaN where the value is finite, or nearly so.
bool has_poles(const Builder& out, const Instruction& operation) {
  using enum Op;
  const Op op = operation.op;
  constexpr double far_from_zero = 0x1p-64;  // where even a float holds the slope of rsqrt
  if (std::set{sqrt, rsqrt, log}.contains(op) && least_of(out, operation.operands[0]) >= far_from_zero)
    return false;
  return std::set{sqrt, rsqrt, cbrt, log, log2, log10, log1p, asin, acos, acosh, atanh, pow, atan2}.contains(
      op);
}

}  // namespace

bool has_slope(const Kernel& kernel, const Instruction& operation, std::size_t operand) {
  const Op op = operation.op;
  if (operation.immediate >= by_rule) return operand + 1 == operation.operands.size();
  const bool is_step = (op >= Op::floor && op <= Op::round) || (op == Op::copysign && operand == 1);
  return !is_step && is_float(operation.type) && is_float(kernel[operation.operands[operand]].type);
}

Id chain_rule(Builder& out, const Instruction& operation, Id result, std::size_t operand, Id seed,
              bool may_be_unused) {
  const Op op = operation.op;
  const std::vector<Id>& operands = operation.operands;
  const Real change{out, seed};
  const auto only_if = [&](Id condition, bool holds) {
    const Id zero = change.number(0).id;
    return out.select(condition, holds ? seed : zero, holds ? zero : seed);
  };
  if (op == Op::neg || (op == Op::sub && operand == 1)) return (-change).id;
  if (op == Op::cast || op == Op::add || op == Op::sub || (op == Op::fma && operand == 2)) return seed;
  if (op == Op::select) return operation.immediate >= by_rule ? seed : only_if(operands[0], operand == 1);
  if (op == Op::min || op == Op::max) return only_if(out.apply(Op::eq, {result, operands[0]}), operand == 0);

  const Real a{out, operands[0]};
  const Real b{out, operands[operands.size() > 1 ? 1 : 0]};
  const Real slope = slope_of(op, a, b, {out, result}, operand == 0);
  const Real product = change * slope;
  const auto known = out.constant_of(slope.id);
  const bool is_finite = known && std::isfinite(float_value(out.type_of(slope.id), *known));
  if (is_finite || !(may_be_unused || has_poles(out, operation))) return product.id;
  // Testing the seed alone would lose the second derivative wherever the first is zero.
  return product.unless(out.apply(Op::bit_and, {change.is_zero(), product(Op::ne, product).id}), 0).id;
}

}  // namespace sennit::derivatives
