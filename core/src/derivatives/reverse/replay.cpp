#include "derivatives/reverse/replay.hpp"

#include <algorithm>

namespace sennit::derivatives {

Replay::Replay(const Kernel& source, bool keeps_rules)
    : Rewriter(source, [this](Rewriter&, Id old) { return repeat_instruction(old); }),
      original_(source),
      fields_(find_fields(source)),
      keeps_rules_(keeps_rules) {
  kernel().messages.clear();
  for (int i = 0; i < std::ssize(source.arrays); ++i)
    versions_.push_back(source.arrays[i].is_scratch() ? blank : i);
}

bool Replay::is_in_phase() const {
  return std::ranges::any_of(regions(), [&](Id region) { return kernel()[region].op == Op::phase; });
}

Replay::State Replay::state_before(Id statement) {
  State state{.versions = versions_};
  for (const Id value : footprint_of(original_, statement).values) {
    if (original_[value].op == Op::variable) state.variables[value] = get(mapped(value));
  }
  return state;
}

void Replay::return_to(const State& state) {
  versions_ = state.versions;
  for (const auto& [old, value] : state.variables) map(old, variable(value));
}

std::set<int> Replay::written_by(Id statement) const {
  std::set<int> arrays = footprint_of(original_, statement).written;
  std::erase_if(arrays, [&](int i) {
    const Array& array = original_.arrays[i];
    return array.is_local ? !is_in_phase() : array.role == Role::shared && is_frozen_;
  });
  return arrays;
}

int Replay::declare_like(int model, i64 count, std::string label) {
  Array array = original_.arrays[model];
  array.label = std::move(label);
  array.count = count;
  array.is_local = is_in_phase();
  const bool is_shared = array.role == Role::shared;
  const int made = add_array(kernel(), std::move(array));
  if (is_shared) append({.op = Op::discard, .access = {made}});  // so that it can have another's memory
  return made;
}

void Replay::on_each_element(int model, const std::function<void(Id)>& body) {
  const Array& array = original_.arrays[model];
  if (array.role == Role::shared) return phase(number(Scalar::i32, array.count), body);
  if (is_in_phase()) return for_each_below(*this, array.count, body);
  on_each_item(*this, [&](Id) { for_each_below(*this, array.count, body); });
}

int Replay::declare_zeros(int model, std::string label) {
  const int array = declare_like(model, original_.arrays[model].count, std::move(label));
  on_each_element(model, [&](Id k) {
    std::vector<Id> zeros;
    for (const Field& field : fields_[model]) zeros.push_back(number(field.type, 0));
    store_element(*this, array, fields_[model], k, zeros);
  });
  return array;
}

void Replay::copy_elements(int model, int from, Id from_first, int to, Id to_first) {
  on_each_element(model, [&](Id k) {
    const std::vector<Id> element =
        load_element(*this, from, fields_[model], apply(Op::add, {from_first, k}));
    store_element(*this, to, fields_[model], apply(Op::add, {to_first, k}), element);
  });
}

void Replay::renew(int array) {
  const Array& model = original_.arrays[array];
  const int old = versions_[array];
  versions_[array] =
      old == blank ? declare_zeros(array, model.label) : declare_like(array, model.count, model.label);
  if (old == blank) return;
  const Id first = number(Scalar::i32, 0);
  copy_elements(array, old, first, versions_[array], first);
}

void Replay::open_frozen_phase(Id old) {
  map(old, open(translated(old)));
  is_frozen_ = true;
}

void Replay::close_frozen_phase() {
  close();
  is_frozen_ = false;
}

std::optional<Id> Replay::repeat_instruction(Id old) {
  const Instruction& each = original_[old];
  if (is_access(each.op)) return repeat_access(old);
  if (each.op == Op::phase) return repeat_phase(old);
  if (each.op == Op::collective) return repeat_collective(old);
  if (each.op == Op::report || each.op == Op::prefetch) return old;
  if (each.op == Op::select && each.immediate >= by_rule && !keeps_rules_) return mapped(each.operands[1]);
  if (each.op == Op::extract && constant_of(mapped(each.operands[0]))) return mapped(each.operands[0]);
  return std::nullopt;
}

Id Replay::repeat_access(Id old) {
  Instruction access = translated(old);
  const Array& array = original_.array_of(access);
  const bool is_unchanging = array.is_buffer() || (array.role == Role::shared && is_frozen_);
  const bool is_lost = access.op == Op::atomic || (is_unchanging && access.immediate == overwritten);
  access.immediate = 0;
  access.access.array = versions_[access.access.array];
  if (is_write(access) && !is_unchanging) {
    if (lets_order_decide(original_, original_[old])) access.operands.back() = lost_value(old);
    append(access);
  }
  if (access.op == Op::store) return old;
  if (is_lost) return lost_value(old);
  return access.access.array == blank ? number(access.type, 0) : append(std::move(access));
}

Id Replay::lost_value(Id old) {
  Instruction access = translated(old);
  access.op = Op::load;
  access.immediate = 0;
  access.operands.resize(1);
  access.access.array = add_array(kernel(), {std::string(lost_label), Role::in, access.type, 1, 1, old});
  return append(std::move(access));
}

Id Replay::repeat_phase(Id old) {
  const std::vector<int> outside = versions_;
  map(old, open(translated(old)));
  for (const int array : footprint_of(original_, old).written) {
    if (original_.arrays[array].is_local) renew(array);
  }
  copy(original_[old].body);
  close();
  versions_ = outside;
  return mapped(old);
}

Id Replay::repeat_collective(Id old) {
  Instruction instruction = translated(old);
  Collective collective = *instruction.collective;
  for (int* array : {&collective.from, &collective.to, &collective.lanes}) {
    if (*array >= 0)
      *array = versions_[*array] == blank ? declare_zeros(*array, "unwritten") : versions_[*array];
  }
  instruction.collective = std::make_shared<const Collective>(std::move(collective));
  const Id made = open(std::move(instruction));
  copy(original_[old].body);
  close();
  return made;
}

}  // namespace sennit::derivatives
