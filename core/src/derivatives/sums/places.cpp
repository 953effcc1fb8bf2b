#include "derivatives/sums/places.hpp"

#include <algorithm>
#include <utility>

#include "ir/evaluate.hpp"

namespace sennit::derivatives {
namespace {

/// Products of two such numbers, and their sums, fit a `Wide`.
constexpr Wide largest_factor = Wide{1} << 56;

bool is_point(const Work& work, const Instruction& each) {
  return each.op == Op::parameter && work.rank > 1 && each.immediate < 3;
}

}  // namespace

PlaceFinder::PlaceFinder(const Work& work, const Nesting& nesting, const LaunchShape& shape)
    : work_(work), code_(work.code), nesting_(nesting), shape_(shape) {}

/// The value, if it is the same throughout the launch.
std::optional<Bits> PlaceFinder::fixed(Id id) {
  const Instruction& each = code_[id];
  if (each.op == Op::constant) return each.immediate;
  if (each.op == Op::extent) return shape_.count;
  if (each.op == Op::parameter && !is_point(work_, each)) return shape_.values[each.immediate];
  if (each.op == Op::size) {
    const auto buffer = std::ranges::find(code_.parameters, each.access.array, &Parameter::array);
    return buffer == code_.parameters.end() ? code_.array_of(each).count
                                            : shape_.values[buffer - code_.parameters.begin()];
  }
  if (!is_pure(each.op) || each.op == Op::any_in_lockstep) return std::nullopt;
  if (const auto known = fixed_.find(id); known != fixed_.end()) return known->second;
  std::array<Bits, 3> values{};
  for (std::size_t i = 0; i < each.operands.size(); ++i) {
    const auto value = fixed(each.operands[i]);
    if (!value) return fixed_[id] = std::nullopt;
    values.at(i) = *value;
  }
  return fixed_[id] =
             evaluate(each.op, code_[each.operands.back()].type, each.type, values[0], values[1], values[2]);
}

/// Whether the items of a phase share a loop's indices out, as in `loop(t, n, g.size(), ...)`. Such a loop
/// then counts in place of the phase.
bool PlaceFinder::is_shared_out(Id region) {
  const Instruction& each = code_[region];
  if (work_.rank != 0 || each.op != Op::loop || each.operands.empty()) return false;
  const Id first = code_[each.operands[0]].op == Op::cast && bytes_of(each.type) >= 4
                       ? code_[each.operands[0]].operands[0]
                       : each.operands[0];
  return code_[first].op == Op::phase && fixed(each.operands[2]) &&
         fixed(each.operands[2]) == fixed(code_[first].operands[0]);
}

/// Of a phase, or of a loop that counts from 0 in ones, as all those that an adjoint sums in do.
std::optional<Wide> PlaceFinder::count_of(Id region) {
  const Instruction& each = code_[region];
  const bool is_loop = each.op == Op::loop;
  if (is_loop && !is_shared_out(region) &&
      (each.operands.empty() || fixed(each.operands[0]) != Bits{0} || fixed(each.operands[2]) != Bits{1} ||
       has_exit(code_, each.body)))
    return std::nullopt;
  const auto end = fixed(each.operands[is_loop ? 1 : 0]);
  if (!end || integer_value(each.type, *end) > largest_factor) return std::nullopt;
  return integer_value(each.type, *end);
}

std::optional<PlaceFinder::Linear> PlaceFinder::linear(Id id) {
  if (const auto known = linear_.find(id); known != linear_.end()) return known->second;
  std::optional<Linear> found = is_integer(code_[id].type) ? find_linear(id) : std::nullopt;
  const auto is_huge = [](const auto& entry) { return magnitude(entry.second) > largest_factor; };
  if (found && (magnitude(found->constant) > largest_factor || std::ranges::any_of(found->slopes, is_huge)))
    found.reset();
  if (found) found->bits = std::min(found->bits, bits_of(code_[id].type));
  return linear_[id] = found;
}

std::optional<PlaceFinder::Linear> PlaceFinder::find_linear(Id id) {
  const Instruction& each = code_[id];
  if (const auto value = fixed(id)) {
    const Scalar type = bytes_of(each.type) < 4 ? each.type : signed_of_size(bytes_of(each.type));
    return Linear{integer_value(type, wrap(type, *value))};
  }
  const auto counter = [](Counter which) { return Linear{.slopes = {{which, 1}}}; };
  if (is_point(work_, each)) return counter(coordinate(static_cast<int>(each.immediate)));
  if (each.op == Op::group_id) return counter(coordinate(0));
  if (each.op == Op::phase) return counter(work_.rank == 0 ? index_of_phase : coordinate(0));
  if (each.op == Op::loop) return count_of(id) ? std::optional(counter(id)) : std::nullopt;
  if (each.op == Op::cast || each.op == Op::bound) return linear(each.operands[0]);

  using enum Op;
  if (!std::set{add, advance, sub, neg, mul, scale, shl}.contains(each.op)) return guess(each);
  auto a = linear(each.operands[0]);
  auto b = linear(each.operands.back());
  if (!a || !b) return std::nullopt;
  Linear sum{.bits = std::min(a->bits, b->bits)};
  const auto include = [&](const Linear& term, Wide factor) {
    sum.constant += term.constant * factor;
    for (const auto& [which, slope] : term.slopes) sum.slopes[which] += slope * factor;
    std::erase_if(sum.slopes, [](const auto& entry) { return entry.second == 0; });
  };
  if (each.op == shl) {
    if (!fixed(each.operands[1]) || b->constant < 0 || b->constant >= 32) return std::nullopt;
    include(*a, Wide{1} << b->constant);
  } else if (each.op == mul || each.op == scale) {
    if (!b->slopes.empty()) std::swap(a, b);
    if (!b->slopes.empty()) return std::nullopt;
    include(*a, b->constant);
  } else {
    if (each.op != neg) include(*a, 1);
    include(*b, each.op == sub || each.op == neg ? -1 : 1);
  }
  return sum;
}

/// What a value is away from the edges. Taking `i / n` for 0 and `i % n` for i keeps `i / n * n + i % n`.
std::optional<PlaceFinder::Linear> PlaceFinder::guess(const Instruction& each) {
  using enum Op;
  std::optional<Linear> usual;
  if (std::set{min, max, select, abs}.contains(each.op)) {
    const auto rises = [](const Linear& value) {
      return !value.slopes.empty() && value.slopes.begin()->second > 0;
    };
    for (const Id operand : each.operands) {
      const auto choice = fixed(operand) ? std::nullopt : linear(operand);
      if (choice && (!usual || (rises(*choice) && !rises(*usual)))) usual = choice;
    }
  } else if (std::set{div, shr, rem, bit_and}.contains(each.op) && fixed(each.operands[1])) {
    usual = linear(each.operands[0]);
    const auto divisor = linear(each.operands[1]);
    const Wide period = divisor ? divisor->constant + (each.op == bit_and ? 1 : 0) : 0;
    if (!usual || period <= 0) return std::nullopt;
    if (each.op == div || each.op == shr) usual = Linear{};
    usual->constant = floor_remainder(usual->constant + period / 2, period) - period / 2;
  }
  if (usual) usual->bits = 0;
  return usual;
}

std::optional<Places> PlaceFinder::places_of(Id access) {
  const Instruction& each = code_[access];
  const auto index = linear(each.operands[0]);
  if (!index || !nesting_.phase_of(access)) return std::nullopt;
  Places places{access, index->constant * each.access.stride + each.access.offset};
  for (int d = 0; d < std::max(work_.rank, 1); ++d)
    places.counts[coordinate(d)] = work_.rank > 1 ? shape_.values[d] : shape_.count;
  std::optional<Id> shared_out;
  for (const Id region : nesting_.around(access)) {
    const Op op = code_[region].op;
    places.is_conditional |= op == Op::branch;
    if (op == Op::branch || (op == Op::phase && work_.rank > 0)) continue;
    const auto count = count_of(region);
    if (count ? *count < 1 : op == Op::phase) return std::nullopt;
    if (op == Op::phase && shared_out) continue;
    if (count && is_shared_out(region)) {
      if (std::exchange(shared_out, region)) return std::nullopt;
      places.is_conditional = true;  // it may have exits
    }
    if (count) places.counts[op == Op::phase || shared_out == region ? index_of_phase : region] = *count;
    places.is_in_other_loop |= !count;
  }

  Wide reach = magnitude(index->constant);
  for (const auto& [named, slope] : index->slopes) {
    if (shared_out && named == index_of_phase) return std::nullopt;
    const Counter counter = shared_out && named == *shared_out ? index_of_phase : named;
    const Wide last = places.counts.at(counter) - 1;
    if (last > 0) places.strides[counter] = slope * each.access.stride;
    reach += magnitude(slope) * last;
  }
  if (reach > largest_factor) return std::nullopt;
  // An index that is in bounds, and has the low bits of a number that is near enough, is that number.
  const auto buffer = std::ranges::find(code_.parameters, each.access.array, &Parameter::array);
  places.is_exact = reach + shape_.values[buffer - code_.parameters.begin()] < Wide{1} << index->bits;
  return places;
}

std::vector<bool> find_shaping_parameters(const Work& work) {
  const Kernel& code = work.code;
  std::vector<bool> shapes(code.parameters.size());
  for (std::size_t i = 0; i < shapes.size(); ++i)
    shapes[i] = code.parameters[i].is_buffer() || (work.rank > 1 && i < 3);
  std::vector<bool> is_seen(code.code.size());
  const std::function<void(Id)> visit = [&](Id id) {
    const Instruction& each = code[id];
    if (is_seen[id]) return;
    is_seen[id] = true;
    if (each.op == Op::parameter) shapes[each.immediate] = true;
    if (is_pure(each.op) || each.op == Op::bound) std::ranges::for_each(each.operands, visit);
  };
  walk(code, code.body, [&](Id id) {
    const Instruction& each = code[id];
    if (each.op == Op::phase || each.op == Op::loop) std::ranges::for_each(each.operands, visit);
    if (is_write(each) || (each.op == Op::load && work.rank == 0)) visit(each.operands[0]);
  });
  if (!work.original) return shapes;
  const std::vector<bool> others = find_shaping_parameters(*work.original);
  for (std::size_t i = 0; i < others.size(); ++i) shapes[i] = shapes[i] || others[i];
  return shapes;
}

}  // namespace sennit::derivatives
