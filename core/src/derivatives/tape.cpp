#include "sennit/tape.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit {
namespace {

/// Calls `visit(code, parameter, region)` for each buffer of a launch, whose first `fixed` arguments are
/// missing.
template <class Visit>
void for_each_buffer(const AnyKernel& kernel, int fixed, std::span<const detail::Argument> given,
                     const Visit& visit) {
  std::vector<detail::Argument> arguments(fixed);
  arguments.insert(arguments.end(), given.begin(), given.end());
  const AnyKernel chosen = kernel.state().choose ? kernel.state().choose(arguments) : kernel;
  const ir::Kernel& code = chosen.state().code;
  for (const ir::Parameter& parameter : code.parameters) {
    const detail::Argument& argument = arguments[parameter.argument];
    // The launch will refuse a list of another length.
    if (parameter.is_buffer() && argument.length == static_cast<std::size_t>(parameter.length))
      visit(code, parameter, argument.region[parameter.offset]);
  }
}

bool lies_within(const detail::Region& part, const detail::Region& whole) {
  return part.allocation == whole.allocation && whole.offset <= part.offset &&
         part.offset + part.bytes <= whole.offset + whole.bytes;
}

std::string place_in(const std::vector<AnyBuffer>& state, const detail::Region& region) {
  const auto found = std::ranges::find_if(
      state, [&](const AnyBuffer& each) { return lies_within(region, each.bytes.region()); });
  return found == state.end() ? "-"
                              : fmt::format("{}+{}+{} ", found - state.begin(), region.offset, region.bytes);
}

Buffer<u8> copy_of(const Stream& stream, const Buffer<u8>& bytes) {
  Buffer<u8> copy = stream.temporary<u8>(bytes.size());
  stream.copy(bytes, copy);
  return copy;
}

}  // namespace

Tape::Tape(Stream stream, const AdjointOptions& options) : stream_(std::move(stream)), options_(options) {
  if (options.assigns) throw Error("Tape: its adjoints add up their gradients, so `assigns` cannot be set");
}

Tape::Regions Tape::buffers_read(const AnyKernel& kernel, int fixed,
                                 std::span<const detail::Argument> arguments) {
  Regions read;
  for_each_buffer(
      kernel, fixed, arguments,
      [&](const ir::Kernel& code, const ir::Parameter& parameter, const detail::Region& region) {
        const auto loads = [&](const ir::Instruction& each) {
          return each.op == ir::Op::load && each.access.array == parameter.array;
        };
        if (region.bytes == 0 || !code.arrays[parameter.array].is_read_only() ||
            !any_of(code, code.body, loads))
          return;
        if (!region.allocation) {
          throw Error(fmt::format(
              "tape, '{}': '{}' is another library's array, which the tape cannot copy; wrap it in a Buffer",
              code.name, parameter.label));
        }
        read.push_back(region);
      });
  return read;
}

Tape::Regions Tape::check_launch(const AnyKernel& kernel, int fixed, std::span<const std::byte> count,
                                 const Shadows& shadows, std::span<const detail::Argument> arguments) {
  Regions written;
  for_each_buffer(kernel, fixed, arguments,
                  [&](const ir::Kernel& code, const ir::Parameter& parameter, const detail::Region& region) {
                    const bool is_written = !code.arrays[parameter.array].is_read_only();
                    if (is_written) {
                      check_write(code.name, parameter.label, region);
                      written.push_back(region);
                    }
                    const auto found = std::ranges::find_if(shadows, [&](const auto& each) {
                      return lies_within(region, each.first) && lies_within(each.first, region);
                    });
                    watch_->before(code.name, parameter.label, region,
                                   found != shadows.end() ? found->second : Shadow::missing, is_written);
                    if (state_ != nullptr) launches_ += place_in(*state_, region);
                  });
  if (state_ == nullptr) return written;

  const auto note = [&](const void* bytes, std::size_t size) {
    launches_.append(static_cast<const char*>(bytes), size);
  };
  const ir::Kernel& code = kernel.state().code;
  launches_ += code.name;
  note(count.data(), count.size());
  for (const ir::Parameter& parameter : code.parameters) {
    if (parameter.is_buffer() || parameter.argument < fixed) continue;
    const detail::Argument& given = arguments[parameter.argument - fixed];
    if (given.value != nullptr && given.length == static_cast<std::size_t>(parameter.length))
      note(static_cast<const std::byte*>(given.value) + parameter.offset, ir::bytes_of(parameter.type));
  }
  return written;
}

void Tape::require_same_size(i64 from, i64 to) {
  if (from != to)
    throw Error(fmt::format(
        "tape, copy: one side has {} elements and the other {}; pass a slice of the longer", from, to));
}

void Tape::check_write(std::string_view name, std::string_view label, const detail::Region& region) const {
  const auto holds_it = [&](const AnyBuffer& buffer) { return lies_within(region, buffer.bytes.region()); };
  if (state_ == nullptr || region.bytes == 0 || std::ranges::any_of(*state_, holds_it) ||
      std::ranges::any_of(temporaries_, holds_it))
    return;
  throw Error(
      fmt::format("reverse_steps: '{}' writes '{}', which is not in the state, so its step could not be "
                  "repeated; add that buffer to the state",
                  name, label));
}

void Tape::add_adjoint(std::string_view name, const std::vector<AnyBuffer>& written,
                       std::function<void(const Stream&)> adjoint) {
  for (const AnyBuffer& buffer : written) {
    check_write(name, "its result", buffer.bytes.region());
    watch_->after(buffer.bytes.region());
    watch_->before(name, "its result", buffer.bytes.region(), Shadow::given, true);
  }
  if (is_recording_) adjoints_.push_back(std::move(adjoint));
}

detail::Region Tape::shadow_for(const detail::Region& temporary) {
  bytes_ += 2 * temporary.bytes;
  temporaries_.emplace_back(Buffer<u8>(temporary));
  const Buffer<u8> shadow = stream_.temporary<u8>(temporary.bytes);
  stream_.fill(shadow, 0);
  return shadow.region();
}

detail::Region Tape::copy_if_among(const detail::Region& region, const Regions* needed) {
  const auto is_it = [&](const detail::Region& each) {
    return lies_within(region, each) && lies_within(each, region);
  };
  if (!is_recording_ || (needed != nullptr && std::ranges::none_of(*needed, is_it))) return region;
  bytes_ += region.bytes;
  return copy_of(stream_, Buffer<u8>(region)).region();
}

void Tape::backward() {
  for (; !adjoints_.empty(); adjoints_.pop_back()) adjoints_.back()(stream_);
  temporaries_.clear();
  if (state_ == nullptr) watch_->keep_only({});
  bytes_ = 0;
}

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
    Tape::Regions kept;
    for (const AnyBuffer& buffer : state_) kept.push_back(buffer.bytes.region());
    watch_->keep_only(kept);
    const std::size_t digest = std::hash<std::string>()(tape.launches_);
    if (n == std::ssize(digests_)) digests_.push_back(digest);
    if (digests_[n] == digest) return;
    throw Error(fmt::format(
        "reverse_steps: step {} launched something else when it was repeated; a step may depend only on "
        "its number and on the state, so choose buffers and times by that number",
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
    for (const AnyBuffer& buffer : state_) copies.push_back(copy_of(stream_, buffer.bytes));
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
