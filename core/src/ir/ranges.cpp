#include "ir/ranges.hpp"

#include <algorithm>
#include <optional>

namespace sennit::ir {
namespace {

Range spanning(std::initializer_list<Wide> values) { return {std::min(values), std::max(values)}; }

std::optional<Range> product(const Range& a, const Range& b) {
  if (!a.fits(Scalar::i64) || !b.fits(Scalar::i64)) return std::nullopt;
  return spanning({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

/// The range of the mathematical result, before any wrapping.
std::optional<Range> binary_range(Op op, Scalar type, const Range& a, const Range& b) {
  const bool short_shift = b.within(0, bits_of(type) - 1);
  switch (op) {
    case Op::add: return Range{a.low + b.low, a.high + b.high};
    case Op::sub: return Range{a.low - b.high, a.high - b.low};
    case Op::mul: return product(a, b);
    case Op::min: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::max: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::div:
      if (b.low > 0) return spanning({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
      if (b.low == 0) return spanning({a.low, a.high, 0});
      return spanning({a.low, a.high, -a.low, -a.high});
    case Op::rem:
      if (b.low > 0) return Range{a.low < 0 ? 1 - b.high : 0, std::clamp<Wide>(a.high, 0, b.high - 1)};
      return spanning({a.low, a.high, 0});
    case Op::bit_and:
      if (a.low >= 0 || b.low >= 0)
        return Range{0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
      break;
    case Op::bit_or:
    case Op::bit_xor:
      if (a.low >= 0 && b.low >= 0)
        return Range{0, (Wide{1} << std::bit_width(static_cast<u64>(a.high | b.high))) - 1};
      break;
    case Op::shl:
      if (short_shift) return product(a, {Wide{1} << b.low, Wide{1} << b.high});
      break;
    case Op::shr:
      if (short_shift) return spanning({a.low >> b.low, a.low >> b.high, a.high >> b.low, a.high >> b.high});
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<Range> range_of(const Kernel& kernel, const Instruction& instruction,
                              const std::vector<Range>& ranges) {
  const auto operand = [&](int i) { return ranges[instruction.operands[i]]; };
  switch (instruction.op) {
    case Op::constant: return spanning({integer_value(instruction.type, instruction.immediate)});
    case Op::parameter:
      if (const auto most = kernel.parameters[instruction.immediate].most) return Range{0, *most};
      return std::nullopt;
    case Op::merged_groups: return Range{1, max_merged_groups};
    case Op::lane: return Range{0, instruction.lanes - 1};
    case Op::advance:
    case Op::scale: return Range{lowest(instruction.type), highest(instruction.type)};
    case Op::mask_bits: return Range{0, (Wide{1} << kernel[instruction.operands[0]].lanes) - 1};
    case Op::shuffle:
    case Op::join: {
      Range all = operand(0);
      for (const Id part : instruction.operands)
        all = spanning({all.low, all.high, ranges[part].low, ranges[part].high});
      return all;
    }
    case Op::size: return Range{0, kernel.array_of(instruction).count};
    case Op::extent: return Range{1, kernel.max_extent};
    case Op::group_id: return Range{0, kernel.groups(kernel.max_extent) - 1};
    case Op::phase: return Range{0, std::max<Wide>(operand(0).high - 1, 0)};
    case Op::loop:
      if (instruction.operands.empty()) return std::nullopt;
      return Range{operand(0).low, std::max(operand(1).high - 1, operand(0).low)};
    case Op::cast:
      if (is_float(kernel[instruction.operands[0]].type)) return std::nullopt;
      return operand(0);
    case Op::mul_high:
      if (operand(0).low < 0 || operand(1).low < 0) return std::nullopt;
      return Range{0, std::min(operand(0).high, operand(1).high)};
    case Op::select: return spanning({operand(1).low, operand(1).high, operand(2).low, operand(2).high});
    case Op::to_half:
    case Op::to_bfloat16: return Range{0, highest(Scalar::u16)};
    case Op::neg: return Range{-operand(0).high, -operand(0).low};
    case Op::abs: return Range{0, std::max(-operand(0).low, operand(0).high)};
    case Op::popcount:
    case Op::leading_zeros: return Range{0, bits_of(instruction.type)};
    default:
      if (!is_pure(instruction.op) || instruction.operands.size() != 2) return std::nullopt;
      return binary_range(instruction.op, instruction.type, operand(0), operand(1));
  }
}

}  // namespace

std::vector<Range> find_ranges(const Kernel& kernel) {
  std::vector<Range> ranges(kernel.code.size());
  walk(kernel, kernel.body, [&](Id id) {
    const Scalar type = kernel[id].type;
    if (is_float(type)) return;
    const auto range = is_integer(type) ? range_of(kernel, kernel[id], ranges) : std::nullopt;
    ranges[id] = range && range->fits(type) ? Range{range->low, range->high, true}
                                            : Range{lowest(type), highest(type)};
  });
  return ranges;
}

}  // namespace sennit::ir
