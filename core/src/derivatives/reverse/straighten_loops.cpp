#include <algorithm>

#include "derivatives/structure.hpp"
#include "passes/passes.hpp"

namespace sennit::derivatives {
namespace {

/// Sums do not count, as their adjoints need neither their values nor an order.
bool carries_item_values(const Kernel& kernel, Id phase) {
  const auto count = integer_of(kernel, kernel[phase].operands[0]);
  if (count && *count <= kernel.group_size) return false;
  const std::vector<int> uses = count_uses(kernel);
  bool carries = false;
  walk(kernel, kernel[phase].body, [&](Id id) {
    const Instruction& each = kernel[id];
    if (carries || !is_write(each) || kernel.array_of(each).role != Role::per_item ||
        kernel.array_of(each).is_local)
      return;
    const auto update = update_by(kernel, uses, phase, id);
    const Instruction& sum = kernel[update ? update->result : id];
    carries = sum.op != Op::add && !(sum.op == Op::sub && sum.operands[0] == update->old) &&
              !(sum.op == Op::fma && sum.operands[2] == update->old);
  });
  return carries;
}

}  // namespace

Kernel straighten_loops(const Kernel& kernel, const Activity& activity) {
  std::vector<Id> is_done;  // for each loop with exits that is being copied
  return passes::lower_exits(rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (each.op == Op::exit) {
      out.set(is_done.back(), out.constant(Scalar::boolean, 1));
      return out.append({Op::next});
    }
    if (each.op == Op::loop && has_exit(kernel, each.body)) {
      is_done.push_back(out.variable(out.constant(Scalar::boolean, 0)));
      out.map(old, out.open(out.translated(old)));
      out.exit_if(out.get(is_done.back()));
      out.copy(each.body);
      out.close();
      is_done.pop_back();
      return old;
    }
    if (each.op != Op::phase || !is_active_region(kernel, activity, old) || !carries_item_values(kernel, old))
      return std::nullopt;
    on_each_item(out, [&](Id item) {
      const std::vector bounds{item, out.mapped(each.operands[0]), out.number(each.type, kernel.group_size)};
      out.map(old, out.open({.op = Op::loop, .type = each.type, .operands = bounds, .where = each.where}));
      out.copy(each.body);
      out.close();
    });
    return old;
  }));
}

}  // namespace sennit::derivatives
