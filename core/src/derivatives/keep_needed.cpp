#include <algorithm>

#include "derivatives/structure.hpp"

namespace sennit::derivatives {
namespace {

/// Unlike `remove_dead_code`, it sees through scratch arrays, collectives and exits.
class Needs {
public:
  explicit Needs(const Kernel& kernel)
      : kernel_(kernel), values_(kernel.code.size()), arrays_(kernel.arrays.size()) {
    for (const Parameter& parameter : kernel.parameters) {
      if (parameter.is_buffer()) arrays_[parameter.array] = true;
    }
    do {
      changed_ = false;
      sweep(kernel.body, false);
    } while (changed_);
  }

  bool value(Id id) const { return values_[id]; }
  bool array(int array) const { return array >= 0 && arrays_[array]; }

private:
  void need(std::vector<bool>& flags, i64 i) {
    if (i < 0 || flags[i]) return;
    flags[i] = true;
    changed_ = true;
  }

  bool has_needed_effect(Id id, bool is_loop_needed) const {
    const Instruction& each = kernel_[id];
    if (each.op == Op::collective) {
      return std::ranges::any_of(each.operands, [&](Id variable) { return values_[variable]; }) ||
             (array(each.collective->to) && !footprint_of(kernel_, id).written.empty());
    }
    return ((is_write(each) || each.op == Op::discard) && array(each.access.array)) ||
           (each.op == Op::set && values_[each.operands[0]]) || (each.op == Op::exit && is_loop_needed);
  }

  /// Returns whether anything in the block is needed.
  bool sweep(const Block& block, bool is_loop_needed) {
    bool any = false;
    for (auto id = block.rbegin(); id != block.rend(); ++id) {
      const Instruction& each = kernel_[*id];
      const bool in_body = sweep(each.body, each.op == Op::loop ? values_[*id] : is_loop_needed);
      const bool in_otherwise = sweep(each.otherwise, is_loop_needed);
      if (in_body || in_otherwise || has_needed_effect(*id, is_loop_needed)) need(values_, *id);
      if (!values_[*id]) continue;
      any = true;
      for (const Id operand : each.operands) need(values_, operand);
      if (is_access(each.op)) need(arrays_, each.access.array);
      if (each.op != Op::collective) continue;
      for (const int used : {each.collective->from, each.collective->to, each.collective->lanes})
        need(arrays_, used);
    }
    return any;
  }

  const Kernel& kernel_;
  std::vector<bool> values_;
  std::vector<bool> arrays_;
  bool changed_ = false;
};

}  // namespace

Kernel keep_needed(Kernel kernel) {
  const Needs needs(kernel);
  const auto prune = [&](Block& block) { std::erase_if(block, [&](Id id) { return !needs.value(id); }); };
  std::vector<int> places;
  std::vector<Array> kept;
  for (int i = 0; i < std::ssize(kernel.arrays); ++i) {
    places.push_back(static_cast<int>(kept.size()));
    if (needs.array(i)) kept.push_back(kernel.arrays[i]);
  }
  const auto renumber = [&](int& array) { array = array < 0 ? array : places[array]; };
  for (Parameter& parameter : kernel.parameters) renumber(parameter.array);
  prune(kernel.body);
  for (Instruction& each : kernel.code) {
    prune(each.body);
    prune(each.otherwise);
    if (is_access(each.op) || each.op == Op::size || each.op == Op::bound || each.op == Op::discard)
      renumber(each.access.array);
    if (each.op != Op::collective) continue;
    Collective collective = *each.collective;
    for (int* array : {&collective.from, &collective.to, &collective.lanes}) renumber(*array);
    each.collective = std::make_shared<const Collective>(std::move(collective));
  }
  kernel.arrays = std::move(kept);
  return kernel;
}

}  // namespace sennit::derivatives
