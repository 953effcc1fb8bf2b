// Pure operations on vectors. GCC and Clang have operators for them, but no functions, and their builtins
// come and go. Assembly serves both.

#include <cmath>

#include "cpu/source/vector_printer.hpp"

namespace sennit::backend {
namespace {

char precision_letter(ir::Scalar type) { return type == ir::Scalar::f32 ? 's' : 'd'; }

/// A helper's body that applies one instruction to `a`, in its AVX form if there is one, or else `fallback`.
std::string unary_instruction(std::string_view feature, std::string_view avx, std::string_view sse,
                              std::string_view fallback) {
  return fmt::format(R"(#if __AVX__
  asm("{1} %1, %0" : "=v"(a) : "v"(a));
#elif {0}
  asm("{2} %1, %0" : "=x"(a) : "x"(a));
#else
  a = {3};
#endif
  return a;)",
                     feature, avx, sse, fallback);
}

}  // namespace

std::string VectorPrinter::by_lane(Op op, Shape shape, const Texts& operands) {
  Texts lanes;
  for (int lane = 0; lane < shape.lanes; ++lane) {
    Texts own;
    for (const std::string& operand : operands) own.push_back(fmt::format("({})[{}]", operand, lane));
    // An idle lane may hold a divisor that ranges have ruled out.
    if (op == Op::div || op == Op::rem) {
      const std::string overflows = is_signed(shape.type) ? fmt::format(" || ({} == -1 && {} < -{}l)", own[1],
                                                                        own[0], ir::highest(shape.type))
                                                          : "";
      own[1] = fmt::format("({0} == 0{1} ? 1 : {0})", own[1], overflows);
    }
    lanes.push_back(fmt::format("{}({})", name_of(shape.type), operation(op, shape.type, own)));
  }
  return fmt::format("{}{{{}}}", type_name(shape), join(lanes));
}

