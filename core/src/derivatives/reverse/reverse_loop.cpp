// A loop that is known to be short runs forwards once, and saves the state of each round.
//
// In any other, round p is saved in the slot of its lowest digit that is not zero. To go back from round m,
// the loop starts again from m less one unit of that digit, and saves the rounds on the way, which overwrites
// only the slots of lower digits. So n rounds cost n log n, in memory that does not grow with n.
//
// If the adjoint needs none of the state, as in a sum, `keep_needed` leaves just one descending loop.

#include "derivatives/reverse/reverse_loop.hpp"

#include <algorithm>

#include "ir/ranges.hpp"

namespace sennit::derivatives {
namespace {

constexpr Scalar round_type = Scalar::i64;

/// How many rounds a loop can have, as far as the ranges of its bounds tell.
u64 most_rounds(const Kernel& kernel, Id loop) {
  const std::vector<Id>& bounds = kernel[loop].operands;
  const std::vector<Range> ranges = find_ranges(kernel);
  if (bounds.empty() || ranges[bounds[2]].low < 1) return ~u64{0};
  const Wide distance = std::max<Wide>(ranges[bounds[1]].high - ranges[bounds[0]].low, 0);
  return static_cast<u64>((distance + ranges[bounds[2]].low - 1) / ranges[bounds[2]].low);
}

class LoopReversal {
public:
  LoopReversal(Replay& out, const Kernel& source, Id loop, const Replay::State& before, Checkpoints plan)
      : out_(out), source_(source), loop_(loop), before_(before), plan_(plan), body_(source[loop].body) {
    std::erase_if(body_, [&](Id id) { return has_exit(source, {id}); });
    if (!source[loop].operands.empty()) bounds_ = out.translated(loop).operands;
    const u64 most = std::max<u64>(most_rounds(source, loop), 1);
    is_short_ = most <= static_cast<u64>(slots_for_digits());
    plan_.levels = std::min(plan.levels, (static_cast<int>(std::bit_width(most)) - 1) / plan.bits + 1);
    slots_ = is_short_ ? static_cast<i64>(most) : slots_for_digits();
  }

  void run(const std::function<void(const Block&)>& reverse_round) {
    const Id rounds =
        bounds_.empty() || has_exit(source_, source_[loop_].body) ? count_rounds() : count_steps();
    start();
    declare_slots();
    const Id zero = out_.number(round_type, 0);
    const Id one = out_.number(round_type, 1);
    transfer(zero, true);
    if (is_short_) advance(zero, out_.apply(Op::sub, {rounds, one}));
    out_.loop(zero, rounds, one, [&](Id gone) {
      const Id next = out_.apply(Op::sub, {rounds, gone});
      const Id round = out_.apply(Op::sub, {next, one});
      const Id saved = is_short_ ? round : last_saved_before(next, out_.apply(Op::eq, gone, 0));
      transfer(saved, false);
      if (!is_short_) advance(saved, round);
      for (const int array : out_.written_by(loop_)) {
        if (!saved_arrays_.contains(array)) out_.version_of(array) = before_.versions[array];
      }
      map_index(round);
      reverse_round(body_);
    });
  }

private:
  i64 largest_digit() const { return (i64{1} << plan_.bits) - 1; }
  i64 slots_for_digits() const { return plan_.levels * largest_digit() + 2; }

  /// Runs the rounds from `first` up to `end`, and saves what each leaves.
  void advance(Id first, Id end) {
    const Id one = out_.number(round_type, 1);
    out_.loop(first, end, one, [&](Id round) {
      map_index(round);
      out_.copy(body_);
      transfer(out_.apply(Op::add, {round, one}), true);
    });
  }

  /// The latest round before `next` that has a checkpoint. At the loop's end, only round 0 has.
  Id last_saved_before(Id next, Id is_end) {
    const Id level = level_of(next);
    const Id is_beyond_levels = out_.apply(Op::lt, {out_.number(round_type, plan_.levels - 1), level});
    const Id unit = out_.apply(Op::shl, {out_.number(round_type, 1), out_.apply(Op::mul, level, plan_.bits)});
    const Id earlier = out_.apply(Op::sub, {next, unit});
    return out_.select(out_.apply(Op::bit_or, {is_end, is_beyond_levels}), out_.number(round_type, 0),
                       earlier);
  }

  /// Makes ready to run the loop from its first round.
  void start() {
    out_.return_to(before_);
    for (const int array : out_.written_by(loop_)) out_.renew(array);
  }

