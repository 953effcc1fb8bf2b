#include <algorithm>
#include <map>
#include <set>

#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// The variables that a loop assigns, if it does nothing else, and each takes little work and needs no other.
std::set<Id> independent_sums(const Kernel& kernel, Id loop) {
  constexpr std::size_t operations_a_sum = 3;
  std::set<Id> sums;
  std::size_t operations = 0;
  for (const Id id : kernel[loop].body) {
    const Instruction& each = kernel[id];
    if (each.op == Op::set) {
      sums.insert(each.operands[0]);
    } else if (is_pure(each.op)) {
      operations += is_float(each.type) ? 1 : 0;
    } else if (!is_leaf(each.op) && each.op != Op::load && each.op != Op::extract && each.op != Op::get) {
      return {};
    }
  }
  if (operations > operations_a_sum * sums.size()) return {};

  // The sum that each value belongs to, if any.
  std::map<Id, Id> owners;
  for (const Id sum : sums) owners[sum] = sum;
  for (const Id id : kernel[loop].body) {
    for (const Id operand : kernel[id].operands) {
      const auto given = owners.find(operand);
      if (given != owners.end() && owners.try_emplace(id, given->second).first->second != given->second)
        return {};
    }
  }
  return sums;
}

}  // namespace

Kernel distribute_sums(const Kernel& kernel, const Target& target) {
  const std::size_t registers = target.vector_registers();
  const std::size_t share = registers / 2;
  std::set<Id> for_others;
  return remove_dead_code(rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (each.op == Op::set && for_others.contains(each.operands[0])) return old;
    if (each.op != Op::loop || each.operands.empty()) return std::nullopt;
    const std::set<Id> sums = independent_sums(kernel, old);
    if (sums.size() <= registers * 3 / 4) return std::nullopt;
    const std::vector<Id> in_order(sums.begin(), sums.end());
    for (std::size_t first = 0; first < sums.size(); first += share) {
      for_others = sums;
      for (std::size_t i = first; i < std::min(first + share, sums.size()); ++i)
        for_others.erase(in_order[i]);
      out.copy(old);
    }
    for_others.clear();
    return old;
  }));
}

}  // namespace sennit::passes
