#include "check/profiler.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace sennit::checking {
namespace {

using ir::Id;
using ir::Op;

constexpr int banks = 32;
constexpr int bank_bytes = 4;

/// The numbers, each once, of the blocks that accesses of `bytes` at the sorted `addresses` reach into.
std::vector<i64> blocks_of(std::span<const i64> addresses, int bytes, i64 block_bytes) {
  std::vector<i64> blocks;
  for (const i64 address : addresses) {
    for (i64 block = address / block_bytes; block * block_bytes < address + bytes; ++block) {
      if (blocks.empty() || block > blocks.back()) blocks.push_back(block);
    }
  }
  return blocks;
}

/// Sorted.
std::vector<i64> addresses_of(ir::Mask lanes, const i64* offsets, i64 start) {
  std::vector<i64> addresses;
  addresses.reserve(ir::max_lanes);
  ir::for_each_lane(lanes, [&](int lane) { addresses.push_back(start + offsets[lane]); });
  std::sort(addresses.begin(), addresses.end());
  return addresses;
}

/// A request is served in parts of as many lanes as fill the banks. A bank gives one word a pass, to all that
/// want it.
i64 bank_conflicts(ir::Mask active, const i64* offsets, int bytes) {
  const int lanes_in_part = banks * bank_bytes / std::max(bytes, bank_bytes);
  i64 conflicts = 0;
  for (ir::Mask part = (ir::Mask{1} << lanes_in_part) - 1; part != 0; part <<= lanes_in_part) {
    std::array<int, banks> words{};
    for (const i64 word : blocks_of(addresses_of(active & part, offsets, 0), bytes, bank_bytes))
      ++words[word % banks];
    conflicts += std::max(*std::max_element(words.begin(), words.end()) - 1, 0);
  }
  return conflicts;
}

int float_operations(const ir::Instruction& pure) {
  const bool only_moves = pure.op == Op::cast || pure.op == Op::bit_cast || pure.op == Op::select;
  return !ir::is_float(pure.type) || only_moves ? 0 : pure.op == Op::fma ? 2 : 1;
}

/// Arithmetic records no line. It is put on the line of its first user, and an assignment to a variable on
/// the last line before it.
std::vector<Where> lines_of(const ir::Kernel& kernel) {
  std::vector<Where> lines(kernel.code.size());
  std::vector<Id> order;
  Where last = kernel.where;
  walk(kernel, kernel.body, [&](Id id) {
    if (kernel[id].where.line != 0) last = kernel[id].where;
    lines[id] = last;
    order.push_back(id);
  });
  for (auto user = order.rbegin(); user != order.rend(); ++user) {
    for (const Id operand : kernel[*user].operands) {
      if (ir::is_pure(kernel[operand].op)) lines[operand] = lines[*user];
    }
  }
  return lines;
}

void add(ProfileCounters& sum, const ProfileCounters& more) {
  for (const auto counter :
       {&ProfileCounters::operations, &ProfileCounters::float_operations, &ProfileCounters::lanes,
        &ProfileCounters::active_lanes, &ProfileCounters::branches, &ProfileCounters::divergent_branches,
        &ProfileCounters::global_requests, &ProfileCounters::sectors, &ProfileCounters::bytes_used,
        &ProfileCounters::shared_requests, &ProfileCounters::bank_conflicts, &ProfileCounters::atomics,
        &ProfileCounters::atomic_collisions}) {
    sum.*counter += more.*counter;
  }
  sum.busiest_element = std::max(sum.busiest_element, more.busiest_element);
}

ProfileCounters& counters_of(std::vector<LineProfile>& lines, Where where) {
  const auto key = [](Where place) { return std::tuple(std::string_view(place.file), place.line); };
  auto line = std::partition_point(lines.begin(), lines.end(),
                                   [&](const LineProfile& other) { return key(other.where) < key(where); });
  if (line == lines.end() || key(line->where) != key(where)) line = lines.insert(line, {where});
  return line->counters;
}

}  // namespace

Profiler::Profiler(const ir::Kernel& kernel, int lanes)
    : kernel_(kernel),
      lanes_(lanes),
      in_phase_(kernel.code.size()),
      counters_(kernel.code.size()),
      updates_(kernel.arrays.size()) {
  walk(kernel, kernel.body, [&](Id id) {
    if (kernel[id].op == Op::phase) walk(kernel, kernel[id].body, [&](Id inner) { in_phase_[inner] = true; });
  });
}

void Profiler::begin_group() {
  for (std::size_t i = 0; i < updates_.size(); ++i) {
    if (!kernel_.arrays[i].is_buffer()) updates_[i].clear();
  }
}

void Profiler::execute(Id id, ir::Mask active) {
  const ir::Instruction& instruction = kernel_[id];
  ProfileCounters& counters = counters_[id];
  const int items = in_phase_[id] ? std::popcount(active) : 1;
  if (ir::is_pure(instruction.op)) {
    counters.operations += items;
    counters.float_operations += items * float_operations(instruction);
  }
  if (in_phase_[id] && (ir::is_pure(instruction.op) || ir::is_access(instruction.op))) {
    counters.lanes += lanes_;
    counters.active_lanes += items;
  }
}

void Profiler::branch(Id id, ir::Mask active, ir::Mask taken) {
  if (!in_phase_[id]) return;
  ++counters_[id].branches;
  counters_[id].divergent_branches += taken != 0 && taken != active;
}

void Profiler::access(Id id, ir::Mask active, const i64* offsets, i64 start) {
  const ir::Instruction& instruction = kernel_[id];
  const ir::Array& array = kernel_.array_of(instruction);
  if (array.role == ir::Role::per_item) return;
  const int bytes = bytes_accessed(instruction);
  const std::vector<i64> addresses = addresses_of(active, offsets, start);
  // Between phases, every subgroup loads for itself.
  const bool by_all = !in_phase_[id] && instruction.op == Op::load;
  const i64 requests = by_all ? (kernel_.group_size + lanes_ - 1) / lanes_ : 1;
  ProfileCounters& counters = counters_[id];
  if (array.is_buffer()) {
    counters.global_requests += requests;
    counters.sectors += requests * std::ssize(blocks_of(addresses, bytes, ProfileCounters::sector_bytes));
    counters.bytes_used += requests * std::ssize(blocks_of(addresses, bytes, 1));
  } else {
    counters.shared_requests += requests;
    counters.bank_conflicts += bank_conflicts(active, offsets, std::min(bytes, 16));
  }
  if (instruction.op == Op::atomic && instruction.atomic != ir::Atomic::load) count_updates(id, addresses);
}

void Profiler::count_updates(Id id, std::span<const i64> addresses) {
  ProfileCounters& counters = counters_[id];
  counters.atomics += std::ssize(addresses);
  counters.atomic_collisions += std::ssize(addresses) - std::ssize(blocks_of(addresses, 1, 1));
  for (const i64 address : addresses)
    counters.busiest_element =
        std::max(counters.busiest_element, ++updates_[kernel_[id].access.array][address]);
}

void Profiler::add_to(KernelProfile& profile) const {
  ++profile.launches;
  const std::vector<Where> lines = lines_of(kernel_);
  walk(kernel_, kernel_.body, [&](Id id) {
    const ProfileCounters& counters = counters_[id];
    if (counters.operations + counters.lanes + counters.branches + counters.global_requests +
            counters.shared_requests ==
        0)
      return;
    add(counters_of(profile.lines, lines[id]), counters);
    add(profile.total, counters);
  });
}

}  // namespace sennit::checking
