#include <algorithm>
#include <map>

#include "passes/loops/fission.hpp"
#include "passes/loops/rounds.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// Shorter rows would leave most of their work to the last, partial vector.
constexpr int shortest_row = 16;

/// A phase whose items each work along a row of their own in their last loop.
class RowWork {
public:
  RowWork(const Kernel& kernel, const std::vector<Range>& ranges, Id phase, Id loop)
      : kernel_(kernel),
        ranges_(ranges),
        phase_(phase),
        loop_(loop),
        is_fixed_(find_invariants(kernel, loop)),
        parts_(kernel, phase, loop) {}

  bool can_be_turned() const {
    const Instruction& loop = kernel_[loop_];
    if (loop.operands.empty() || integer_of(kernel_, loop.operands[2]) != 1 ||
        (loop.type != Scalar::i32 && loop.type != Scalar::i64) ||
        ranges_[loop_].high - ranges_[loop_].low + 1 < shortest_row || has_exit(kernel_, loop.body))
      return false;
    const std::vector<bool> is_shared = find_invariants(kernel_, phase_);
    const bool needs_items = any_of(kernel_, kernel_[phase_].body, [&](const Instruction& each) {
      return each.op == Op::atomic || each.op == Op::any_in_lockstep ||
             (is_access(each.op) && !kernel_.array_of(each).is_buffer());
    });
    return is_shared[loop.operands[0]] && is_shared[loop.operands[1]] && !needs_items &&
           bytes_of(kernel_[phase_].type) >= 4 && parts_.is_possible() && has_independent_rounds() &&
           prefers_rows();
  }

  void write(Rewriter& out) {
    const Instruction& loop = kernel_[loop_];
    const auto bound = [&](int i) {
      return out.recompute(loop.operands[i], [&](Id id) { return id < phase_; });
    };
    const Id begin = bound(0);
    const Id length = out.apply(Op::sub, {out.apply(Op::max, {bound(1), begin}), begin});
    // A length that has wrapped around counts as short.
    const Id is_short = out.apply(Op::lt, length, shortest_row);
    out.open({.op = Op::branch, .operands = {is_short}, .immediate = rarely_taken});
    out.copy(phase_);
    out.open_otherwise();
    // Earlier loops have read the same rows, which are still in the cache.
    constexpr int strip = 16;
    const Scalar type = kernel_[phase_].type;
    const Id count = out.mapped(kernel_[phase_].operands[0]);
    out.loop(out.number(type, 0), count, out.number(type, strip), [&](Id first) {
      const Id items = out.apply(Op::min, out.apply(Op::sub, {count, first}), strip);
      parts_.begin(out, items, first, strip);
      parts_.one_by_one(out, items, [&] {
        out.phase(length, [&](Id round) {
          out.map(loop_, out.apply(Op::add, {begin, round}));
          out.copy(loop.body);
        });
      });
      parts_.end(out, items);
    });
    out.close();
  }

private:
  /// No variable passes from round to round, and each round, which has no loop, keeps to its own element of
  /// what is written.
  bool has_independent_rounds() const {
    std::map<int, const Instruction*> first_access;
    return !any_of(kernel_, kernel_[loop_].body, [&](const Instruction& each) {
      if (each.op == Op::loop) return true;
      if (each.op == Op::set) return each.operands[0] < loop_;
      if (!is_access(each.op) || kernel_.array_of(each).is_read_only()) return false;
      const Instruction& first = *first_access.try_emplace(each.access.array, &each).first->second;
      return each.operands[0] != first.operands[0] || each.access.stride != first.access.stride ||
             each.access.offset + bytes_accessed(each) > each.access.stride ||
             !counts_rounds(kernel_, ranges_, each.operands[0], loop_, is_fixed_);
    });
  }

  /// Whether most accesses move by one element from round to round, and by more from item to item.
  bool prefers_rows() const {
    const PhaseLanes lanes(kernel_, ranges_, phase_, usual_lanes);
    int balance = 0;
    walk(kernel_, kernel_[loop_].body, [&](Id id) {
      const Instruction& each = kernel_[id];
      if (!is_access(each.op)) return;
      const auto step = lanes.step_of(each);
      balance += !step || std::abs(*step) > each.access.stride;
      balance -= !is_fixed_[each.operands[0]] &&
                 !counts_rounds(kernel_, ranges_, each.operands[0], loop_, is_fixed_);
    });
    return balance > 0;
  }

  const Kernel& kernel_;
  const std::vector<Range>& ranges_;
  const Id phase_;
  const Id loop_;
  const std::vector<bool> is_fixed_;
  Fission parts_;
};

}  // namespace

Kernel follow_rows(const Kernel& kernel) {
  const std::vector<Range> ranges = find_ranges(kernel);
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    if (kernel[old].op != Op::phase) return std::nullopt;
    const Block& body = kernel[old].body;
    const auto last =
        std::find_if(body.rbegin(), body.rend(), [&](Id id) { return kernel[id].op == Op::loop; });
    if (last == body.rend()) return std::nullopt;
    RowWork work(kernel, ranges, old, *last);
    if (!work.can_be_turned()) return std::nullopt;
    work.write(out);
    return old;
  });
}

}  // namespace sennit::passes
