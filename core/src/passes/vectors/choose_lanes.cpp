#include <algorithm>
#include <utility>

#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// Estimates the time of one vector of a phase. The unit is a simple instruction.
class PhaseCost {
public:
  PhaseCost(const Kernel& kernel, const std::vector<Range>& ranges, const std::vector<int>& uses,
            const Target& target, Id phase, int width)
      : kernel_(kernel),
        ranges_(ranges),
        uses_(uses),
        target_(target),
        lanes_(kernel, ranges, phase, width),
        width_(width),
        ready_(kernel.code.size()) {
    total_ = 1 + of(kernel[phase].body, false);
  }

  /// Nothing if some value would take more than two registers.
  std::optional<double> total() const { return fits_ ? std::optional(total_) : std::nullopt; }

  /// Whether it is a few operations between loads and stores of whole vectors.
  bool is_light_stream() const { return is_stream_ && total_ < 150; }

private:
  /// A core starts about this many instructions while it waits for a float's sum or product.
  static constexpr double float_latency = 10;
  /// And this many are lost where a loop ends at a round that it did not foresee.
  static constexpr double misprediction = 60;

  double registers_for(Scalar type) {
    const int bytes = width_ * bytes_of(type);
    fits_ = fits_ && bytes <= 2 * target_.vector_bytes;
    return bytes > target_.vector_bytes ? 2.4 : 1;  // two, and they crowd out other values
  }

  double of_pure(Id id) {
    const Instruction& each = kernel_[id];
    const bool divides = (each.op == Op::div || each.op == Op::rem) && !integer_of(kernel_, each.operands[1]);
    const double once = divides || each.op == Op::sqrt || each.op == Op::rsqrt ? 8 : 1;
    if (lanes_[id].kind != Lanes::varying)
      return is_float(each.type) || divides ? once : once / (width_ == 1 ? 2 : 5);
    const bool lacks_instruction = bytes_of(each.type) == 8 && is_integer(each.type) &&
                                   (each.op == Op::div || each.op == Op::rem || each.op == Op::mul_high);
    if (lacks_instruction) return width_ * (once + 2);
    return once * std::max(registers_for(each.type), registers_for(kernel_[each.operands.back()].type));
  }

  double lane_of_gather(bool is_masked) const {
    if (!target_.has_gathers()) return 2;
    if (!is_masked) return 1;
    // With AVX2, lanes that each go through a list of their own are no faster than one after another.
    return has_own_lists_ && !target_.has_cheap_masks() ? 2.5 : 1.5;
  }

  double of_access(Id id, bool is_masked) {
    const Instruction& each = kernel_[id];
    const double once = each.op == Op::atomic ? 2 : 1;
    if (width_ == 1) return once * each.access.width;
    const auto step = lanes_.step_of(each);
    if (step == 0 && each.op == Op::load) return each.access.width;
    const double registers = registers_for(each.type);
    const bool is_whole = each.op != Op::atomic || is_blind_update(each, uses_[id]);
    is_stream_ = is_stream_ && !is_masked && each.op != Op::atomic;
    if (is_whole && step == 0) return 6;
    if (is_whole && step == bytes_of(each.type)) return once * registers;
    is_stream_ = is_stream_ && lanes_.permutation_of(each);
    const bool is_usually_adjacent = lanes_[each.operands[0]] == Lanes{Lanes::varying, 1};
    if (each.op == Op::load) {
      if (step && !is_masked && std::abs(*step) <= 4 * bytes_of(each.type))
        return 3 * each.access.width * registers;
      if (lanes_.permutation_of(each)) return 2 * registers;
      if (is_usually_adjacent || (!is_masked && lanes_.quotient_in(each))) return 6 * registers;
      // Rows that lie a power of two apart compete for one set of the cache, which has about eight ways.
      if (loops_ > 0 && each.access.stride * 4 == bytes_accessed(each) && width_ > 8) return 6 * width_;
      return width_ * lane_of_gather(is_masked) + 2 * each.access.width;
    }
    if (each.op == Op::store && step == -bytes_of(each.type) && !is_masked) return 2 * registers;
    if (is_usually_adjacent && each.op == Op::store) return 6 * registers;
    return width_ * (once + (is_masked ? 5 : 1) + (uses_[id] > 0 ? 2 : 0)) + 2 * each.access.width;
  }

  /// The longest wait from one round of a loop to the next. Wider vectors have other work to do meanwhile.
  double chain_of(Id loop) {
    double longest = 0;
    walk(kernel_, kernel_[loop].body, [&](Id id) {
      const Instruction& each = kernel_[id];
      double& ready = ready_[id] = each.op == Op::get && each.operands[0] < loop ? 1 : 0;
      for (const Id operand : each.operands) {
        if (operand > loop && ready_[operand] > 0)
          ready = std::max(ready,
                           ready_[operand] + (is_pure(each.op) && is_float(each.type) ? float_latency : 1));
      }
      if (each.op == Op::set) longest = std::max(longest, ready);
    });
    return longest;
  }