/// `a < b ? a : b`, or the same with `>`. Compilers see it only where both uses of an operand are one name.
std::string VectorPrinter::first_if_beyond(Op op, Shape shape, const Texts& operands) {
  const std::string name = type_name(shape);
  std::string body = fmt::format("return a {} b ? a : b;", op == Op::min ? '<' : '>');
  if (is_float(shape.type) && shape.bytes() >= 16) {
    body = fmt::format(R"(#if __AVX__
  asm("v{}p{} %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  return a;
#else
  {}
#endif)",
                       name_of(op), precision_letter(shape.type), body);
  }
  return helper(name_of(op), name, {name, name}, body, operands);
}

std::string VectorPrinter::extreme(const ir::Instruction& each, const Texts& operands) {
  const Shape shape{each.type, each.lanes};
  if (is_integer(each.type)) return first_if_beyond(each.op, shape, operands);
  for (const int side : {0, 1}) {
    // Beside a constant, a NaN loses by itself, and a tie matters only for the zero that should lose it.
    const ir::Instruction& other = kernel_[each.operands[1 - side]];
    if (other.op != Op::constant) continue;
    const double bound = ir::float_value(each.type, other.immediate);
    if (std::isnan(bound) || (bound == 0 && std::signbit(bound) != (each.op == Op::min))) continue;
    return first_if_beyond(each.op, shape, {operands[side], operands[1 - side]});
  }
  const std::string name = type_name(shape);
  std::string body = fmt::format("  b = {};\n", blend(shape, comparison(Op::eq, shape, "b", "b"),
                                                      first_if_beyond(each.op, shape, {"a", "b"}), "a"));
  // Equal numbers can differ in the sign of a zero.
  const std::string tie = fmt::format("({0})(({1})a {2} ({1})b)", name, type_name(shape.as_unsigned()),
                                      each.op == Op::min ? '|' : '&');
  body += fmt::format("  return {};",
                      kernel_.fast_math ? "b" : blend(shape, comparison(Op::eq, shape, "a", "b"), tie, "b"));
  return helper(fmt::format("{}_number", name_of(each.op)), name, {name, name}, body, operands);
}

std::string VectorPrinter::selection(const ir::Instruction& each, const Texts& operands) {
  const Shape shape{each.type, each.lanes};
  const ir::Instruction& test = kernel_[each.operands[0]];
  const Id a = each.operands[1];
  const Id b = each.operands[2];
  if (test.op == Op::lt && (test.operands == std::vector{a, b} || test.operands == std::vector{b, a}))
    return first_if_beyond(test.operands[0] == a ? Op::min : Op::max, shape, {operands[1], operands[2]});
  // A count that grows in some lanes needs no blend, which is three operations on Intel's cores.
  if (const ir::Instruction& sum = kernel_[a];
      !has_bit_masks() && is_integer(each.type) && sum.op == Op::add && sum.operands[0] == b) {
    return fmt::format("{} + ({} & ({}){})", operands[2], vector(sum.operands[1], each.lanes),
                       type_name(shape), mask_like(shape, operands[0]));
  }
  return blend(shape, operands[0], operands[1], operands[2]);
}

std::string VectorPrinter::fused(Shape shape, const Texts& operands) {
  const int bytes = shape.bytes();
  if (bytes < 16) return by_lane(Op::fma, shape, operands);
  // The AVX-512 forms also take a mask of lanes, and 4 for the current rounding mode.
  const std::string body = fmt::format(R"(#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#elif __FMA__
  return __builtin_ia32_vfmaddp{}{};
#else
  return {};
#endif)",
                                       precision_letter(shape.type),
                                       bytes == 64   ? "512_mask(a, b, c, -1, 4)"
                                       : bytes == 32 ? "256(a, b, c)"
                                                     : "(a, b, c)",
                                       by_lane(Op::fma, shape, {"a", "b", "c"}));
  return helper("fused", type_name(shape), Texts(3, type_name(shape)), body, operands);
}

std::string VectorPrinter::half_conversion(Op op, Shape shape, const std::string& operand) {
  if (shape.lanes < 8) return by_lane(op, shape, {operand});
  const Shape halves = shape.of(Scalar::u16);
  const bool shortens = op == Op::to_half;
  const std::string result = type_name(shortens ? halves : shape);
  const std::string call = helper(name_of(op), result, {type_name(shortens ? shape : halves)},
                                  fmt::format(R"({} r; asm("{} %1, %0" : "=v"(r) : "v"(a)); return r;)",
                                              result, shortens ? "vcvtps2ph $0," : "vcvtph2ps"),
                                  {shortens ? operand : convert(shape, Scalar::u16, operand)});
  return shortens ? convert(halves, Scalar::u32, call) : call;
}

std::string VectorPrinter::root(Shape shape, const std::string& operand) {
  if (shape.bytes() < 16) return by_lane(Op::sqrt, shape, {operand});
  const std::string instruction = fmt::format("sqrtp{}", precision_letter(shape.type));
  return helper(
      "root", type_name(shape), {type_name(shape)},
      unary_instruction("__SSE2__", "v" + instruction, instruction, by_lane(Op::sqrt, shape, {"a"})),
      {operand});
}

/// For fast math: an estimate, and a step of Newton's method. The minimum drops the NaN of a zero or an
/// infinity, whose estimates are exact.
std::string VectorPrinter::inverse_root(Shape shape, const std::string& operand) {
  if (!kernel_.fast_math || shape.type != Scalar::f32 || shape.bytes() < 32)
    return "1 / " + root(shape, operand);
  const std::string name = type_name(shape);
  const std::string body = fmt::format(R"(  {0} r;
  asm("vrsqrt{1}ps %1, %0" : "=v"(r) : "v"(a));
  return r * ({2} * -0.5f + 1.5f);)",
                                       name, has_bit_masks() ? "14" : "",
                                       first_if_beyond(Op::min, shape, {"a * r * r", name + "{} + 2"}));
  return helper("inverse_root", name, {name}, body, {operand});
}

std::string VectorPrinter::rounded(Op op, Shape shape, const std::string& operand) {
  if (shape.bytes() < 16) return by_lane(op, shape, {operand});
  const std::string name = type_name(shape);
  if (op == Op::round) {  // adding one half itself would carry the number just below it up
    const std::string almost_half = fmt::format(
        "{}{{}} + {}", name, shape.type == Scalar::f32 ? "0x1.fffffep-2f" : "0x1.fffffffffffffp-2");
    return rounded(Op::trunc, shape, fmt::format("{} + {}", operand, with_sign(shape, almost_half, operand)));
  }
  const int mode = op == Op::rint ? 8 : op == Op::floor ? 9 : op == Op::ceil ? 10 : 11;
  const std::string form = fmt::format("p{} ${},", precision_letter(shape.type), mode);
  return helper(fmt::format("{}_of", name_of(op)), name, {name},
                unary_instruction("__SSE4_1__", (has_bit_masks() ? "vrndscale" : "vround") + form,
                                  "round" + form, by_lane(op, shape, {"a"})),
                {operand});
}

