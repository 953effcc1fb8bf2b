#include <algorithm>

#include "ir/ranges.hpp"
#include "passes/loops/fission.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// A phase with a loop from `base + t` on, whose end and step all items share.
class Interchange {
public:
  Interchange(const Kernel& kernel, const std::vector<Range>& ranges, Id phase)
      : kernel_(kernel), ranges_(ranges), phase_(phase), is_invariant_(find_invariants(kernel, phase)) {}

  /// Whether it wrote something in the phase's place.
  bool write(Rewriter& out) const {
    const Block& body = kernel_[phase_].body;
    const auto loop = std::ranges::find_if(body, [&](Id id) { return strides(id); });
    if (loop == body.end()) return false;
    if (only_fills_a_tile(*loop)) {
      write_one_phase(out, *loop);
      return true;
    }
    Fission parts(kernel_, phase_, *loop);
    if (parts.is_possible()) write_rounds(out, *loop, parts);
    return parts.is_possible();
  }

private:
  /// Whether a value is the phase's index plus what all items share, and does not wrap.
  bool follows_item(Id id) const {
    const Instruction& each = kernel_[id];
    if (id <= phase_ || !ranges_[id].exact) return id == phase_;
    if (each.op == Op::cast) return follows_item(each.operands[0]);
    const auto is_sum = [&](int a, int b) {
      return follows_item(each.operands[a]) && is_invariant_[each.operands[b]];
    };
    return each.op == Op::add && (is_sum(0, 1) || is_sum(1, 0));
  }

  bool strides(Id id) const {
    constexpr int fewest_items = 32;
    const Instruction& loop = kernel_[id];
    const Wide items = ranges_[phase_].high + 1;
    if (loop.op != Op::loop || loop.operands.empty() || bytes_of(loop.type) < 4 ||
        has_exit(kernel_, loop.body))
      return false;
    return items >= fewest_items && ranges_[loop.operands[2]].high >= items && items <= kernel_.group_size &&
           follows_item(loop.operands[0]) && is_invariant_[loop.operands[1]] &&
           is_invariant_[loop.operands[2]];
  }

  /// Whether the phase is `loop(t, n, items, ...)` and no more, for a fixed n, and only fills shared arrays.
  /// That is `each(n, ...)` as CUDA would have it. No vector holds two rounds of one item.
  bool only_fills_a_tile(Id id) const {
    const Instruction& loop = kernel_[id];
    const auto items = integer_of(kernel_, kernel_[phase_].operands[0]);
    if (loop.operands[0] != phase_ || !integer_of(kernel_, loop.operands[1]) || items < most_lanes ||
        integer_of(kernel_, loop.operands[2]) != items)
      return false;
    const auto does_more = [&](const Instruction& each) {
      const bool fills = each.op == Op::store && kernel_.array_of(each).role == Role::shared;
      return std::ranges::count(each.operands, phase_) > 0 ||
             (is_access(each.op) && !fills && !kernel_.array_of(each).is_read_only());
    };
    return std::ranges::all_of(kernel_[phase_].body,
                               [&](Id other) { return other == id || is_invariant_[other]; }) &&
           !any_of(kernel_, loop.body, does_more);
  }

  void write_one_phase(Rewriter& out, Id id) const {
    const Block& body = kernel_[phase_].body;
    out.copy(Block(body.begin(), std::ranges::find(body, id)));
    out.phase(out.mapped(kernel_[id].operands[1]), [&](Id index) {
      out.map(id, index);
      out.copy(kernel_[id].body);
    });
  }

  void write_rounds(Rewriter& out, Id id, Fission& parts) const {
    const Instruction& loop = kernel_[id];
    const Id count = out.mapped(kernel_[phase_].operands[0]);
    parts.begin(out, count);

    out.map(phase_, out.number(kernel_[phase_].type, 0));
    const auto bound = [&](int i) {
      return out.recompute(loop.operands[i], [&](Id value) { return value <= phase_; });
    };
    const Id begin = bound(0);
    const Id end = bound(1);
    const Id step = bound(2);
    out.loop(begin, end, step, [&](Id first) {
      const Scalar word = unsigned_like(loop.type);
      const Id left = out.cast(word, out.apply(Op::sub, {end, first}));
      const Id items = out.apply(Op::min, {left, out.cast(word, out.apply(Op::max, count, 0))});
      parts.rounds(out, out.cast(kernel_[phase_].type, items), [&](Id item) {
        const Id index = out.apply(Op::add, {first, out.cast(loop.type, item)});
        prefetch_round(out, id, out.apply(Op::add, {index, step}));
        out.map(id, index);
        out.copy(loop.body);
      });
    });
    parts.end(out, count);
  }

  /// The next round's memory lies a whole stride away, where the processor's own prefetcher does not look.
  void prefetch_round(Rewriter& out, Id loop, Id index) const {
    for (const Id id : kernel_[loop].body) {
      const Instruction& load = kernel_[id];
      if (load.op != Op::load || load.operands[0] != loop || !kernel_.array_of(load).is_buffer()) continue;
      out.append({.op = Op::prefetch,
                  .type = load.type,
                  .operands = {index},
                  .access = {load.access.array, load.access.stride}});
    }
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  const Id phase_;
  const std::vector<bool> is_invariant_;
};

}  // namespace

Kernel interchange_loops(const Kernel& kernel) {
  const std::vector<Range> ranges = find_ranges(kernel);
  return rewrite(kernel, [&](Rewriter& out, Id old) {
    const bool is_written = kernel[old].op == Op::phase && Interchange(kernel, ranges, old).write(out);
    return is_written ? std::optional(old) : std::nullopt;
  });
}

}  // namespace sennit::passes
