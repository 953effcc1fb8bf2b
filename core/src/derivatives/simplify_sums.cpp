// The gradient by a variable is taken out of its sum at each assignment, and added to it again where the old
// value was read. For `total += term` that changes nothing. Once that is seen, the rounds of a loop of sums
// do not depend on each other.

#include <algorithm>
#include <map>

#include "derivatives/structure.hpp"
#include "passes/passes.hpp"

namespace sennit::derivatives {
namespace {

/// The operand that an operation gives back as it is, or the product to which an `fma` adds nothing.
std::optional<Id> without_identity(Builder& out, const Instruction& each) {
  const auto is = [&](std::size_t i, double value) {
    return out.constant_of(each.operands[i]) == float_bits(each.type, value);
  };
  if (!is_pure(each.op) || !is_float(each.type) || each.immediate >= by_rule) return std::nullopt;
  if (each.op == Op::fma && is(2, -0.0)) return out.apply(Op::mul, {each.operands[0], each.operands[1]});
  for (const std::size_t i : {0, 1}) {
    if ((each.op == Op::add && is(i, -0.0)) || (each.op == Op::mul && is(i, 1))) return each.operands[1 - i];
  }
  return std::nullopt;
}

/// Drops the assignments that leave a variable as the block found it, with nobody looking in between.
bool drop_round_trips(const Kernel& kernel, Block& block) {
  std::map<Id, std::pair<Id, std::vector<Id>>>
      since_read;  // for each variable: that `get`, and the later sets
  std::set<Id> idle;
  for (const Id id : block) {
    const Instruction& each = kernel[id];
    if (each.op == Op::get) since_read[each.operands[0]] = {id, {}};
    if (has_exit(kernel, {id})) since_read.clear();
    if (!each.body.empty() || !each.otherwise.empty()) {
      for (const Id used : footprint_of(kernel, id).values) since_read.erase(used);
    }
    const auto known = each.op == Op::set ? since_read.find(each.operands[0]) : since_read.end();
    if (known == since_read.end()) continue;
    auto& [read, sets] = known->second;
    sets.push_back(id);
    if (each.operands[1] == read) idle.insert(sets.begin(), sets.end());
  }
  return std::erase_if(block, [&](Id id) { return idle.contains(id); }) > 0;
}

}  // namespace

Id add_term(Builder& out, Id sum, Id term) {
  const Instruction& product = out[term];
  if (product.op != Op::mul || product.immediate >= by_rule) return out.apply(Op::add, {sum, term});
  return out.apply(Op::fma, {product.operands[0], product.operands[1], sum});
}

Kernel simplify_sums(Kernel kernel) {
  for (bool changed = true; changed;) {
    changed = false;
    const Kernel numbered = passes::number_values(kernel);
    kernel = rewrite(numbered, [&](Rewriter& out, Id old) {
      const auto simpler = without_identity(out, out.translated(old));
      changed |= simpler.has_value();
      return simpler;
    });
    for (Instruction& each : kernel.code) {
      changed |= drop_round_trips(kernel, each.body);
      changed |= drop_round_trips(kernel, each.otherwise);
    }
  }
  return kernel;
}

}  // namespace sennit::derivatives
