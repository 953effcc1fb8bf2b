#include <algorithm>
#include <utility>

#include "passes/indices/index_sum.hpp"
#include "passes/loops/fission.hpp"
#include "passes/loops/rounds.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// A processor's prefetcher follows fewer rows than this at once, so shorter loops are left as they are.
constexpr int fewest_rounds = 32;
constexpr int fewest_items = 32;

/// A phase in which each item walks down a column.
class Sweep {
public:
  Sweep(const Kernel& kernel, const std::vector<Range>& ranges, Id phase)
      : kernel_(kernel),
        ranges_(ranges),
        phase_(phase),
        lanes_(kernel, ranges, phase, usual_lanes),
        is_shared_(find_invariants(kernel, phase)) {}

  /// Whether it wrote something in the phase's place.
  bool write(Rewriter& out) const {
    const Block& body = kernel_[phase_].body;
    const auto found =
        std::ranges::find_if(body, [&](Id id) { return is_plain_loop(id) && rows_in(id) > 0; });
    const bool has_atomics = any_of(kernel_, body, [](const auto& each) { return each.op == Op::atomic; });
    if (found == body.end() || has_atomics || uses_items(kernel_, phase_) || lanes_.needs_alignment() ||
        bytes_of(kernel_[phase_].type) < 4 || ranges_[phase_].high + 1 < fewest_items)
      return false;
    Fission parts(kernel_, phase_, *found);
    // Once it has been through an array, nothing says that an index is regular.
    const auto is_regular = [&](const auto& entry) {
      return is_integer(kernel_[entry.first].type) && lanes_[entry.first].kind != Lanes::varying;
    };
    if (!parts.is_possible() || std::ranges::any_of(parts.carried(), is_regular)) return false;

    const Id count = out.mapped(kernel_[phase_].operands[0]);
    const auto bound = [&](int i) {
      return out.recompute(kernel_[*found].operands[i], [&](Id id) { return id < phase_; });
    };
    const Id begin = bound(0);
    const Id end = out.apply(Op::max, {bound(1), begin});
    const Id rounds = out.cast(unsigned_like(out.type_of(end)), out.apply(Op::sub, {end, begin}));
    const Id is_small = out.apply(
        Op::bit_or, {out.apply(Op::lt, rounds, fewest_rounds), out.apply(Op::lt, count, fewest_items)});
    out.open({.op = Op::branch, .operands = {is_small}, .immediate = rarely_taken});
    out.copy(phase_);
    out.open_otherwise();
    write_strips(out, parts, *found, begin, end);
    out.close();
    return true;
  }

private:
  bool is_plain_loop(Id id) const {
    const Instruction& loop = kernel_[id];
    if (loop.op != Op::loop || loop.operands.empty() || bytes_of(loop.type) < 4 ||
        has_exit(kernel_, loop.body))
      return false;
    return is_shared_[loop.operands[0]] && is_shared_[loop.operands[1]] &&
           integer_of(kernel_, loop.operands[2]) == 1 &&
           ranges_[id].high - ranges_[id].low + 1 >= fewest_rounds &&
           !any_of(kernel_, loop.body, [](const Instruction& each) { return each.op == Op::loop; });
  }

  /// How many of a loop's accesses go to a new row in each round, and to neighbours in it for neighbouring
  /// items.
  int rows_in(Id loop) const {
    constexpr i64 far = 1024;
    const std::vector<bool> is_fixed = find_invariants(kernel_, loop);
    int rows = 0;
    walk(kernel_, kernel_[loop].body, [&](Id id) {
      const Instruction& each = kernel_[id];
      if (!is_access(each.op) || !kernel_.array_of(each).is_buffer() ||
          lanes_.step_of(each) != each.access.stride)
        return;
      int budget = 64;
      rows += std::ranges::any_of(
          IndexSum(kernel_, ranges_, each.operands[0], budget).terms, [&](const auto& term) {
            const i64 bytes = i64{static_cast<i32>(term.second)} * each.access.stride;
            return !is_fixed[term.first] && (kernel_[term.first].op == Op::mul || std::abs(bytes) >= far);
          });
    });
    return rows;
  }

  /// What the items of a strip carry fits the first cache.
  void write_strips(Rewriter& out, Fission& parts, Id loop, Id begin, Id end) const {
    const int strip = parts.carried().size() <= 2 ? 2048 : 512;
    // Several rounds a sweep save loads and stores of what is carried.
    const bool is_light = kernel_[loop].body.size() <= 40 && !parts.carried().empty();
    const int together = is_light ? static_cast<int>(std::bit_floor(std::max(4U / rows_in(loop), 1U))) : 1;
    const Scalar type = kernel_[phase_].type;
    const Id count = out.mapped(kernel_[phase_].operands[0]);
    out.loop(out.number(type, 0), count, out.number(type, strip), [&](Id first) {
      const Id items = out.apply(Op::min, out.apply(Op::sub, {count, first}), strip);
      const auto sweep = [&](Id from, Id to, int step) {
        out.loop(from, to, out.number(kernel_[loop].type, step), [&](Id round) {
          parts.rounds(out, items, [&](Id) {
            for (int k = 0; k < step; ++k) {
              out.map(loop, out.apply(Op::add, round, k));
              out.copy(kernel_[loop].body);
            }
          });
        });
      };
      parts.begin(out, items, first, strip);
      const Id middle = end_of_whole_steps(out, begin, end, together);
      sweep(begin, middle, together);
      if (together > 1) sweep(middle, end, 1);
      parts.end(out, items);
    });
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  const Id phase_;
  const PhaseLanes lanes_;
  const std::vector<bool> is_shared_;
};

}  // namespace

Kernel sweep_columns(Kernel kernel) {
  constexpr int most_loops = 3;
  bool has_changed = true;
  // A phase's next loop is in what follows the first.
  for (int loops = 0; loops < most_loops && std::exchange(has_changed, false); ++loops) {
    const std::vector<Range> ranges = find_ranges(kernel);
    kernel = rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
      const auto is_rare = [&](Id region) {
        return out[region].op == Op::branch && out[region].immediate == rarely_taken &&
               &out.block() == &out[region].body;
      };
      if (kernel[old].op != Op::phase || std::ranges::any_of(out.regions(), is_rare) ||
          !Sweep(kernel, ranges, old).write(out))
        return std::nullopt;
      has_changed = true;
      return old;
    });
    if (has_changed) kernel = number_values(kernel);
  }
  return kernel;
}

}  // namespace sennit::passes
