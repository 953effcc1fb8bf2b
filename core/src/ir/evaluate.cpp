#include "ir/evaluate.hpp"

#include <algorithm>
#include <cmath>

#include "sennit/error.hpp"

#include "functions/host.hpp"

namespace sennit::ir {
namespace {

template <class F>
F to_float(Bits bits) {
  return std::bit_cast<F>(static_cast<std::conditional_t<sizeof(F) == 4, u32, u64>>(bits));
}
Bits to_bits(float value) { return std::bit_cast<u32>(value); }
Bits to_bits(double value) { return std::bit_cast<u64>(value); }

[[noreturn]] void no_such(Op op) { throw InternalError("cannot evaluate " + std::string(name_of(op))); }

template <class F>
F minimum_number(F a, F b) {
  return a < b || std::isnan(b) || (a == b && std::signbit(a)) ? a : b;
}

template <class F>
Bits evaluate_float(Op op, F a, F b, F c) {
  if (is_elementary(op)) return to_bits(functions::on_host(op, a, b));
  switch (op) {
    case Op::neg: return to_bits(-a);
    case Op::abs: return to_bits(std::abs(a));
    case Op::add: return to_bits(a + b);
    case Op::sub: return to_bits(a - b);
    case Op::mul: return to_bits(a * b);
    case Op::div: return to_bits(a / b);
    case Op::min: return to_bits(minimum_number(a, b));
    case Op::max: return to_bits(-minimum_number(-a, -b));
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return a < b;
    case Op::le: return a <= b;
    case Op::fma:
      return to_bits(std::fma(a, b, c));
      // clang-format off
#define UNARY(name) case Op::name: return to_bits(std::name(a));
#define BINARY(name) case Op::name: return to_bits(std::name(a, b));
    UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(round) BINARY(copysign)
#undef UNARY
#undef BINARY
    default: no_such(op);
      // clang-format on
  }
}

/// Rounds towards zero, and is zero if `b` is.
u64 quotient(Scalar type, Bits a, Bits b) {
  if (b == 0) return 0;
  if (!is_signed(type)) return a / b;
  return static_cast<i64>(b) == -1 ? -a : static_cast<i64>(a) / static_cast<i64>(b);
}

/// The result before it is wrapped to its type.
u64 evaluate_integer(Op op, Scalar type, Bits a, Bits b) {
  const Wide x = integer_value(type, a);
  const Wide y = integer_value(type, b);
  const int width = bits_of(type);
  const auto as_unsigned = [&](Bits bits) { return wrap(unsigned_like(type), bits); };
  switch (op) {
    case Op::neg: return -a;
    case Op::abs: return x < 0 ? -a : a;
    case Op::add:
    case Op::advance: return a + b;
    case Op::sub: return a - b;
    case Op::mul:
    case Op::scale: return a * b;
    case Op::div: return quotient(type, a, b);
    case Op::rem: return a - quotient(type, a, b) * b;
    case Op::min: return x < y ? a : b;
    case Op::max: return x < y ? b : a;
    case Op::mul_high:
      return static_cast<u64>(static_cast<__uint128_t>(x) * static_cast<__uint128_t>(y) >> width);
    case Op::any_in_lockstep: return a;
    case Op::bit_not: return ~a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return as_unsigned(b) < static_cast<u64>(width) ? a << b : 0;
    case Op::shr: return static_cast<u64>(x >> std::min<u64>(as_unsigned(b), width));
    case Op::popcount: return std::popcount(as_unsigned(a));
    case Op::leading_zeros: return std::countl_zero(as_unsigned(a)) - (64 - width);
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return x < y;
    case Op::le: return x <= y;
    default: no_such(op);
  }
}

template <class F>
Bits integer_to_float(Scalar from, Bits a) {
  return to_bits(is_signed(from) ? static_cast<F>(static_cast<i64>(a)) : static_cast<F>(a));
}

Bits evaluate_cast(Scalar from, Scalar to, Bits a) {
  if (!is_float(from)) {
    if (to == Scalar::f32) return integer_to_float<float>(from, a);
    if (to == Scalar::f64) return integer_to_float<double>(from, a);
    return to == Scalar::boolean ? a != 0 : wrap(to, a);
  }
  const double value = float_value(from, a);
  if (is_float(to)) return float_bits(to, value);
  if (to == Scalar::boolean) return value != 0;
  if (std::isnan(value)) return 0;
  const auto whole = static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65));
  return static_cast<u64>(std::clamp(whole, lowest(to), highest(to)));
}