std::string VectorPrinter::with_sign(Shape shape, const std::string& magnitude, const std::string& sign) {
  const std::string name = type_name(shape);
  const std::string body =
      fmt::format("return ({0})(({1})a & ~({2})0 >> 1 | ({1})b & ~(~({2})0 >> 1));", name,
                  type_name(shape.as_unsigned()), name_of(unsigned_like(shape.type)));
  return helper("with_sign", name, {name, name}, body, {magnitude, sign});
}

/// No instruction divides vectors of integers, but a double holds the quotient of two short ones well enough.
std::string VectorPrinter::quotient(Op op, Shape shape, const Texts& operands) {
  const std::string name = type_name(shape);
  std::string body = fmt::format("return {};", by_lane(op, shape, {"a", "b"}));
  if (bytes_of(shape.type) == 4 && shape.lanes >= 4) {
    const Shape half{shape.type, shape.lanes / 2};
    Texts low;
    Texts high;
    Texts all;
    for (int lane = 0; lane < shape.lanes; ++lane) {
      (lane < half.lanes ? low : high).push_back(std::to_string(lane));
      all.push_back(std::to_string(lane));
    }
    const auto of_half = [&](const Texts& picks) {
      const auto part = [&](char vector) {
        return convert(half, Scalar::f64,
                       fmt::format("__builtin_shufflevector({0}, {0}, {1})", vector, join(picks)));
      };
      return convert(half.of(Scalar::f64), shape.type, part('a') + " / " + part('b'));
    };
    body = fmt::format("  const {} q = __builtin_shufflevector({}, {}, {});\n  return {};", name,
                       of_half(low), of_half(high), join(all), op == Op::div ? "q" : "a - q * b");
  }
  return helper(op == Op::div ? "quotient" : "remainder", name, {name, name}, body, operands);
}

/// The products of the low halves of 64-bit lanes.
std::string VectorPrinter::wide_product(Shape shape, bool is_signed, const std::string& a,
                                        const std::string& b) {
  const std::string name = type_name(shape);
  const std::string half = type_name(shape.of(is_signed ? Scalar::i64 : Scalar::u64));
  const std::string body = fmt::format(R"(#if __AVX__
  asm("vpmul{0}dq %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  return a;
#else
  return ({1})((({2})a << 32 >> 32) * (({2})b << 32 >> 32));
#endif)",
                                       is_signed ? "" : "u", name, half);
  return helper(is_signed ? "signed_product" : "unsigned_product", name, {name, name}, body, {a, b});
}

/// AVX2 has no such instruction, and for a constant factor GCC would write dozens of shifts.
std::string VectorPrinter::long_product(Shape shape, const Texts& operands) {
  const std::string body = fmt::format(
      "return {} + (({} + {}) << 32);", wide_product(shape, false, "a", "b"),
      wide_product(shape, false,
                   fmt::format("({})(({})a >> 32)", type_name(shape), type_name(shape.as_unsigned())), "b"),
      wide_product(shape, false, "a",
                   fmt::format("({})(({})b >> 32)", type_name(shape), type_name(shape.as_unsigned()))));
  return helper("long_product", type_name(shape), Texts(2, type_name(shape)), body, operands);
}

/// Before AVX-512 there is no such conversion. Each half goes into a double's fraction, and one sum rounds.
std::string VectorPrinter::long_to_double(Shape shape, const std::string& operand) {
  const std::string body =
      fmt::format(R"(  const {0} bits = ({0})a ^ {2:#x}ul;
  const {1} high = ({1})(bits >> 32 | 0x4530000000000000ul) - (0x1p84 + 0x1p52 + {3});
  return high + ({1})(bits & 0xfffffffful | 0x4330000000000000ul);)",
                  type_name(shape.as_unsigned()), type_name(shape.of(Scalar::f64)),
                  is_signed(shape.type) ? u64{1} << 63 : 0, is_signed(shape.type) ? "0x1p63" : "0");
  return helper("to_double", type_name(shape.of(Scalar::f64)), {type_name(shape)}, body, {operand});
}

std::string VectorPrinter::high_product(Shape shape, const Texts& operands) {
  if (bytes_of(shape.type) == 8 || shape.bytes() < 16) return by_lane(Op::mul_high, shape, operands);
  const Shape pairs{Scalar::u64, shape.lanes / 2};
  const auto product = [&](std::string_view shift) {
    const auto of = [&](char vector) { return fmt::format("({}){}{}", type_name(pairs), vector, shift); };
    return fmt::format("({}){}", type_name(shape),
                       wide_product(pairs, is_signed(shape.type), of('a'), of('b')));
  };
  Texts picks;
  for (int lane = 0; lane < shape.lanes; ++lane)
    picks.push_back(std::to_string(lane % 2 == 0 ? lane + 1 : shape.lanes + lane));
  return helper(
      "high_product", type_name(shape), Texts(2, type_name(shape)),
      fmt::format("return __builtin_shufflevector({}, {}, {});", product(""), product(" >> 32"), join(picks)),
      operands);
}

