#include "passes/vectors/lanes.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "passes/indices/index_sum.hpp"

namespace sennit::passes {

using namespace ir;

namespace {

constexpr Lanes any_lanes{Lanes::varying};

Lanes linear_by(Wide stride, bool aligned = false) {
  constexpr Wide longest = 1 << 16;  // so that a whole vector spans less than the room above a small count
  if (stride == 0) return {};
  if (stride < -longest || longest < stride) return any_lanes;
  return {Lanes::linear, static_cast<i64>(stride), aligned};
}

/// What a function of the phase's index is for one item.
std::optional<Bits> value_for(const Kernel& kernel, Id id, Id phase, Bits item, int& budget) {
  const Instruction& each = kernel[id];
  if (id == phase || each.op == Op::constant) return id == phase ? item : each.immediate;
  if (!is_pure(each.op) || each.op == Op::any_in_lockstep || is_float(each.type) || budget-- <= 0)
    return std::nullopt;
  std::array<Bits, 3> given{};
  for (std::size_t i = 0; i < each.operands.size(); ++i) {
    const auto value = value_for(kernel, each.operands[i], phase, item, budget);
    if (!value) return std::nullopt;
    given.at(i) = *value;
  }
  return evaluate(each.op, kernel[each.operands.back()].type, each.type, given[0], given[1], given[2]);
}

}  // namespace

PhaseLanes::PhaseLanes(const Kernel& kernel, const std::vector<Range>& ranges, Id phase, int width)
    : kernel_(kernel),
      ranges_(ranges),
      phase_(phase),
      width_(width),
      of_(kernel.code.size()),
      diverges_(kernel.code.size()),
      is_assigned_(kernel.code.size()),
      has_own_count_(kernel.code.size()),
      depth_(kernel.code.size()) {
  if (width == 1) return;
  of_[phase] = linear_by(1, true);
  // Variables only ever become varying, and loops divergent, so this ends.
  do {
    changed_ = false;
    classify(kernel[phase].body, 0, std::nullopt);
  } while (changed_);
}

bool PhaseLanes::needs_alignment() const {
  bool found = false;
  walk(kernel_, kernel_[phase_].body, [&](Id id) {
    const Op op = kernel_[id].op;
    const bool divides = op == Op::div || op == Op::rem || op == Op::shr || op == Op::bit_and;
    found = found || (divides && of_[id].kind != Lanes::varying && !has_only(kernel_[id], Lanes::uniform));
  });
  return found;
}

std::optional<i64> PhaseLanes::step_of(const Instruction& access) const {
  const Id index = access.operands[0];
  const Array& array = kernel_.array_of(access);
  if (array.role == Role::per_item)
    return is_uniform(index) ? std::optional(bytes_of(access.type)) : std::nullopt;
  if (of_[index].kind == Lanes::varying) return std::nullopt;
  // A lane that is turned off may have wrapped around. None has, if another lies within a small array.
  const Scalar type = kernel_[index].type;
  const bool cannot_wrap = is_uniform(index) || bytes_of(type) == 8 || is_steady(index) ||
                           (type == Scalar::i32 && array.count <= max_small_count);
  return cannot_wrap ? std::optional(of_[index].stride * access.access.stride) : std::nullopt;
}

std::optional<std::vector<int>> PhaseLanes::permutation_of(const Instruction& access) const {
  const auto count = integer_of(kernel_, kernel_[phase_].operands[0]);
  const Id index = access.operands[0];
  if (!count || *count % width_ != 0 || *count > 4096 || of_[index].kind != Lanes::varying)
    return std::nullopt;
  if (kernel_.array_of(access).role == Role::per_item || access.access.stride != bytes_of(access.type))
    return std::nullopt;
  std::vector<int> distances(width_);
  Wide first = 0;
  for (int item = 0; item < *count; ++item) {
    int budget = 32;
    const auto value = value_for(kernel_, index, phase_, item, budget);
    if (!value) return std::nullopt;
    if (item % width_ == 0) first = integer_value(kernel_[index].type, *value);
    const Wide distance = integer_value(kernel_[index].type, *value) - first;
    if (item < width_) distances[item] = static_cast<int>(std::clamp<Wide>(distance, -width_, width_));
    if (distances[item % width_] != distance) return std::nullopt;
  }
  const auto [lowest, highest] = std::ranges::minmax(distances);
  return highest - lowest == width_ - 1 ? std::optional(distances) : std::nullopt;
}

std::optional<std::pair<Id, int>> PhaseLanes::quotient_in(const Instruction& access) const {
  const Array& array = kernel_.array_of(access);
  if (array.role == Role::per_item || access.access.width > 1 ||
      access.access.stride != bytes_of(access.type) || !has_small_indices(array, access.access))
    return std::nullopt;
  int budget = 32;
  std::map<Id, u32> terms = IndexSum(kernel_, ranges_, access.operands[0], budget).terms;
  std::erase_if(terms, [&](const auto& term) { return is_uniform(term.first); });
  if (terms.size() != 1 || terms.begin()->second != 1) return std::nullopt;
  const Id id = terms.begin()->first;
  const Instruction& quotient = kernel_[id];
  if (quotient.op != Op::div && quotient.op != Op::shr) return std::nullopt;
  const Id dividend = quotient.operands[0];
  const Wide by = integer_of(kernel_, quotient.operands[1]).value_or(0);
  const Wide divisor = quotient.op == Op::div ? by : by == 1 || by == 2 ? 2 * by : 0;
  const bool counts_up = of_[dividend].kind == Lanes::linear && of_[dividend].stride == 1 &&
                         lasting_range(dividend).low >= 0 && is_steady(dividend);
  if (!counts_up || (divisor != 2 && divisor != 4) || divisor >= width_) return std::nullopt;
  return std::pair(id, static_cast<int>(divisor));
}

bool PhaseLanes::has_only(const Instruction& instruction, Lanes::Kind most) const {
  return std::ranges::all_of(instruction.operands, [&](Id id) { return of_[id].kind <= most; });
}

bool PhaseLanes::is_multiple_of_width(Id id, int depth) const {
  const Instruction& value = kernel_[id];
  if (const auto known = integer_of(kernel_, id)) return *known % width_ == 0;
  if (depth > 4 || !is_integer(value.type)) return false;
  const auto operand = [&](int i) { return is_multiple_of_width(value.operands[i], depth + 1); };
  if (value.op == Op::mul) return operand(0) || operand(1);
  if (value.op == Op::add || value.op == Op::sub) return operand(0) && operand(1);
  return value.op == Op::cast && is_integer(kernel_[value.operands[0]].type) && operand(0);
}

/// The range that a value still has after `predicate`, which lets idle lanes count on past a loop's end. What
/// is uniform before that pass must be so after it.
Range PhaseLanes::lasting_range(Id id) const {
  const Scalar type = kernel_[id].type;
  return has_own_count_[id] ? Range{lowest(type), highest(type)} : ranges_[id];
}

/// Whether a linear value is known not to wrap around from one lane to the next.
bool PhaseLanes::is_steady(Id id) const {
  const Scalar type = kernel_[id].type;
  const Range range = lasting_range(id);
  return range.high - range.low + std::abs(of_[id].stride) <= highest(type) - lowest(type);
}

/// Quotients and remainders by a multiple of the width do not change within an aligned vector.
Lanes PhaseLanes::divided(const Lanes& dividend, Wide divisor, bool remainder) const {
  if (!dividend.aligned || divisor <= 0 || divisor % width_ != 0) return any_lanes;
  return remainder ? dividend : Lanes{};
}

/// An integer operation on values that are uniform or linear.
Lanes PhaseLanes::linear_result(Id id) const {
  const Instruction& instruction = kernel_[id];
  const Id left = instruction.operands.front();
  const Id right = instruction.operands.back();
  const Lanes& a = of_[left];
  const Lanes& b = of_[right];
  const auto known = integer_of(kernel_, right);
  const bool stays_natural = lasting_range(id).exact && ranges_[id].low >= 0;
  switch (instruction.op) {
    case Op::add:
    case Op::advance:
      return linear_by(a.stride + b.stride,
                       stays_natural && ((a.aligned && b.stride == 0 && is_multiple_of_width(right)) ||
                                         (b.aligned && a.stride == 0 && is_multiple_of_width(left))));
    case Op::sub: return linear_by(a.stride - b.stride);
    case Op::neg:
    case Op::bit_not: return linear_by(-a.stride);
    case Op::mul:
      if (const auto factor = known ? known : integer_of(kernel_, left))
        return linear_by(*factor * (a.stride + b.stride));
      return any_lanes;
    case Op::shl:
      return known && *known >= 0 && *known < 32 ? linear_by(Wide{a.stride} << *known) : any_lanes;
    case Op::div:
    case Op::rem: return divided(a, known.value_or(0), instruction.op == Op::rem);
    case Op::shr: return divided(a, known && *known >= 0 && *known < 64 ? Wide{1} << *known : 0, false);
    case Op::bit_and:
      return known && std::has_single_bit(static_cast<u64>(*known + 1)) ? divided(a, *known + 1, true)
                                                                        : any_lanes;
    case Op::select: return of_[instruction.operands[1]].stride == b.stride ? linear_by(b.stride) : any_lanes;
    case Op::cast: {
      const bool widens = bytes_of(instruction.type) > bytes_of(kernel_[left].type);
      return !widens || is_steady(left) ? linear_by(a.stride, a.aligned && stays_natural) : any_lanes;
    }
    default: return any_lanes;
  }
}

/// Clamping and wrapping an index change it at an edge alone.
i64 PhaseLanes::usual_stride(const Instruction& instruction) const {
  const auto stride = [&](std::size_t i) { return of_[instruction.operands[i]].stride; };
  const auto beside_uniform = [&](std::size_t a, std::size_t b) {
    return is_uniform(instruction.operands[b])   ? stride(a)
           : is_uniform(instruction.operands[a]) ? stride(b)
                                                 : 0;
  };
  switch (instruction.op) {
    case Op::cast:
    case Op::abs: return stride(0);
    case Op::add:
    case Op::advance:
    case Op::min:
    case Op::max: return beside_uniform(0, 1);
    case Op::select: return stride(1) == 1 || stride(2) == 1 ? 1 : 0;
    case Op::sub:  // a remainder may have become the difference from a multiple
      return is_uniform(instruction.operands[1]) ||
                     (kernel_[instruction.operands[1]].op == Op::mul && stride(1) == 0)
                 ? stride(0)
                 : 0;
    case Op::rem:
    case Op::bit_xor:
    case Op::bit_and: {
      const bool is_short = ranges_[instruction.operands[1]].high < 2 * width_;
      return is_uniform(instruction.operands[1]) && !is_short ? stride(0) : 0;
    }
    default: return 0;
  }
}

Lanes PhaseLanes::pure_result(Id id) const {
  const Instruction& instruction = kernel_[id];
  if (has_only(instruction, Lanes::uniform) || instruction.op == Op::any_in_lockstep) return {};
  if (!is_integer(instruction.type) || bytes_of(instruction.type) < 4) return any_lanes;
  const Lanes result = has_only(instruction, Lanes::linear) ? linear_result(id) : any_lanes;
  return result.kind == Lanes::varying ? Lanes{Lanes::varying, usual_stride(instruction)} : result;
}

void PhaseLanes::assign(Id variable, Lanes value) {
  value = value.kind == Lanes::varying ? any_lanes : linear_by(value.stride);
  if (is_assigned_[variable] && value != of_[variable]) {
    value = any_lanes;
    changed_ = changed_ || of_[variable] != any_lanes;
  }
  is_assigned_[variable] = true;
  of_[variable] = value;
}

void PhaseLanes::mark_divergent(Id region) {
  changed_ = changed_ || !diverges_[region];
  diverges_[region] = true;
}

void PhaseLanes::classify(const Block& block, int depth, std::optional<Id> loop) {
  for (const Id id : block) {
    const Instruction& instruction = kernel_[id];
    const auto operand = [&](int i) { return instruction.operands[i]; };
    depth_[id] = depth;
    if (is_pure(instruction.op) || instruction.op == Op::loop)
      has_own_count_[id] =
          std::ranges::any_of(instruction.operands, [&](Id from) { return has_own_count_[from]; });
    switch (instruction.op) {
      case Op::variable: assign(id, of_[operand(0)]); break;
      case Op::set: assign(operand(0), depth > depth_[operand(0)] ? any_lanes : of_[operand(1)]); break;
      case Op::get:
      case Op::extract: of_[id] = of_[operand(0)]; break;
      case Op::load: of_[id] = step_of(instruction) == 0 ? Lanes{} : any_lanes; break;
      case Op::prefetch:
      case Op::store:
      case Op::atomic: of_[id] = any_lanes; break;
      case Op::loop:
        if (!has_only(instruction, Lanes::uniform)) mark_divergent(id);
        if (!instruction.operands.empty()) {
          const Lanes& begin = of_[operand(0)];
          of_[id] =
              is_uniform(operand(2)) && begin.kind != Lanes::varying ? linear_by(begin.stride) : any_lanes;
          if (!is_uniform(id)) has_own_count_[id] = true;
        }
        classify(instruction.body, depth + diverges_[id], id);
        break;
      case Op::branch:
        diverges_[id] = !is_uniform(operand(0));
        classify(instruction.body, depth + diverges_[id], loop);
        classify(instruction.otherwise, depth + diverges_[id], loop);
        break;
      case Op::exit:
        if (loop && depth > depth_[*loop]) mark_divergent(*loop);
        break;
      default: of_[id] = pure_result(id);
    }
  }
}

}  // namespace sennit::passes
