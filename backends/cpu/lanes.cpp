#include "cpu/lanes.hpp"

#include <algorithm>
#include <optional>

namespace sennit::backend {
namespace {

using ir::Block, ir::Id, ir::Instruction, ir::Op, ir::Range, ir::Role, ir::Scalar, ir::Wide;
using ir::bytes_of, ir::highest, ir::integer_value, ir::is_access, ir::is_comparison, ir::is_integer,
    ir::is_pure, ir::lowest;

constexpr Lanes varying{Lanes::varying};

Lanes linear(Wide stride, bool aligned = false) {
  constexpr Wide longest = 1 << 24;  // so that a whole vector spans less than any type
  if (stride == 0) return {};
  return -longest < stride && stride < longest ? Lanes{Lanes::linear, static_cast<i64>(stride), aligned}
                                               : varying;
}

/// Classifies the values of a phase for a given number of lanes.
class Analysis {
public:
  Analysis(const ir::Kernel& kernel, const std::vector<Range>& ranges, Id phase, int width)
      : kernel_(kernel), ranges_(ranges), plan_{.width = width}, depth_of_(kernel.code.size()) {
    plan_.of.resize(kernel.code.size());
    plan_.of[phase] = linear(1, true);
    // Variables and loops start uniform and only ever become varying, so this ends.
    do {
      changed_ = false;
      classify(kernel[phase].body, 0, std::nullopt);
    } while (changed_);
    keep_ordered_only_for_branches(kernel[phase].body);
    plan_.lane_bytes = widest_vector(kernel[phase].body, count_uses(kernel));
  }

  LanePlan take() { return std::move(plan_); }

private:
  const Lanes& of(Id id) const { return plan_.of[id]; }

  bool all_at_most(const Instruction& instruction, Lanes::Kind kind) const {
    return std::all_of(instruction.operands.begin(), instruction.operands.end(),
                       [&](Id id) { return of(id).kind <= kind; });
  }

  std::optional<Wide> constant_of(Id id) const {
    if (kernel_[id].op != Op::constant) return std::nullopt;
    return integer_value(kernel_[id].type, kernel_[id].immediate);
  }

  bool is_multiple_of_width(Id id, int depth = 0) const {
    const Instruction& value = kernel_[id];
    if (const auto known = constant_of(id)) return *known % plan_.width == 0;
    if (depth > 4 || !is_integer(value.type)) return false;
    const auto operand = [&](int i) { return is_multiple_of_width(value.operands[i], depth + 1); };
    if (value.op == Op::mul) return operand(0) || operand(1);
    if (value.op == Op::add || value.op == Op::sub) return operand(0) && operand(1);
    return value.op == Op::cast && is_integer(kernel_[value.operands[0]].type) && operand(0);
  }

  /// Quotients and remainders by a multiple of the width do not change within an aligned vector.
  Lanes divided(const Lanes& dividend, Wide divisor, bool remainder) const {
    if (!dividend.aligned || divisor <= 0 || divisor % plan_.width != 0) return varying;
    return remainder ? dividend : Lanes{};
  }

  /// An integer operation on values that are uniform or linear.
  Lanes linear_result(Id id) const {
    const Instruction& instruction = kernel_[id];
    const Id left = instruction.operands.front();
    const Id right = instruction.operands.back();
    const Lanes& a = of(left);
    const Lanes& b = of(right);
    const auto known = constant_of(right);
    const bool stays_natural = ranges_[id].exact && ranges_[id].low >= 0;
    switch (instruction.op) {
      case Op::add:
        return linear(a.stride + b.stride,
                      stays_natural && ((a.aligned && b.stride == 0 && is_multiple_of_width(right)) ||
                                        (b.aligned && a.stride == 0 && is_multiple_of_width(left))));
      case Op::sub: return linear(a.stride - b.stride);
      case Op::neg: return linear(-a.stride);
      case Op::mul:
        if (const auto factor = known ? known : constant_of(left))
          return linear(*factor * (a.stride + b.stride));
        return varying;
      case Op::shl: return known ? linear(a.stride * (Wide{1} << *known)) : varying;
      case Op::div:
      case Op::rem: return divided(a, known.value_or(0), instruction.op == Op::rem);
      case Op::shr: return divided(a, known ? Wide{1} << *known : 0, false);
      case Op::bit_and:
        return known && std::has_single_bit(static_cast<u64>(*known + 1)) ? divided(a, *known + 1, true)
                                                                          : varying;
      case Op::cast: {
        const Scalar from = kernel_[left].type;
        const bool widens = bytes_of(instruction.type) > bytes_of(from);
        return !widens || is_steady(from, ranges_[left], a) ? linear(a.stride, a.aligned && stays_natural)
                                                            : varying;
      }
      default: return varying;
    }
  }

  Lanes pure_result(Id id) const {
    const Instruction& instruction = kernel_[id];
    if (all_at_most(instruction, Lanes::uniform) || instruction.op == Op::any_in_lockstep) return {};
    if (instruction.type != Scalar::boolean) {
      const bool can_be_linear = is_integer(instruction.type) && bytes_of(instruction.type) >= 4;
      return can_be_linear && all_at_most(instruction, Lanes::linear) ? linear_result(id) : varying;
    }
    const bool is_logic =
        instruction.op == Op::bit_and || instruction.op == Op::bit_or || instruction.op == Op::bit_not;
    const bool is_ordered = is_logic
                                ? all_at_most(instruction, Lanes::ordered)
                                : is_comparison(instruction.op) && all_at_most(instruction, Lanes::linear);
    return is_ordered ? Lanes{Lanes::ordered} : varying;
  }

