#include "ir/builder.hpp"
#include "ir/ranges.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

namespace {

/// Whether a value is a product with a multiple of a constant.
bool is_multiple(const Kernel& kernel, Id value, Id of) {
  const auto factor =
      kernel[value].op == Op::mul ? integer_of(kernel, kernel[value].operands[1]) : std::nullopt;
  const auto divisor = integer_of(kernel, of);
  return factor && divisor > 0 && *factor % *divisor == 0;
}

}  // namespace

Kernel fold_by_ranges(const Kernel& kernel) {
  const std::vector<Range> ranges = find_ranges(kernel);
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (!is_pure(each.op) || each.operands.size() != 2 || !is_integer(kernel[each.operands[0]].type))
      return std::nullopt;
    const Range& a = ranges[each.operands[0]];
    const Range& b = ranges[each.operands[1]];
    const auto operand = [&](bool first) { return out.mapped(each.operands[first ? 0 : 1]); };
    const auto answer = [&](bool holds) { return out.constant(Scalar::boolean, holds ? 1 : 0); };
    switch (each.op) {
      case Op::min:
      case Op::max:
        if (a.high <= b.low || b.high <= a.low) return operand((a.high <= b.low) == (each.op == Op::min));
        break;
      case Op::lt:
        if (a.high < b.low || b.high <= a.low) return answer(a.high < b.low);
        break;
      case Op::le:
        if (a.high <= b.low || b.high < a.low) return answer(a.high <= b.low);
        break;
      case Op::eq:
      case Op::ne:
        if (a.high < b.low || b.high < a.low) return answer(each.op == Op::ne);
        break;
      case Op::rem:
        if (a.within(0, b.low - 1)) return operand(true);
        if (a.exact && is_multiple(kernel, each.operands[0], each.operands[1]))
          return out.number(each.type, 0);
        break;
      default: break;
    }
    return std::nullopt;
  });
}

}  // namespace sennit::passes
