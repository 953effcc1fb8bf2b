#include <fmt/core.h>

#include <algorithm>

#include "derivatives/arguments.hpp"
#include "derivatives/tape/tape_watch.hpp"
#include "sennit/error.hpp"

namespace sennit {

/// Griewank's binomial checkpointing.
class detail::StepReversal {
public:
  using Copies = std::vector<Buffer<u8>>;

  StepReversal(const Stream& stream, i64 steps, const std::vector<AnyBuffer>& state,
               const std::function<void(Tape&, i64)>& step, const AdjointOptions& options)
      : stream_(stream), steps_(steps), state_(state), step_(step), options_(options) {}

  void run(int checkpoints) {
    if (steps_ < 0 || checkpoints < 1 || checkpoints > most_checkpoints) {
      throw Error(
          fmt::format("reverse_steps: there are {} steps and {} checkpoints; the steps may not be negative, "
                      "and the checkpoints must be 1 to {}",
                      steps_, checkpoints, most_checkpoints));
    }
    if (steps_ == 0) return;
    reverse(0, steps_, checkpoints);
    restore(last_);
  }

  void run(MemoryLimit limit) {
    if (steps_ <= 0) return run(1);
    i64 state_bytes = 0;
    for (const AnyBuffer& buffer : state_) state_bytes += buffer.bytes.size();
    const auto require_room_beside = [&](i64 tape_bytes) {
      if (limit.bytes >= 2 * state_bytes + tape_bytes) return;
      throw Error(fmt::format(
          "reverse_steps: the limit is {} bytes, and it takes at least {}: two copies of the state, "
          "and a step's tape",
          limit.bytes, 2 * state_bytes + tape_bytes));
    };
    require_room_beside(0);
    const i64 tape_bytes = largest_tape();
    require_room_beside(tape_bytes);
    const i64 copies =
        std::min<i64>((limit.bytes - tape_bytes) / std::max<i64>(state_bytes, 1), most_checkpoints + 1);
    run(static_cast<int>(std::max<i64>(copies - 1, 1)));
  }

private:
  static constexpr int most_checkpoints = 4096;

  Tape new_tape(bool goes_back) const {
    Tape tape(stream_, options_);
    tape.is_recording_ = goes_back;
    tape.state_ = &state_;
    tape.watch_ = watch_;
    return tape;
  }

  void run_step(Tape& tape, i64 n) {
    step_(tape, n);
    watch_->keep_only(state_);
    const std::size_t digest = std::hash<std::string>()(tape.launches_);
    if (n == std::ssize(digests_)) digests_.push_back(digest);
    if (digests_[n] == digest) return;
    throw Error(fmt::format(
        "reverse_steps: step {} launched something else when it was repeated; a step may depend only on "
        "its number and on the state. Choose buffers and times by that number, add each buffer that changes "
        "to the state, and make a step's own buffers with tape.temporary",
        n));
  }

  i64 largest_tape() {
    const Copies start = save();
    i64 largest = 0;
    for (i64 n = 0; n < steps_; ++n) {
      Tape tape = new_tape(true);
      run_step(tape, n);
      largest = std::max(largest, tape.bytes());
    }
    restore(start);
    return largest;
  }

  /// The state is that before step `first`.
  void reverse(i64 first, i64 end, int checkpoints) {
    const Copies start = end - first > 1 ? save() : Copies();
    while (end - first > 1) {
      const i64 middle = std::max(first + 1, end - most_after_split(end - first, checkpoints));
      for (i64 n = first; n < middle; ++n) take_step(n, false);
      reverse(middle, end, checkpoints - 1);
      restore(start);
      end = middle;
    }
    take_step(first, true);
  }

  /// With the fewest repeats r for which C(c + r, c) reaches `steps`, this is C(c - 1 + r, c - 1).
  static i64 most_after_split(i64 steps, int c) {
    ir::Wide all = 1;
    i64 r = 0;
    for (; all < steps; ++r) all = all * (c + r + 1) / (r + 1);
    return static_cast<i64>(std::min<ir::Wide>(all * c / (c + r), steps));
  }

  void take_step(i64 n, bool goes_back) {
    Tape tape = new_tape(goes_back);
    run_step(tape, n);
    if (n == steps_ - 1) last_ = save();
    tape.backward();
  }

  Copies save() const {
    Copies copies;
    for (const AnyBuffer& buffer : state_) copies.push_back(derivatives::copy_of(stream_, buffer.bytes));
    return copies;
  }

  void restore(const Copies& copies) const {
    for (std::size_t i = 0; i < copies.size(); ++i) stream_.copy(copies[i], state_[i].bytes);
    watch_->keep_only({});
  }

  const Stream& stream_;
  const i64 steps_;
  const std::shared_ptr<TapeWatch> watch_ = std::make_shared<TapeWatch>();
  /// Of the launches of each step that has run.
  std::vector<std::size_t> digests_;
  const std::vector<AnyBuffer>& state_;
  const std::function<void(Tape&, i64)>& step_;
  const AdjointOptions options_;
  Copies last_;
};

void reverse_steps(const Stream& stream, i64 steps, int checkpoints, const std::vector<AnyBuffer>& state,
                   const std::function<void(Tape&, i64)>& step, const AdjointOptions& options) {
  detail::StepReversal(stream, steps, state, step, options).run(checkpoints);
}

void reverse_steps(const Stream& stream, i64 steps, MemoryLimit limit, const std::vector<AnyBuffer>& state,
                   const std::function<void(Tape&, i64)>& step, const AdjointOptions& options) {
  detail::StepReversal(stream, steps, state, step, options).run(limit);
}

}  // namespace sennit
