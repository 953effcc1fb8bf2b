#include <algorithm>

#include "passes/passes.hpp"

namespace sennit::passes {

using namespace ir;

Kernel mark_index_parameters(Kernel kernel) {
  std::vector<bool> is_marked(kernel.code.size());
  const std::function<void(Id)> mark = [&](Id id) {
    const Instruction& each = kernel[id];
    if (is_marked[id] || !is_integer(each.type)) return;
    is_marked[id] = true;
    if (each.op == Op::parameter) kernel.parameters[each.immediate].shapes_indices = bytes_of(each.type) >= 4;
    if (each.op == Op::bound) mark(each.operands[0]);
    if (is_pure(each.op)) std::ranges::for_each(each.operands, mark);
  };

  // Of a value that is worked out from one parameter and constants, that parameter.
  std::vector<std::optional<u64>> source(kernel.code.size());
  const auto find_source = [&](const Instruction& each) -> std::optional<u64> {
    if (each.op == Op::parameter) return each.immediate;
    std::optional<u64> found;
    for (const Id operand : each.operands) {
      if (kernel[operand].op == Op::constant) continue;
      if (!is_pure(each.op) || !source[operand] || found.value_or(*source[operand]) != source[operand])
        return std::nullopt;
      found = source[operand];
    }
    return found;
  };
  std::vector<Id> strides_and_bounds;

  std::vector<bool> has_index(kernel.code.size());
  walk(kernel, kernel.body, [&](Id id) {
    const Instruction& each = kernel[id];
    const bool counts = each.op == Op::phase || each.op == Op::loop;
    has_index[id] = counts || each.op == Op::group_id ||
                    (is_pure(each.op) && !is_float(each.type) && each.op != Op::bit_xor &&
                     std::ranges::any_of(each.operands, [&](Id operand) { return has_index[operand]; }));
    if (counts || (is_comparison(each.op) && has_index[id])) std::ranges::for_each(each.operands, mark);
    source[id] = find_source(each);
    if (each.op == Op::loop ||
        ((each.op == Op::mul || each.op == Op::div || each.op == Op::rem) && has_index[id]))
      strides_and_bounds.push_back(id);
    if (is_access(each.op)) mark(each.operands[0]);
    if (each.op == Op::div || each.op == Op::rem) {
      mark(each.operands[1]);
      Id divisor = each.operands[1];
      if (kernel[divisor].op == Op::cast) divisor = kernel[divisor].operands[0];
      if (kernel[divisor].op == Op::parameter && has_index[each.operands[0]]) {
        Parameter& period = kernel.parameters[kernel[divisor].immediate];
        period.is_period = period.shapes_indices;
      }
    }
    if (each.op == Op::cast && is_float(each.type) && has_index[each.operands[0]]) mark(each.operands[0]);
  });
  for (const Id id : strides_and_bounds) {
    for (const Id operand : kernel[id].operands) {
      if (source[operand] && is_marked[operand])
        kernel.parameters[*source[operand]].may_be_short = kernel.parameters[*source[operand]].shapes_indices;
    }
  }
  return kernel;
}

}  // namespace sennit::passes
