#include "passes/loops/fission.hpp"

#include <algorithm>
#include <set>

namespace sennit::passes {

using namespace ir;

Fission::Fission(const Kernel& kernel, Id phase, Id loop)
    : kernel_(kernel), phase_(phase), loop_(loop), is_repeatable_(kernel.code.size(), true) {
  const Block& body = kernel[phase].body;
  const auto place = std::ranges::find(body, loop);
  before_.assign(body.begin(), place);
  after_.assign(place + 1, body.end());
  walk(kernel, body, [&](Id id) {
    const Instruction& each = kernel[id];
    const bool is_simple =
        is_leaf(each.op) || (is_pure(each.op) && !is_float(each.type) && each.op != Op::any_in_lockstep);
    is_repeatable_[id] =
        is_simple && std::ranges::all_of(each.operands, [&](Id operand) { return is_repeatable_[operand]; });
    if (id < loop) return;
    for (const Id operand : each.operands) {
      if (operand > phase && operand < loop && !is_repeatable_[operand]) carried_[operand];
    }
  });
}

bool Fission::is_possible() const {
  constexpr std::size_t most_carried = 8;
  const auto is_unfit = [&](const auto& entry) {
    return kernel_[entry.first].access.width > 1 || kernel_[entry.first].type == Scalar::boolean;
  };
  return carried_.size() <= most_carried && std::ranges::none_of(carried_, is_unfit) &&
         !any_of(kernel_, kernel_[phase_].body, [&](const Instruction& each) {
           return is_access(each.op) && kernel_.array_of(each).is_local;
         });
}

void Fission::begin(Rewriter& out, Id count) {
  for (auto& [old, cells] : carried_) cells = out.declare(Role::per_item, "carried", kernel_[old].type, 1);
  write_first(out, count);
}

void Fission::begin(Rewriter& out, Id count, Id first, int most) {
  first_ = first;
  for (auto& [old, cells] : carried_) cells = out.declare(Role::shared, "carried", kernel_[old].type, most);
  write_first(out, count);
}

void Fission::write_first(Rewriter& out, Id count) {
  out.phase(count, [&](Id item) {
    const Id place = enter(out, item);
    out.copy(before_);
    for (const auto& [old, cells] : carried_) keep(out, old, place);
  });
}

void Fission::rounds(Rewriter& out, Id count, const std::function<void(Id item)>& write) {
  std::set<Id> assigned;
  walk(kernel_, {loop_}, [&](Id id) {
    if (kernel_[id].op == Op::set && carried_.contains(kernel_[id].operands[0]))
      assigned.insert(kernel_[id].operands[0]);
  });
  out.phase(count, [&](Id item) {
    const Id place = resume(out, item);
    write(item);
    for (const Id variable : assigned) keep(out, variable, place);
  });
}

void Fission::one_by_one(Rewriter& out, Id count, const std::function<void()>& write) const {
  const Scalar type = out.type_of(count);
  out.loop(out.number(type, 0), count, out.number(type, 1), [&](Id item) {
    resume(out, item);
    write();
  });
}

void Fission::end(Rewriter& out, Id count) {
  out.phase(count, [&](Id item) {
    resume(out, item);
    out.copy(after_);
  });
}

Id Fission::enter(Rewriter& out, Id item) const {
  out.map(phase_, first_ ? out.apply(Op::add, {*first_, item}) : item);
  return first_ ? item : out.number(Scalar::i32, 0);
}

/// Starts a phase with what the code before the loop had made.
Id Fission::resume(Rewriter& out, Id item) const {
  const Id place = enter(out, item);
  for (const Id old : before_) {
    if (is_repeatable_[old]) out.map(old, out.copy(old));
    if (!carried_.contains(old)) continue;
    const Id value = out.load(carried_.at(old), kernel_[old].type, place)[0];
    out.map(old, kernel_[old].op == Op::variable ? out.variable(value) : value);
  }
  return place;
}

void Fission::keep(Rewriter& out, Id old, Id place) const {
  const Id value = kernel_[old].op == Op::variable ? out.get(out.mapped(old)) : out.mapped(old);
  out.store(carried_.at(old), place, {value});
}

}  // namespace sennit::passes