  bool is_from_memory(Id id, int depth = 0) const {
    const Instruction& each = kernel_[id];
    return each.op == Op::load ||
           (is_pure(each.op) && depth < 4 &&
            std::ranges::any_of(each.operands, [&](Id from) { return is_from_memory(from, depth + 1); }));
  }

  double of_loop(Id id, bool is_masked) {
    constexpr double usual_rounds = 32;
    is_stream_ = false;
    const Instruction& loop = kernel_[id];
    // A loop whose end is read from memory is mostly short, and a core overlaps it with the next item's.
    const bool is_short = !loop.operands.empty() && is_from_memory(loop.operands[1]);
    const double rounds = loop.operands.empty() || is_short
                              ? usual_rounds / 4
                              : std::min<double>(usual_rounds, ranges_[id].high - ranges_[id].low + 1);
    ++loops_;
    const bool outer = std::exchange(has_own_lists_, lanes_[id].kind == Lanes::varying);
    const double work = 1 + of(loop.body, is_masked || lanes_.diverges(id));
    has_own_lists_ = outer;
    --loops_;
    const double round = std::max(work, is_short ? 0 : chain_of(id));
    // Each lane waits for the slowest.
    const double waiting = 1 + 0.1 * std::bit_width(unsigned(width_));
    return rounds * (lanes_.diverges(id) ? (round + 3) * waiting : round) + (is_short ? misprediction : 0);
  }

  double of(const Block& block, bool is_masked) {
    double cost = 0;
    for (const Id id : block) {
      const Instruction& each = kernel_[id];
      if (is_pure(each.op)) {
        cost += of_pure(id);
      } else if (is_access(each.op)) {
        cost += of_access(id, is_masked);
      } else if (each.op == Op::loop) {
        cost += of_loop(id, is_masked);
      } else if (each.op == Op::variable && lanes_[id].kind == Lanes::varying) {
        registers_for(each.type);
      } else if (each.op == Op::branch && each.immediate == rarely_taken) {
        cost += 2 + of(each.otherwise, is_masked);
      } else if (each.op == Op::branch) {
        const bool diverges = lanes_.diverges(id);
        const double both = of(each.body, is_masked || diverges) + of(each.otherwise, is_masked || diverges);
        // In a loop, a branch with both loops and atomics is most likely for exceptions.
        const bool is_exception =
            loops_ > 0 &&
            any_of(kernel_, {id}, [](const Instruction& inner) { return inner.op == Op::atomic; }) &&
            any_of(kernel_, {id}, [](const Instruction& inner) { return inner.op == Op::loop; });
        cost += 2 + both * (is_exception ? 1e-3 : diverges ? 0.75 : 0.5);
      }
    }
    return cost;
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  const std::vector<int>& uses_;
  const Target& target_;
  const PhaseLanes lanes_;
  const int width_;
  std::vector<double> ready_;
  int loops_ = 0;
  bool has_own_lists_ = false;
  bool fits_ = true;
  bool is_stream_ = true;
  double total_ = 0;
};

}  // namespace

Kernel choose_lanes(Kernel kernel, const Target& target) {
  const std::vector<Range> ranges = find_ranges(kernel);
  const std::vector<int> uses = count_uses(kernel);
  walk(kernel, kernel.body, [&](Id phase) {
    if (kernel[phase].op != Op::phase) return;
    const auto count = static_cast<i64>(std::clamp<Wide>(ranges[kernel[phase].operands[0]].high, 1, 1 << 20));
    // A vector of items must not straddle the point where indices come round to item 0 again.
    const bool wraps = count > kernel.group_size && uses_items(kernel, phase);
    const i64 most = std::min<i64>({most_lanes, target.vector_bytes, 2 * count - 1,
                                    wraps ? kernel.group_size & -kernel.group_size : most_lanes});
    double best = std::numeric_limits<double>::infinity();
    for (int width = 1; width <= most; width *= 2) {
      const PhaseCost estimate(kernel, ranges, uses, target, phase, width);
      const auto vector = estimate.total();
      if (!vector) break;
      const i64 vectors = (count + width - 1) / width;
      const double cost = *vector * static_cast<double>(vectors);
      // Two registers of 32 bytes take a line of the cache in each round, which some cores need to keep up.
      // AMD's lose by it where a long loop does little but copy.
      const bool only_copies = *vector < 20 && count > 1024;
      const bool fills_line =
          !only_copies && target.vector_bytes == 32 && estimate.is_light_stream() && count % width == 0;
      if (cost >= (fills_line ? 1.25 : 0.9) * best) continue;
      best = cost;
      kernel.code[phase].immediate = width;
    }
  });
  return kernel;
}

}  // namespace sennit::passes
