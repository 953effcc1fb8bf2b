// Loops and phases, in forms that a driver can unroll.

#include <algorithm>

#include "vulkan/spirv/writer.hpp"

namespace sennit::backend::spirv {
namespace {

using ir::Id;
using ir::Op;

/// For each value up to a region's own statements: 0 if it can be worked out before the region, 1 if it also
/// changes by the same amount in every round, in wrapping arithmetic, and else more.
std::vector<int> find_degrees(const ir::Kernel& kernel, Id region) {
  constexpr int other = 2;
  std::vector<int> degrees(kernel.code.size(), other);
  std::fill_n(degrees.begin(), region, 0);
  degrees[region] = 1;
  for (const Id id : kernel[region].body) {
    const ir::Instruction& each = kernel[id];
    if (ir::is_leaf(each.op)) degrees[id] = 0;
    if (!ir::is_pure(each.op) || !is_integer(each.type)) continue;
    const Id first = each.operands.front();
    const int a = degrees[first];
    const int b = degrees[each.operands.back()];
    if (each.op == Op::add || each.op == Op::advance || each.op == Op::sub) degrees[id] = std::max(a, b);
    if (each.op == Op::mul || each.op == Op::scale) degrees[id] = std::min(a + b, other);
    const bool narrows =
        is_integer(kernel[first].type) && bytes_of(each.type) <= bytes_of(kernel[first].type);
    if (each.op == Op::cast && (a == 0 || first == region || narrows)) degrees[id] = a;
  }
  return degrees;
}

}  // namespace

/// Works out, ahead of a region, what one of its values is in the round with this index.
Name Writer::value_in_round(Id value, Id region, const Name& index) {
  names_[region] = index;
  std::set<Id> written;
  const std::function<void(Id)> write = [&](Id id) {
    if (id <= region || !written.insert(id).second) return;
    for (const Id operand : kernel_[id].operands) write(operand);
    write_statement(id);
  };
  write(value);
  return names_[value];
}

/// A driver would work out each address afresh in every round. These pointers are for accesses that happen in
/// every round, whose indices are thus valid, and so differ by less than can wrap.
std::vector<Writer::Pointer> Writer::start_pointers(Id region, const Name& first, const Name& second) {
  constexpr std::size_t most = 4;  // each takes registers
  const std::vector<int> degrees = find_degrees(kernel_, region);
  std::vector<Pointer> started;
  for (const Id id : kernel_[region].body) {
    const ir::Instruction& access = kernel_[id];
    if (access.op != Op::load && access.op != Op::store) continue;
    Id index = access.operands[0];
    while (kernel_[index].op == Op::advance && integer_of(kernel_, kernel_[index].operands[1]))
      index = kernel_[index].operands[0];
    const Scalar type = kernel_[index].type;
    const PointerKey key{access.access.array, access.access.stride, index};
    if (!kernel_.array_of(access).is_buffer() || degrees[index] != 1 || pointers_.contains(key) ||
        (type != Scalar::i32 && bytes_of(type) < 8) || started.size() == most)
      continue;
    const auto bytes_for = [&](const Name& elements) {
      return operation(
          Op::mul, Scalar::u64,
          {convert(elements, type, Scalar::i64), out_.constant(Scalar::u64, access.access.stride)});
    };
    const Name start = value_in_round(index, region, first);
    const Name step = operation(Op::sub, type, {value_in_round(index, region, second), start});
    const Place& place = pointers_[key] = {out_.variable("Function", out_.type(Scalar::u64))};
    const Name buffer = words_.at(word_of(LaunchWord::Kind::address, access.access.array));
    store(place, operation(Op::add, Scalar::u64, {buffer, bytes_for(start)}));
    started.push_back({key, bytes_for(step)});
  }
  return started;
}

/// Runs a region's body for each index from `begin` to below `end`.
void Writer::count(Id region, const Bounds& bounds, std::string_view control) {
  const Scalar type = kernel_[region].type;
  const Scalar distance = unsigned_like(type);  // without a sign, the distance to the end always fits
  const auto start = [&](const Name& value) {
    Place place{out_.variable("Function", out_.type(type))};
    store(place, value);
    return place;
  };
  const auto advance = [&](const Place& place, Scalar held, const Name& step) {
    store(place, operation(Op::add, held, {load(place, out_.type(held)), step}));
  };
  const Name one = out_.constant(type, 1);
  const Place index = start(bounds.begin);
  Place counter = index;
  Name end = bounds.end;
  // A driver unrolls only a loop with one exit, so one whose last step could wrap counts its rounds.
  const bool counts_rounds = bounds.can_wrap && bounds.has_constant_step;
  if (counts_rounds) {
    const Name zero = out_.constant(type, 0);
    const Name reach = operation(Op::sub, type, {operation(Op::sub, type, {end, bounds.begin}), one});
    end = compute("OpSelect", type, operation(Op::lt, type, {bounds.begin, end}),
                  operation(Op::add, type, {operation(Op::div, distance, {reach, bounds.step}), one}), zero);
    counter = start(zero);
  }
  const std::vector<Pointer> pointers =
      control == "Unroll"
          ? std::vector<Pointer>()
          : start_pointers(region, bounds.begin, operation(Op::add, type, {bounds.begin, bounds.step}));
  const auto round = [&] {
    out_.leave_unless(
        operation(Op::lt, counts_rounds ? distance : type, {load(counter, out_.type(type)), end}));
    const Name now = names_[region] = load(index, out_.type(type));
    write_block(kernel_[region].body);
    if (bounds.can_wrap && !counts_rounds)
      out_.leave_unless(operation(Op::lt, distance, {bounds.step, operation(Op::sub, type, {end, now})}));
  };
  out_.loop(control, round, [&] {
    advance(index, type, bounds.step);
    if (counts_rounds) advance(counter, type, one);
    for (const Pointer& pointer : pointers) advance(pointers_.at(pointer.key), Scalar::u64, pointer.step);
  });
  for (const Pointer& pointer : pointers) pointers_.erase(pointer.key);
}

bool Writer::may_wrap(const ir::Instruction& loop) const {
  return ranges_[loop.operands[1]].high - 1 + ranges_[loop.operands[2]].high > ir::highest(loop.type);
}

void Writer::write_loop(Id id) {
  const ir::Instruction& loop = kernel_[id];
  if (loop.operands.empty()) return out_.loop("None", [&] { write_block(loop.body); });
  std::string control = span_to_unroll(kernel_, id) ? "Unroll" : "None";
  if (loop.immediate == 1) control = "DontUnroll";
  if (loop.immediate > 1) {
    // NVIDIA's driver heeds no count.
    const auto rounds = short_rounds_of(kernel_, id);
    control = rounds && static_cast<u64>(*rounds) <= loop.immediate
                  ? "Unroll"
                  : fmt::format("PartialCount {}", loop.immediate);
  }
  const bool has_constant_step = integer_of(kernel_, loop.operands[2]).value_or(0) > 0;
  count(id, {operand(loop, 0), operand(loop, 1), operand(loop, 2), has_constant_step, may_wrap(loop)},
        control);
}

/// How many of a phase's first statements lead up to loads that need not wait for the stores of earlier
/// turns.
std::size_t Writer::early_statements(const ir::Instruction& phase) const {
  const auto writes = [&](const auto& test) {
    return any_of(kernel_, phase.body, [&](const ir::Instruction& each) {
      return (each.op == Op::store || each.op == Op::atomic) && kernel_.array_of(each).is_buffer() &&
             test(each);
    });
  };
  if (!writes([](const ir::Instruction&) { return true; })) return 0;
  std::size_t early = 0;
  for (std::size_t i = 0; i < phase.body.size(); ++i) {
    const ir::Instruction& next = kernel_[phase.body[i]];
    if (ir::is_leaf(next.op) || ir::is_pure(next.op) || next.op == Op::extract) continue;
    if (next.op != Op::load || !kernel_.array_of(next).is_buffer()) break;
    // Only `for_each` and grid kernels have tiles, and no index of theirs reads what another writes.
    if (kernel_.tile == 1 &&
        writes([&](const ir::Instruction& write) { return write.access.array == next.access.array; }))
      break;
    early = i + 1;
  }
  return early;
}

void Writer::start_turn(Id phase, const Name& first) {
  turn_ = {phase, first};
  names_[phase] = operation(Op::add, Scalar::u32, {item_, first});
}

/// A driver does not know an item's range. Spelled like this, the index's quotients differ by constants from
/// turn to turn, so that the turns can share their loads.
std::optional<Name> Writer::divided_by_turns(const ir::Instruction& each) {
  if ((each.op != Op::div && each.op != Op::rem) || each.type != Scalar::u32 || !turn_) return std::nullopt;
  const ir::Instruction& dividend = kernel_[each.operands[0]];
  const ir::Wide divisor = integer_of(kernel_, each.operands[1]).value_or(0);
  if (dividend.op != Op::cast || dividend.operands[0] != turn_->first || divisor == 0 ||
      kernel_.group_size % divisor != 0)
    return std::nullopt;
  const auto divided = [&](Op op, const Name& value) {
    return operation(op, Scalar::u32, {value, operand(each, 1)});
  };
  if (each.op == Op::rem) return divisor == kernel_.group_size ? item_ : divided(Op::rem, item_);
  const Name turns = divided(Op::div, turn_->second);
  return divisor == kernel_.group_size ? turns
                                       : operation(Op::add, Scalar::u32, {divided(Op::div, item_), turns});
}

/// A driver cannot tell that two addresses are of different buffers, so it would keep each turn's loads
/// behind the stores of the last, with too few in flight to keep memory busy.
void Writer::write_loads_first(Id id, int turns, std::size_t early) {
  const std::span<const Id> body = kernel_[id].body;
  std::vector<std::pair<std::vector<Name>, std::map<Id, std::vector<Name>>>> begun;
  for (int turn = 0; turn < turns; ++turn) {
    start_turn(id, out_.word(turn * kernel_.group_size));
    write_block(body.first(early));
    begun.emplace_back(names_, lanes_);
  }
  turn_.reset();
  for (auto& [names, lanes] : begun) {
    names_ = std::move(names);
    lanes_ = std::move(lanes);
    write_block(body.subspan(early));
  }
}

void Writer::write_phase(Id id) {
  constexpr int most_unrolled = 16;
  constexpr int most_in_flight = 8;
  const ir::Instruction& phase = kernel_[id];
  const ir::Range& range = ranges_[phase.operands[0]];
  const Name total = operand(phase, 0);
  const int size = kernel_.group_size;
  const auto run = [&](const Name& index, bool is_guarded) {
    names_[id] = index;
    if (!is_guarded) return write_block(phase.body);
    out_.branch(operation(Op::lt, Scalar::i32, {index, total}), [&] { write_block(phase.body); });
  };
  const auto any_count = [&](std::string_view control) {
    const bool can_wrap = range.high + size > ir::highest(Scalar::i32);
    count(id, {item_, total, out_.word(size), /*has_constant_step=*/true, can_wrap}, control);
  };
  // Each item takes the same number of turns, which a compiler can unroll.
  const auto highest_count = [&] {
    if (const std::size_t early = early_statements(phase);
        early > 0 && range.high % size == 0 && range.high <= most_in_flight * size)
      return write_loads_first(id, static_cast<int>(range.high / size), early);
    const Name type = out_.type(Scalar::u32);
    const Place first{out_.variable("Function", type)};
    store(first, out_.word(0));
    out_.loop(
        "Unroll",
        [&] {
          out_.leave_unless(operation(Op::lt, Scalar::u32, {load(first, type), out_.word(range.high)}));
          start_turn(id, load(first, type));
          run(Name(names_[id]), range.high % size != 0);
          turn_.reset();
        },
        [&] {
          store(first, operation(Op::add, Scalar::u32, {load(first, type), out_.word(size)}));
        });
  };
  if (range.high <= size) return run(item_, range.low < size);
  if (range.high > most_unrolled * size) return any_count("None");
  if (range.low == range.high) return highest_count();
  // A count that is capped is usually at its cap: all tiles but the last are full.
  out_.branch(operation(Op::eq, Scalar::i32, {total, out_.word(range.high)}), highest_count,
              [&] { any_count("DontUnroll"); });
}

}  // namespace sennit::backend::spirv