  void make_varying(Id id) {
    changed_ = changed_ || of(id) != varying;
    plan_.of[id] = varying;
  }

  /// `depth` counts the regions around `block` in which lanes may part ways.
  void classify(const Block& block, int depth, std::optional<Id> loop) {
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      const bool is_uniform = all_at_most(instruction, Lanes::uniform);
      switch (instruction.op) {
        case Op::variable:
          depth_of_[id] = depth;
          if (!is_uniform) make_varying(id);
          break;
        case Op::set:
          if (!is_uniform || depth > depth_of_[instruction.operands[0]])
            make_varying(instruction.operands[0]);
          break;
        case Op::get:
        case Op::extract: plan_.of[id] = of(instruction.operands[0]); break;
        case Op::load:
          plan_.of[id] =
              is_uniform && kernel_.array_of(instruction).role != Role::per_item ? Lanes{} : varying;
          break;
        case Op::prefetch:
        case Op::store:
        case Op::atomic: plan_.of[id] = varying; break;
        case Op::loop:
          if (!is_uniform) make_varying(id);
          depth_of_[id] = depth + (of(id) == varying);
          classify(instruction.body, depth_of_[id], id);
          break;
        case Op::branch:
          classify(instruction.body, depth + !is_uniform, loop);
          classify(instruction.otherwise, depth + !is_uniform, loop);
          break;
        case Op::exit:
          if (loop && depth > depth_of_[*loop]) make_varying(*loop);
          break;
        default: plan_.of[id] = pure_result(id);
      }
    }
  }

  /// Goes backwards, so that a condition's users are settled before it is.
  void keep_ordered_only_for_branches(const Block& block) {
    for (auto id = block.rbegin(); id != block.rend(); ++id) {
      const Instruction& user = kernel_[*id];
      if (user.op == Op::loop && of(*id) == varying) continue;  // scalar code can use any kind
      keep_ordered_only_for_branches(user.body);
      keep_ordered_only_for_branches(user.otherwise);
      if (user.op == Op::branch || of(*id).kind == Lanes::ordered) continue;
      for (const Id operand : user.operands) {
        if (of(operand).kind == Lanes::ordered) plan_.of[operand] = varying;
      }
    }
  }

  /// Zero if there are no vectors at all.
  int widest_vector(const Block& block, const std::vector<int>& uses) const {
    int widest = 0;
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      if (instruction.op == Op::loop && of(id) == varying) continue;
      widest = std::max(
          {widest, widest_vector(instruction.body, uses), widest_vector(instruction.otherwise, uses)});
      if (of(id) != varying) continue;
      if (instruction.op == Op::prefetch) continue;
      const bool writes = instruction.op == Op::store || (instruction.op == Op::atomic && uses[id] == 0);
      if (writes && instruction.access.width == 1 && !is_contiguous(kernel_, plan_, instruction)) continue;
      widest = std::max(widest, bytes_of(instruction.type));
      if (is_pure(instruction.op))
        widest = std::max(widest, bytes_of(kernel_[instruction.operands.back()].type));
    }
    return widest;
  }

  const ir::Kernel& kernel_;
  const std::vector<Range>& ranges_;
  LanePlan plan_;
  std::vector<int> depth_of_;
  bool changed_ = false;
};

}  // namespace

LanePlan plan_lanes(const ir::Kernel& kernel, const std::vector<Range>& ranges, Id phase, int vector_bytes) {
  Wide most = std::clamp<Wide>(ranges[kernel[phase].operands[0]].high, 1, kernel.group_size + 1);
  const auto is_per_item = [&](const Instruction& i) {
    return is_access(i.op) && kernel.array_of(i).role == Role::per_item;
  };
  if (most > kernel.group_size) {
    // A vector of items must not straddle the point where indices come round to item 0 again.
    const int size = kernel.group_size;
    most = any_of(kernel, kernel[phase].body, is_per_item) ? size & -size
                                                           : ranges[kernel[phase].operands[0]].high;
  }
  const auto analyse = [&](int lane_bytes) {
    const auto width = std::bit_floor(static_cast<unsigned>(std::min<Wide>(vector_bytes / lane_bytes, most)));
    return Analysis(kernel, ranges, phase, static_cast<int>(width)).take();
  };

  LanePlan usual = analyse(4);
  if (usual.lane_bytes == 0) return {};
  if (usual.lane_bytes == 4) return usual;
  // The kinds depend on the width, so another width may need wider scalars than this one did.
  LanePlan other = analyse(usual.lane_bytes);
  if (other.lane_bytes > usual.lane_bytes) return usual;
  other.lane_bytes = usual.lane_bytes;
  return other;
}

bool is_steady(Scalar type, const Range& range, const Lanes& lanes) {
  return range.high - range.low + std::abs(lanes.stride) <= highest(type) - lowest(type);
}

bool is_contiguous(const ir::Kernel& kernel, const LanePlan& plan, const Instruction& access) {
  const Lanes& index = plan.of[access.operands[0]];
  if (kernel.array_of(access).role == Role::per_item) return index.kind == Lanes::uniform;
  return index.kind == Lanes::linear && index.stride * access.access.stride == bytes_of(access.type);
}

}  // namespace sennit::backend
