#include "derivatives/structure.hpp"

#include <algorithm>

namespace sennit::derivatives {

Nesting::Nesting(const Kernel& kernel) : kernel_(kernel), parent_(kernel.code.size()) {
  walk(kernel, kernel.body, [&](Id id) {
    for (const Id inner : kernel[id].body) parent_[inner] = id;
    for (const Id inner : kernel[id].otherwise) parent_[inner] = id;
  });
}

std::vector<Id> Nesting::around(Id id) const {
  std::vector<Id> regions;
  for (auto region = parent_[id]; region; region = parent_[*region]) regions.push_back(*region);
  return regions;
}

bool Nesting::is_inside(Id id, Id region) const { return std::ranges::count(around(id), region) > 0; }

std::optional<Id> Nesting::phase_of(Id id) const {
  for (const Id region : around(id)) {
    if (kernel_[region].op == Op::phase) return region;
  }
  return std::nullopt;
}

bool Nesting::leads_to(Id first, Id second) const {
  return first < second && std::ranges::none_of(around(second), [&](Id region) {
           const Block& otherwise = kernel_[region].otherwise;
           return !otherwise.empty() && region < first && first < otherwise[0] && otherwise[0] <= second;
         });
}

std::vector<Id> Nesting::loops_around_both(Id first, Id second) const {
  std::vector<Id> loops = around(first);
  std::erase_if(loops,
                [&](Id region) { return kernel_[region].op != Op::loop || !is_inside(second, region); });
  return loops;
}

Footprint footprint_of(const Kernel& kernel, Id statement) {
  Footprint found;
  const auto touch = [&](int array, bool writes) {
    if (array < 0 || !kernel.arrays[array].is_scratch()) return;
    found.used.insert(array);
    if (writes) found.written.insert(array);
  };
  walk(kernel, {statement}, [&](Id id) {
    const Instruction& each = kernel[id];
    for (const Id operand : each.operands) {
      if (operand >= statement) continue;
      found.values.insert(operand);
      if (kernel[operand].op == Op::variable && each.op != Op::get) found.assigned.insert(operand);
    }
    if (is_access(each.op)) touch(each.access.array, is_write(each));
    if (each.op != Op::collective) return;
    const Collective& collective = *each.collective;
    touch(collective.from, false);
    touch(collective.lanes, false);
    touch(collective.to, collective.kind != Collective::Kind::reduce || collective.width > 0);
  });
  return found;
}

Id plain_index(const Kernel& kernel, const Instruction& access) {
  Id index = access.operands[0];
  while (kernel[index].op == Op::bound) index = kernel[index].operands[0];
  return index;
}

bool share_bytes(const Instruction& a, const Instruction& b) {
  return a.access.offset < b.access.offset + bytes_accessed(b) &&
         b.access.offset < a.access.offset + bytes_accessed(a);
}

std::optional<Update> update_by(const Kernel& kernel, const std::vector<int>& uses, Id region, Id write) {
  const Instruction& each = kernel[write];
  const bool is_store =
      each.op == Op::store && each.access.width == 1 && kernel.array_of(each).role == Role::per_item;
  if ((!is_store && each.op != Op::set) || !is_float(each.type)) return std::nullopt;
  const Id result = each.operands[1];
  if (!is_pure(kernel[result].op) || uses[result] != 1) return std::nullopt;
  const auto is_on_its_cell = [&](const Instruction& other) {
    if (!is_store)
      return (other.op == Op::get || other.op == Op::set) && other.operands[0] == each.operands[0];
    if (!is_access(other.op) || other.access.array != each.access.array) return false;
    const auto index = integer_of(kernel, other.operands[0]);
    const auto own = integer_of(kernel, each.operands[0]);
    return other.access.stride != each.access.stride ||
           (share_bytes(other, each) && (!index || !own || index == own));
  };
  std::vector<Id> visits;
  walk(kernel, kernel[region].body, [&](Id id) {
    if (is_on_its_cell(kernel[id])) visits.push_back(id);
  });
  const Id old = visits[0];
  const bool is_alike =
      kernel[old].operands[0] == each.operands[0] && kernel[old].access.offset == each.access.offset;
  if (visits.size() != 2 || !is_alike || uses[old] != 1 ||
      std::ranges::count(kernel[result].operands, old) != 1)
    return std::nullopt;
  const Nesting nesting(kernel);
  if (nesting.around(old) != nesting.around(write)) return std::nullopt;
  return Update{old, result, write};
}

std::vector<std::vector<Field>> find_fields(const Kernel& kernel) {
  std::vector<std::vector<Field>> fields(kernel.arrays.size());
  const auto note = [&](int array, Scalar type, int offset) {
    if (array < 0) return;
    offset %= kernel.arrays[array].element_bytes;
    const auto place = std::ranges::lower_bound(fields[array], offset, {}, &Field::offset);
    if (place == fields[array].end() || place->offset != offset)
      fields[array].insert(place, {in_memory(type), offset});
  };
  walk(kernel, kernel.body, [&](Id id) {
    const Instruction& each = kernel[id];
    for (int part = 0; is_access(each.op) && part < each.access.width; ++part)
      note(each.access.array, each.type, each.access.offset + part * bytes_of(each.type));
    if (each.op != Op::collective) return;
    for (const Field& field : each.collective->fields) {
      note(each.collective->from, field.type, field.offset);
      note(each.collective->to, is_collective(each, Collective::Kind::ballot) ? Scalar::u64 : field.type,
           field.offset);
    }
  });
  return fields;
}

std::vector<Id> load_element(Builder& out, int array, std::span<const Field> fields, Id index) {
  std::vector<Id> values;
  for (const Field& field : fields) {
    const Access access{array, out.kernel().arrays[array].element_bytes, field.offset};
    values.push_back(out.cast(field.type, out.load(access, in_memory(field.type), index)[0]));
  }
  return values;
}

void store_element(Builder& out, int array, std::span<const Field> fields, Id index,
                   std::span<const Id> values) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Access access{array, out.kernel().arrays[array].element_bytes, fields[i].offset};
    out.store(access, index, {out.cast(in_memory(fields[i].type), values[i])});
  }
}

void for_each_below(Builder& out, i64 count, const std::function<void(Id)>& body) {
  const Id zero = out.number(Scalar::i32, 0);
  if (count == 1) return body(zero);
  const Id end = out.number(Scalar::i32, count);
  out.loop(zero, end, out.number(Scalar::i32, 1), body);
}

void on_each_item(Builder& out, const std::function<void(Id)>& body) {
  out.phase(out.number(Scalar::i32, out.kernel().group_size), body);
}

}  // namespace sennit::derivatives