/// Where there is no instruction, adds neighbouring bits, pairs and nibbles, then all bytes by one product.
std::string VectorPrinter::bit_count(Shape shape, const std::string& operand) {
  const std::string body =
      fmt::format(R"(#if __AVX512VPOPCNTDQ__ && {2}
  asm("vpopcnt{3} %1, %0" : "=v"(a) : "0"(a));
  return a;
#endif
  const {0} ones = ~({0})0;
  a -= a >> 1 & ones / 3;
  a = (a & ones / 5) + (a >> 2 & ones / 5);
  return (a + (a >> 4) & ones / 17) * (ones / 255) >> {1};)",
                  name_of(shape.type), bits_of(shape.type) - 8,
                  has_bit_masks() && shape.bytes() >= 16 ? 1 : 0, shape.type == Scalar::u32 ? 'd' : 'q');
  return helper("bit_count", type_name(shape), {type_name(shape)}, body, {operand});
}

/// Copies the highest one into every bit below it, and counts the zeros that are left.
std::string VectorPrinter::leading_zeros(Shape shape, const std::string& operand) {
  std::string body;
  for (int shift = 1; shift < bits_of(shape.type); shift *= 2) body += fmt::format("a |= a >> {}; ", shift);
  body += fmt::format("return {};", bit_count(shape, "~a"));
  return helper("leading_zeros", type_name(shape), {type_name(shape)}, body, {operand});
}

std::string VectorPrinter::vector_expression(Id id) {
  const ir::Instruction& each = kernel_[id];
  const Op op = each.op;
  const Shape shape = shape_of(id);
  const Id first = each.operands.front();
  const Id last = each.operands.back();
  const Shape given = shape.of(kernel_[last].type);
  Texts operands;
  for (const Id operand : each.operands) operands.push_back(vector(operand, each.lanes));
  const std::string& a = operands.front();
  const std::string& b = operands.back();

  if (op == Op::select && kernel_[first].lanes == 1)
    return fmt::format("{} ? {} : {}", value(first), operands[1], b);
  if (given.type == Scalar::boolean) return mask_expression(each, operands);
  if (ir::is_comparison(op)) return comparison(op, given, a, b);
  switch (op) {
    case Op::cast:
      if (each.type == Scalar::f64 && bytes_of(given.type) == 8 && !has_bit_masks())
        return long_to_double(given, a);
      return convert(given, each.type, a);
    case Op::bit_cast: return fmt::format("({}){}", type_name(shape), a);
    case Op::select: return selection(each, operands);
    case Op::neg: return "-" + a;
    case Op::bit_not: return "~" + a;
    case Op::shl:
    case Op::shr: return fmt::format("{} {} {}", a, symbol_of(op), value(last));
    case Op::mul:
      if (bytes_of(each.type) != 8 || is_float(each.type)) break;
      for (const Scalar half : {Scalar::u32, Scalar::i32}) {
        if (ranges_[first].fits(half) && ranges_[last].fits(half))
          return wide_product(shape, is_signed(half), a, b);
      }
      if (target_.vector_bytes == 32) return long_product(shape, operands);
      break;
    case Op::div:
    case Op::rem:
      if (is_float(each.type) || kernel_[last].op == Op::constant) break;
      return quotient(op, shape, operands);
    case Op::min:
    case Op::max: return extreme(each, operands);
    case Op::abs: return with_sign(shape, a, type_name(shape) + "{}");
    case Op::copysign: return with_sign(shape, a, b);
    case Op::fma: return fused(shape, operands);
    case Op::to_half:
    case Op::from_half: return half_conversion(op, shape, a);
    case Op::sqrt: return root(shape, a);
    case Op::rsqrt: return inverse_root(shape, a);
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::rint:
    case Op::round: return rounded(op, shape, a);
    case Op::mul_high: return high_product(shape, operands);
    case Op::popcount: return bit_count(shape, a);
    case Op::leading_zeros: return leading_zeros(shape, a);
    default: break;
  }
  return symbol_of(op).empty() ? by_lane(op, shape, operands) : fmt::format("{} {} {}", a, symbol_of(op), b);
}

}  // namespace sennit::backend