  Id count_steps() {
    if (out_.constant_of(bounds_[0]) == Bits{0} && out_.constant_of(bounds_[2]) == Bits{1} &&
        is_signed(source_[loop_].type))
      return out_.cast(round_type, out_.apply(Op::max, bounds_[1], 0));  // which keeps its range
    const Scalar word = unsigned_like(source_[loop_].type);
    const Id distance = out_.cast(word, out_.apply(Op::sub, {bounds_[1], bounds_[0]}));
    const Id further = out_.apply(Op::div, {out_.apply(Op::sub, distance, 1), out_.cast(word, bounds_[2])});
    const Id count = out_.apply(Op::add, out_.cast(round_type, further), 1);
    return out_.select(out_.apply(Op::lt, {bounds_[0], bounds_[1]}), count, out_.number(round_type, 0));
  }

  Id count_rounds() {
    start();
    const Id count = out_.variable(out_.number(round_type, 0));
    out_.map(loop_, out_.open(out_.translated(loop_)));
    out_.copy(source_[loop_].body);
    out_.set(count, out_.apply(Op::add, out_.get(count), 1));
    out_.close();
    return out_.get(count);
  }

  void map_index(Id round) {
    if (bounds_.empty()) return;
    const Id gone = out_.apply(Op::mul, {out_.cast(source_[loop_].type, round), bounds_[2]});
    out_.map(loop_, out_.apply(Op::add, {bounds_[0], gone}));
  }

  /// Which digit is the lowest that is not zero. For 0 it is beyond all levels.
  Id level_of(Id round) {
    const Id below =
        out_.apply(Op::bit_and, {out_.apply(Op::bit_not, {round}), out_.apply(Op::sub, round, 1)});
    return out_.apply(Op::div, out_.apply(Op::popcount, {below}), plan_.bits);
  }

  /// Round 0 has slot 0. The rounds beyond all levels share the last, which is never read.
  Id slot_of(Id round) {
    if (is_short_) return out_.cast(Scalar::i32, round);
    const Id level = level_of(round);
    const Id shifted = out_.apply(Op::shr, {round, out_.apply(Op::mul, level, plan_.bits)});
    const Id slot = out_.apply(Op::add, {out_.apply(Op::mul, level, largest_digit()),
                                         out_.apply(Op::bit_and, shifted, largest_digit())});
    const Id last = out_.number(round_type, slots_ - 1);
    const Id within = out_.select(out_.apply(Op::lt, level, plan_.levels), slot, last);
    return out_.cast(Scalar::i32, out_.select(out_.apply(Op::eq, round, 0), round, within));
  }

  void declare_slots() {
    const std::string label = std::string(checkpoints_label) + to_string(source_[loop_].where);
    const bool is_local = out_.is_in_phase();
    for (const Id variable : footprint_of(source_, loop_).assigned) {
      saved_variables_[variable] = out_.declare(is_local ? Role::per_item : Role::shared, label,
                                                in_memory(source_[variable].type), slots_);
      out_.kernel().arrays.back().is_local = is_local;
    }
    for (const int array : out_.written_by(loop_)) {
      if (is_carried(source_, loop_, array))
        saved_arrays_[array] = out_.declare_like(array, slots_ * source_.arrays[array].count, label);
    }
  }

  /// Saves the state as that at the start of a round, or brings it back.
  void transfer(Id round, bool saves) {
    const Id slot = slot_of(round);
    for (const auto& [old, slots] : saved_variables_) {
      const Scalar type = source_[old].type;
      if (saves) {
        out_.store(slots, slot, {out_.cast(in_memory(type), out_.get(out_.mapped(old)))});
      } else {
        out_.set(out_.mapped(old), out_.cast(type, out_.load(slots, in_memory(type), slot)[0]));
      }
    }
    for (const auto& [array, slots] : saved_arrays_) {
      const Id zero = out_.number(Scalar::i32, 0);
      const Id first = out_.apply(Op::mul, slot, source_.arrays[array].count);
      saves ? out_.copy_elements(array, out_.version_of(array), zero, slots, first)
            : out_.copy_elements(array, slots, first, out_.version_of(array), zero);
    }
  }

  Replay& out_;
  const Kernel& source_;
  const Id loop_;
  const Replay::State& before_;
  Checkpoints plan_;
  /// Without the test for its exit.
  Block body_;
  std::vector<Id> bounds_;
  /// Whether each round has a slot.
  bool is_short_ = false;
  i64 slots_ = 0;
  std::map<Id, Access> saved_variables_;
  std::map<int, int> saved_arrays_;
};

}  // namespace

void reverse_loop(Replay& out, const Kernel& source, Id loop, const Replay::State& before, Checkpoints plan,
                  const std::function<void(const Block&)>& reverse_round) {
  LoopReversal(out, source, loop, before, plan).run(reverse_round);
}

}  // namespace sennit::derivatives
