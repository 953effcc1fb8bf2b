// Vectors of conditions: making them, joining them, and choosing by them.

#include "cpu/source/vector_printer.hpp"

namespace sennit::backend {
namespace {

using ir::Op;
using ir::Scalar;

/// How x86's builtins name the type of their lanes.
std::string_view lane_letters(Scalar type) {
  if (is_float(type)) return type == Scalar::f32 ? "ps" : "pd";
  return std::string_view("bwdq").substr(std::countr_zero(static_cast<unsigned>(bytes_of(type))), 1);
}

/// The type of the lanes that they take.
std::string_view builtin_lane(Scalar type) {
  constexpr std::array integers{"char", "short", "int", "long long"};
  return is_float(type) ? name_of(type)
                        : integers.at(std::countr_zero(static_cast<unsigned>(bytes_of(type))));
}

}  // namespace

VectorPrinter::Shape VectorPrinter::mask_shape(int lanes) const {
  const auto widest = widest_.find(lanes);
  const int bytes = widest != widest_.end() ? widest->second : std::clamp(target_.vector_bytes / lanes, 1, 4);
  return {ir::signed_of_size(bytes), lanes};
}

std::string VectorPrinter::mask_type_name(int lanes) {
  return has_bit_masks() ? std::string(name_of(ir::unsigned_of_size(std::max(lanes / 8, 1))))
                         : type_name(mask_shape(lanes));
}

std::string VectorPrinter::mask_like(Shape shape, const std::string& mask) {
  return convert(mask_shape(shape.lanes), ir::signed_of_size(bytes_of(shape.type)), mask);
}

std::string VectorPrinter::bits_of_mask(int lanes, const std::string& mask) {
  if (has_bit_masks()) return mask;
  const Shape held = mask_shape(lanes);
  Texts bits;
  for (int lane = 0; lane < lanes; ++lane) bits.push_back(fmt::format("(a[{0}] & 1ul) << {0}", lane));
  // The instructions take whole registers of bytes, floats or doubles.
  const Scalar lane = lanes >= 16                              ? Scalar::i8
                      : lanes == 2 || held.type == Scalar::i64 ? Scalar::f64
                                                               : Scalar::f32;
  const Shape taken{lane, lanes};
  const std::string instruction =
      lane == Scalar::i8 ? "pmovmskb" : fmt::format("movmsk{}", lane_letters(lane));
  const std::string body = fmt::format(R"(#ifdef {}
  typedef {} Taken __attribute__((vector_size({})));
  return (u32)__builtin_ia32_{}{}((Taken){});
#else
  return {};
#endif)",
                                       taken.bytes() == 32 ? "__AVX2__" : "__SSE2__", builtin_lane(lane),
                                       taken.bytes(), instruction,
                                       taken.bytes() == 32  ? "256"
                                       : lane == Scalar::i8 ? "128"
                                                            : "",
                                       mask_like(taken, "a"), join(bits, " | "));
  return helper("bits_of", "u64", {type_name(held)}, body, {mask});
}

std::string VectorPrinter::comparison(Op op, Shape shape, const std::string& a, const std::string& b) {
  if (!has_bit_masks()) {
    const Shape result = shape.of(ir::signed_of_size(bytes_of(shape.type)));
    return convert(result, mask_shape(shape.lanes).type,
                   fmt::format("({})({} {} {})", type_name(result), a, symbol_of(op), b));
  }
  if (shape.bytes() < 16) {
    const Scalar wider = is_float(shape.type) ? Scalar::f64 : ir::signed_of_size(16 / shape.lanes);
    return comparison(op, shape.of(wider), convert(shape, wider, a), convert(shape, wider, b));
  }
  const int predicate = op == Op::eq ? 0 : op == Op::lt ? 1 : op == Op::le ? 2 : 4;
  // GCC 12 and 13 merge a comparison with the widening of its mask, and then spill only the narrow part. The
  // empty assembly keeps the two apart.
  const std::string body = fmt::format(
      R"(  typedef {} Taken __attribute__((vector_size({})));
  auto mask = __builtin_ia32_{}cmp{}{}_mask((Taken)a, (Taken)b, {}, -1{});
#ifndef __clang__
  asm("" : "+k"(mask));
#endif
  return mask;)",
      builtin_lane(shape.type), shape.bytes(), is_integer(shape.type) && !is_signed(shape.type) ? "u" : "",
      lane_letters(shape.type), 8 * shape.bytes(), predicate,
      is_float(shape.type) && shape.bytes() == 64 ? ", 4" : "");  // the current rounding mode
  return helper(fmt::format("is_{}", name_of(op)), mask_type_name(shape.lanes), Texts(2, type_name(shape)),
                body, {a, b});
}

std::string VectorPrinter::blend(Shape shape, const std::string& mask, const std::string& a,
                                 const std::string& b) {
  if (!has_bit_masks()) return fmt::format("({} < 0 ? {} : {})", mask_like(shape, mask), a, b);
  if (shape.bytes() < 16) {
    const Shape whole{shape.type, 16 / bytes_of(shape.type)};
    return resize(whole, shape.lanes,
                  blend(whole, mask, resize(shape, whole.lanes, a), resize(shape, whole.lanes, b)));
  }
  const std::string name = type_name(shape);
  const std::string body =
      fmt::format(R"(  typedef {0} Taken __attribute__((vector_size({1})));
#ifdef __clang__
  return ({2})__builtin_ia32_select{3}_{4}(a, (Taken)b, (Taken)c);
#else
  return ({2})__builtin_ia32_blendm{3}_{4}_mask((Taken)c, (Taken)b, a);
#endif)",
                  builtin_lane(shape.type), shape.bytes(), name, lane_letters(shape.type), 8 * shape.bytes());
  return helper("blend", name, {mask_type_name(shape.lanes), name, name}, body, {mask, a, b});
}

/// An operation on masks.
std::string VectorPrinter::mask_expression(const ir::Instruction& each, const Texts& operands) {
  const auto negated = [&](const std::string& mask) {
    return has_bit_masks() && each.lanes < 8 ? fmt::format("({} ^ {})", mask, (1 << each.lanes) - 1)
                                             : "~" + mask;
  };
  const std::string& a = operands.front();
  const std::string& b = operands.back();
  switch (each.op) {
    case Op::bit_not: return negated(a);
    case Op::select: return fmt::format("({} & {}) | ({} & {})", a, operands[1], negated(a), b);
    case Op::eq: return fmt::format("{} ^ {}", negated(a), b);
    case Op::ne: return fmt::format("{} ^ {}", a, b);
    default: return fmt::format("{} {} {}", a, symbol_of(each.op), b);
  }
}

}  // namespace sennit::backend