Bits evaluate_pure(Op op, Scalar from, Scalar to, Bits a, Bits b, Bits c) {
  if (op == Op::select) return a != 0 ? b : c;
  if (op == Op::cast) return evaluate_cast(from, to, a);
  if (op == Op::bit_cast) return wrap(to, a);
  if (is_short_conversion(op)) return functions::convert_on_host(op, a);
  if (from == Scalar::f32)
    return evaluate_float(op, to_float<float>(a), to_float<float>(b), to_float<float>(c));
  if (from == Scalar::f64)
    return evaluate_float(op, to_float<double>(a), to_float<double>(b), to_float<double>(c));
  return wrap(to, evaluate_integer(op, from, a, b));
}

/// With the operation and the types known, the compiler boils `evaluate_pure` down to an instruction or two.
template <Op Operation, Scalar From, Scalar To = is_comparison(Operation) ? Scalar::boolean : From>
[[gnu::flatten]] void evaluate_many(const Bits* a, const Bits* b, const Bits* c, Bits* results, int count) {
  for (int i = 0; i < count; ++i) results[i] = evaluate_pure(Operation, From, To, a[i], b[i], c[i]);
}

/// Empty unless `op` is one of `Operations`.
template <Scalar From, Op... Operations>
Evaluator special_evaluator(Op op) {
  const std::array functions{&evaluate_many<Operations, From>...};
  const std::array ops{Operations...};
  const auto found = std::find(ops.begin(), ops.end(), op);
  return found != ops.end() ? functions[found - ops.begin()] : nullptr;
}

template <Scalar From>
Evaluator common_evaluator(Op op, Scalar to) {
  using enum Op;
  if (op == select) return evaluate_many<select, Scalar::u64>;
  if constexpr (From == Scalar::boolean) {
    return special_evaluator<From, bit_and, bit_or, bit_not>(op);
  } else if constexpr (is_float(From)) {
    return special_evaluator<From, neg, add, sub, mul, fma, lt>(op);
  } else {
    if (op == cast && to == Scalar::i32) return evaluate_many<cast, From, Scalar::i32>;
    if (op == cast && to == Scalar::i64) return evaluate_many<cast, From, Scalar::i64>;
    return special_evaluator<From, add, sub, mul, div, rem, min, bit_and, bit_or, bit_xor, shl, shr, eq, ne,
                             lt, le>(op);
  }
}

}  // namespace

Bits evaluate(Op op, Scalar from, Scalar to, Bits a, Bits b, Bits c) {
  return evaluate_pure(op, from, to, a, b, c);
}

Evaluator evaluator_for(Op op, Scalar from, Scalar to) {
  Evaluator common;
  if (from == Scalar::boolean) common = common_evaluator<Scalar::boolean>(op, to);
  if (from == Scalar::i32) common = common_evaluator<Scalar::i32>(op, to);
  if (from == Scalar::u32) common = common_evaluator<Scalar::u32>(op, to);
  if (from == Scalar::i64) common = common_evaluator<Scalar::i64>(op, to);
  if (from == Scalar::u64) common = common_evaluator<Scalar::u64>(op, to);
  if (from == Scalar::f32) common = common_evaluator<Scalar::f32>(op, to);
  if (from == Scalar::f64) common = common_evaluator<Scalar::f64>(op, to);
  if (common) return common;
  return [=](const Bits* a, const Bits* b, const Bits* c, Bits* results, int count) {
    for (int i = 0; i < count; ++i) results[i] = evaluate(op, from, to, a[i], b[i], c[i]);
  };
}

Bits evaluate(Atomic kind, Scalar type, Bits old, Bits a, Bits b) {
  switch (kind) {
    case Atomic::load: return old;
    case Atomic::store:
    case Atomic::exchange: return a;
    case Atomic::compare_exchange: return old == a ? b : old;
    default: return evaluate(combiner_of(kind), type, type, old, a);
  }
}

Op combiner_of(Atomic kind) {
  constexpr std::array ops{Op::add, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor};
  return ops.at(static_cast<int>(kind));
}

}  // namespace sennit::ir
