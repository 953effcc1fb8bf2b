#include "check/races.hpp"

namespace sennit::checking {

RaceDetector::RaceDetector(const ir::Kernel& kernel) : kernel_(kernel), record_of_(kernel.code.size()) {
  walk(kernel, kernel.body, [&](ir::Id id) {
    if (ir::is_access(kernel[id].op)) record_of_[id] = &record_for(kernel[id]);
  });
  // A buffer that is written overlaps no other argument, so only accesses to one array can meet.
  for (Record& record : records_) {
    if (kernel.arrays[record.array].role == ir::Role::per_item) continue;
    for (const Record& other : records_) {
      const Clash clash = other.array == record.array ? clash_of(record.touch, other.touch) : Clash::never;
      if (clash == Clash::always || (clash != Clash::never && kernel.arrays[record.array].is_buffer()))
        record.rivals.push_back(&other);
    }
  }
}

RaceDetector::Record& RaceDetector::record_for(const ir::Instruction& instruction) {
  const ir::Access& access = instruction.access;
  const Touch touch = Touch::of(instruction);
  const int cell_bytes = Shadow::cell_bytes_for({access.stride, access.offset, bytes_accessed(instruction)});
  for (Record& record : records_) {
    if (record.array == access.array && record.touch == touch && record.first.cell_bytes() == cell_bytes)
      return record;
  }
  records_.push_back({access.array, touch, Shadow(cell_bytes), Shadow(cell_bytes)});
  return records_.back();
}

/// Nothing says which items of a `for_each` kernel share a group.
bool RaceDetector::in_different_groups(const Witness& a, const Witness& b) const {
  return kernel_.is_for_each() ? a.index != b.index : a.group != b.group;
}

bool RaceDetector::are_unordered(const Witness& a, const Witness& b, bool is_buffer) const {
  if (in_different_groups(a, b)) return is_buffer;  // each group has its own shared arrays
  return a.time == b.time && a.index != b.index && (a.index - b.index) % kernel_.group_size != 0;
}

void RaceDetector::remember(Record& record, i64 offset, const Witness& witness, bool is_buffer) {
  Witness& first = record.first.at(offset);
  if (first.time == 0 || !are_unordered(first, witness, is_buffer)) {
    first = witness;
  } else if (first.group == witness.group) {
    record.second.at(offset) = witness;
  }
}

std::optional<Race> RaceDetector::note(ir::Id id, const ir::Batch& batch, ir::Mask active,
                                       const i64* offsets) {
  Record& record = *record_of_[id];
  if (record.rivals.empty()) return std::nullopt;
  const bool is_buffer = kernel_.arrays[record.array].is_buffer();
  const int bytes = bytes_accessed(kernel_[id]);
  std::optional<Race> race;
  ir::for_each_lane(active, [&](int lane) {
    const Witness witness = Witness::of(batch.phase + 1, id, batch.item(lane));
    for (const Record* rival : record.rivals) {
      const bool breaks_scope = clash_of(record.touch, rival->touch) == Clash::between_groups;
      const auto compare = [&](const Witness& earlier, i64 offset) {
        const bool clashes =
            breaks_scope ? in_different_groups(earlier, witness) : are_unordered(earlier, witness, is_buffer);
        if (clashes && !race) race = Race{breaks_scope, earlier, lane, offset};
      };
      rival->first.for_each_witness(offsets[lane], bytes, compare);
      rival->second.for_each_witness(offsets[lane], bytes, compare);
    }
    for (int done = 0; done < bytes; done += record.first.cell_bytes())
      remember(record, offsets[lane] + done, witness, is_buffer);
  });
  return race;
}

}  // namespace sennit::checking
