#include <algorithm>

#include "sennit/error.hpp"
#include "vulkan/spirv/writer.hpp"

namespace sennit::backend::spirv {
namespace {

/// An operation's instruction for each kind of operand. A name without "Op" is of the GLSL.std.450 set.
struct Spelling {
  ir::Op op;
  std::string_view real = {};
  std::string_view with_sign = {};
  std::string_view without_sign = with_sign;
  std::string_view boolean = {};
};

constexpr std::array spellings{
    Spelling{ir::Op::neg, "OpFNegate", "OpSNegate"},
    Spelling{ir::Op::add, "OpFAdd", "OpIAdd"},
    Spelling{ir::Op::advance, "", "OpIAdd"},
    Spelling{ir::Op::sub, "OpFSub", "OpISub"},
    Spelling{ir::Op::mul, "OpFMul", "OpIMul"},
    Spelling{ir::Op::scale, "", "OpIMul"},
    Spelling{ir::Op::div, "OpFDiv", "OpSDiv", "OpUDiv"},
    Spelling{ir::Op::rem, "", "", "OpUMod"},
    Spelling{ir::Op::min, "", "SMin", "UMin"},
    Spelling{ir::Op::max, "", "SMax", "UMax"},
    Spelling{ir::Op::bit_not, "", "OpNot", "OpNot", "OpLogicalNot"},
    Spelling{ir::Op::bit_and, "", "OpBitwiseAnd", "OpBitwiseAnd", "OpLogicalAnd"},
    Spelling{ir::Op::bit_or, "", "OpBitwiseOr", "OpBitwiseOr", "OpLogicalOr"},
    Spelling{ir::Op::bit_xor, "", "OpBitwiseXor", "OpBitwiseXor", "OpLogicalNotEqual"},
    Spelling{ir::Op::shl, "", "OpShiftLeftLogical"},
    Spelling{ir::Op::shr, "", "OpShiftRightArithmetic", "OpShiftRightLogical"},
    Spelling{ir::Op::popcount, "", "OpBitCount"},
    Spelling{ir::Op::eq, "OpFOrdEqual", "OpIEqual", "OpIEqual", "OpLogicalEqual"},
    Spelling{ir::Op::ne, "OpFUnordNotEqual", "OpINotEqual", "OpINotEqual", "OpLogicalNotEqual"},
    Spelling{ir::Op::lt, "OpFOrdLessThan", "OpSLessThan", "OpULessThan"},
    Spelling{ir::Op::le, "OpFOrdLessThanEqual", "OpSLessThanEqual", "OpULessThanEqual"},
    Spelling{ir::Op::abs, "FAbs"},
    Spelling{ir::Op::fma, "Fma"},
    Spelling{ir::Op::sqrt, "Sqrt"},
    Spelling{ir::Op::rsqrt, "InverseSqrt"},
    Spelling{ir::Op::exp, "Exp"},
    Spelling{ir::Op::exp2, "Exp2"},
    Spelling{ir::Op::log, "Log"},
    Spelling{ir::Op::log2, "Log2"},
    Spelling{ir::Op::floor, "Floor"},
    Spelling{ir::Op::ceil, "Ceil"},
    Spelling{ir::Op::trunc, "Trunc"},
    Spelling{ir::Op::rint, "RoundEven"},
};

std::string_view spelling_of(ir::Op op, ir::Scalar type) {
  const auto* const row = std::ranges::find(spellings, op, &Spelling::op);
  if (row == spellings.end()) return {};
  if (type == ir::Scalar::boolean) return row->boolean;
  return is_float(type) ? row->real : is_signed(type) ? row->with_sign : row->without_sign;
}

}  // namespace

/// From a type that the device lacks to the same number in 32 bits, and back.
Name Writer::widened(const Name& value, Scalar type) {
  if (!is_signed(type)) return value;
  return compute("OpBitFieldSExtract", Scalar::i32, value, out_.word(0), out_.word(bits_of(type)));
}

Name Writer::cut(const Name& value, Scalar type) {
  return operation(Op::bit_and, Scalar::u32, {value, out_.word((1U << bits_of(type)) - 1)});
}

Name Writer::convert(const Name& value, Scalar from, Scalar to) {
  if (is_float(from) == is_float(to) && bytes_of(from) == bytes_of(to)) return value;
  if (features_.lacks(from)) return convert(widened(value, from), Scalar::i32, to);
  if (features_.lacks(to)) return cut(convert(value, from, Scalar::i32), to);
  if (is_integer(from) && is_integer(to))
    return compute(is_signed(from) && bytes_of(to) > bytes_of(from) ? "OpSConvert" : "OpUConvert", to, value);
  if (bytes_of(from) < 4 || bytes_of(to) < 4)
    return convert(convert(value, from, Scalar::i32), Scalar::i32, to);
  const char* op = is_integer(from) ? (is_signed(from) ? "OpConvertSToF" : "OpConvertUToF")
                   : is_integer(to) ? (is_signed(to) ? "OpConvertFToS" : "OpConvertFToU")
                                    : "OpFConvert";
  Name result = compute(op, to, value);
  out_.decorate(result, "NoContraction");
  return result;
}

/// Keeps the low bits, and adds zeros.
Name Writer::reinterpret(const Name& value, Scalar from, Scalar to) {
  if (from == to) return value;
  Name bits = is_float(from) ? compute("OpBitcast", unsigned_like(from), value) : value;
  bits = convert(bits, unsigned_like(from), unsigned_like(to));
  return is_float(to) ? compute("OpBitcast", to, bits) : bits;
}

Name Writer::operation(Op op, Scalar type, const std::vector<Name>& operands) {
  if (features_.lacks(type)) {
    std::vector<Name> words = operands;
    for (Name& word : words) word = widened(word, type);
    const Name result = operation(op, is_signed(type) ? Scalar::i32 : Scalar::u32, words);
    return ir::is_comparison(op) ? result : cut(result, type);
  }
  const std::string_view spelling = spelling_of(op, type);
  if (spelling.empty())
    throw InternalError(fmt::format("lowering has left {} of {} for SPIR-V", name_of(op), name_of(type)));
  const bool is_core = spelling.starts_with("Op");
  std::string list = is_core ? "" : fmt::format("%glsl {}", spelling);
  for (const Name& name : operands) list.append(list.empty() ? "" : " ").append(name);
  Name result =
      compute(is_core ? spelling : "OpExtInst", ir::is_comparison(op) ? Scalar::boolean : type, list);
  const bool may_be_rough =
      kernel_.fast_math && type == Scalar::f32 && (op == Op::div || op == Op::sqrt || ir::is_elementary(op));
  const bool is_plain_fma = op == Op::fma && type == Scalar::f32 && !features_.marks_fma;
  if (is_float(type) && !may_be_rough && !is_plain_fma) out_.decorate(result, "NoContraction");
  return result;
}

/// The same value, of which the driver knows nothing.
Name Writer::opaque(const Name& value, Scalar type) {
  const Scalar bits = unsigned_like(type);
  const Name zero = convert(unknown_zero_, Scalar::u64, bits);
  return reinterpret(operation(Op::bit_xor, bits, {reinterpret(value, type, bits), zero}), bits, type);
}

/// NVIDIA's driver can take the 16-bit negation of -32768 for +32768. With an unknown zero added, what may
/// wrap is no negation, however it was written.
Name Writer::wrapped(Id id, const Name& value) {
  const auto [op, type] = std::pair(kernel_[id].op, kernel_[id].type);
  const bool may_negate = op == Op::neg || op == Op::add || op == Op::sub || op == Op::mul;
  if (!may_negate || bytes_of(type) >= 4 || ranges_[id].exact) return value;
  return operation(Op::add, type, {value, convert(unknown_zero_, Scalar::u64, type)});
}

/// Keeps a driver that mishandles constant floats from learning that this is one.
Name Writer::hidden(const Name& value, Scalar type) {
  return is_float(type) && !features_.found_for(type).respects_zeros ? opaque(value, type) : value;
}

Name Writer::expression(const ir::Instruction& instruction) {
  if (const auto quotient = divided_by_turns(instruction)) return *quotient;
  std::vector<Name> operands;
  operands.reserve(instruction.operands.size());
  for (const Id id : instruction.operands) operands.push_back(names_[id]);
  const Scalar from = kernel_[instruction.operands.back()].type;
  const Scalar type = instruction.type;
  // NVIDIA's driver can miscount the bits of a number that it knows to be a short one.
  if ((instruction.op == Op::popcount || instruction.op == Op::leading_zeros) &&
      ranges_[instruction.operands[0]].fits(Scalar::u16))
    operands[0] = opaque(operands[0], from);
  switch (instruction.op) {
    case Op::cast: return hidden(convert(operands[0], from, type), type);
    case Op::bit_cast: return hidden(reinterpret(operands[0], from, type), type);
    case Op::select:
      // NVIDIA's driver loses the sign of a zero in a choice between constants.
      if (type == Scalar::f32 && kernel_[instruction.operands[1]].op == Op::constant &&
          kernel_[instruction.operands[2]].op == Op::constant)
        operands[2] = opaque(operands[2], type);
      return compute("OpSelect", type, operands[0], operands[1], operands[2]);
    case Op::any_in_lockstep: return operands[0];
    case Op::leading_zeros:
      return operation(Op::sub, type,
                       {out_.word(31), compute("OpExtInst", type, "%glsl FindUMsb", operands[0])});
    default: return operation(instruction.op, from, operands);
  }
}

}  // namespace sennit::backend::spirv
