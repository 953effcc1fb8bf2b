#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sennit/derivative.hpp"

// Gradients of several launches in a row.
namespace sennit {

namespace detail {
class StepReversal;
class TapeWatch;
struct TapeAccess;
}  // namespace detail

/// A buffer of any type, as its bytes.
struct AnyBuffer {
  template <class T>
  AnyBuffer(const Buffer<T>& buffer) : bytes(buffer.region()) {}

  Buffer<u8> bytes;
};

template <class T>
using DualBuffer = Dual<Buffer<T>, Buffer<T>>;

/// A buffer or a view of any type, alone or in a `Dual`.
struct TapeArgument {
  TapeArgument() = default;
  template <class T>
  TapeArgument(const Buffer<T>& constant) : value(constant.region()) {}
  template <class T, int Rank>
  TapeArgument(const View<T, Rank>& constant) : TapeArgument(constant.buffer()) {}
  template <class Value>
  TapeArgument(const Dual<Value, Value>& dual)
      : value(TapeArgument(dual.value).value), shadow(TapeArgument(dual.shadow).value) {}

  detail::Region value;
  std::optional<detail::Region> shadow;
};

/// Launches kernels, and later their adjoints in the opposite order. It keeps a copy of each buffer that an
/// adjoint will read. Between its launches, only the tape may write a buffer that has a shadow.
class Tape {
public:
  using Adjoint = std::function<void(const Stream&)>;

  /// Its adjoints may be `reproducible`, and cannot assign.
  explicit Tape(Stream stream, const AdjointOptions& options = {});

  const Stream& stream() const { return stream_; }
  const AdjointOptions& options() const { return options_; }

  /// Launches `kernel`. The arguments are those of its adjoint, whose shadows are not touched yet.
  template <class... P>
  void launch(const Kernel<P...>& kernel, i64 count, detail::AdjointArgument<P>... arguments) {
    launch_erased(kernel, 0, count, detail::arguments_of(arguments...));
  }
  template <int Rank, class... P>
  void launch(const GridKernel<Rank, P...>& kernel,
              const std::type_identity_t<std::array<i64, Rank>>& extents,
              detail::AdjointArgument<P>... arguments) {
    detail::with_extents<Rank>(
        kernel, extents, [&](const auto&... launch) { this->launch_erased(kernel, launch...); },
        arguments...);
  }

  /// `stream.copy` and `stream.fill`, with their adjoints.
  template <class T>
  void copy(const DualBuffer<T>& from, const DualBuffer<T>& to) {
    static const auto made =
        for_each("copy", [](Val<i64> i, In<T> x, Out<T> y) { y[i] = x[i]; }, {.labels = {"from", "to"}});
    require_same_size(from.value.size(), to.value.size());
    will_replace(to);
    launch(made, to.value.size(), from, to);
  }
  template <class T>
  void fill(const DualBuffer<T>& to, const std::type_identity_t<T>& value) {
    static const auto made =
        for_each("fill", [](Val<i64> i, Val<T> x, Out<T> y) { y[i] = x; }, {.labels = {"value", "to"}});
    will_replace(to);
    launch(made, to.value.size(), value, to);
  }

  /// A buffer that lasts until the tape has gone back, with a shadow of zeros.
  template <class T>
  DualBuffer<T> temporary(i64 count) {
    const Buffer<T> value = stream_.temporary<T>(count);
    return {value, Buffer<T>(shadow_for(value.region()))};
  }

  /// Calls `work`, which reads `inputs` and writes `results` on the tape's stream, and returns its adjoint.
  /// That must add to the shadows of the inputs, and clear those of the results that the work overwrites.
  void run(std::string_view name, const std::vector<TapeArgument>& inputs,
           const std::vector<TapeArgument>& results, const std::function<Adjoint()>& work);
  /// For such an adjoint: a copy of what a buffer holds now.
  template <class T>
  Buffer<T> keep(const Buffer<T>& buffer) {
    return Buffer<T>(copy_for_adjoint(buffer.region()));
  }
  template <class T, int Rank>
  View<T, Rank> keep(const View<T, Rank>& view) {
    return {keep(view.buffer()), view.extents(), view.strides()};
  }

  /// Launches the adjoints, and empties the tape. Set the shadows of the results first.
  void backward();
  /// The size of its copies and temporaries.
  i64 bytes() const { return bytes_; }

private:
  friend class detail::StepReversal;

  void launch_erased(const AnyKernel& kernel, int fixed, i64 count,
                     std::span<const detail::Argument> arguments);
  void run_watched(std::string_view name, std::span<const detail::TapeAccess> accesses,
                   const std::function<Adjoint()>& work);
  Adjoint adjoint_of_launch(const AnyKernel& kernel, int fixed, i64 count,
                            std::span<const detail::Argument> arguments);
  void will_replace(const TapeArgument& argument);
  static void require_same_size(i64 from, i64 to);
  void require_in_state(std::string_view name, const detail::TapeAccess& access) const;
  /// Which memory a step uses, and for a constant how often that has been written.
  std::string place_in_step(const detail::Region& value, std::span<const detail::TapeAccess> accesses) const;
  detail::Region shadow_for(const detail::Region& temporary);
  detail::Region copy_for_adjoint(const detail::Region& region);

  Stream stream_;
  AdjointOptions options_;
  std::vector<AnyBuffer> temporaries_;
  std::vector<Adjoint> adjoints_;
  i64 bytes_ = 0;
  std::shared_ptr<detail::TapeWatch> watch_;
  /// In `reverse_steps`: whether this run of a step is the one to go back from, and what it may write.
  bool is_recording_ = true;
  const std::vector<AnyBuffer>* state_ = nullptr;
  /// There, too: the launches so far, which a repeat of the step must match.
  std::string launches_;
};

/// Runs `step(tape, n)` for each n below `steps`, and then the adjoints of all their launches, without
/// keeping them all. `state` lists the buffers that the steps write. It is copied at most `checkpoints` times
/// at once, and once more so that it can be left as the last step left it. Steps are repeated from those
/// copies: with c of them, C(c + r, c) steps run at most r + 1 times each.
void reverse_steps(const Stream& stream, i64 steps, int checkpoints, const std::vector<AnyBuffer>& state,
                   const std::function<void(Tape&, i64)>& step, const AdjointOptions& options = {});

struct MemoryLimit {
  i64 bytes;
};
/// The same, with as many checkpoints as fit `limit` beside the last state and the largest tape of a
/// step, which one more run of the steps measures. It throws, with the state as it was, if not even one fits.
void reverse_steps(const Stream& stream, i64 steps, MemoryLimit limit, const std::vector<AnyBuffer>& state,
                   const std::function<void(Tape&, i64)>& step, const AdjointOptions& options = {});

}  // namespace sennit
