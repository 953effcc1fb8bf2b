#pragma once

#include <functional>
#include <tuple>
#include <vector>

#include "sennit/derivative.hpp"

// Gradients of several launches in a row.
namespace sennit {

namespace detail {
class StepReversal;
}

/// A buffer of any type, as its bytes.
struct AnyBuffer {
  template <class T>
  AnyBuffer(const Buffer<T>& buffer) : bytes(buffer.region()) {}

  Buffer<u8> bytes;
};

template <class T>
using DualBuffer = Dual<Buffer<T>, Buffer<T>>;

/// Launches kernels, and later their adjoints in the opposite order. It keeps a copy of each buffer that an
/// adjoint will read, so the program may overwrite any of them in between.
class Tape {
public:
  /// Its adjoints may be `reproducible`, and cannot assign.
  explicit Tape(Stream stream, const AdjointOptions& options = {});

  const Stream& stream() const { return stream_; }
  const AdjointOptions& options() const { return options_; }

  /// Launches `kernel`. The arguments are those of its adjoint, whose shadows are not touched yet.
  template <class... P, class... Given>
  void launch(const Kernel<P...>& kernel, i64 count, const Given&... arguments) {
    record<P...>(kernel, 0, count, arguments...);
  }
  template <int Rank, class... P, class... Given>
  void launch(const GridKernel<Rank, P...>& kernel,
              const std::type_identity_t<std::array<i64, Rank>>& extents, const Given&... arguments) {
    record<P...>(kernel, Rank > 3 ? 2 : 1, extents, arguments...);
  }

  /// A buffer that lasts until the tape has gone back, with a shadow of zeros.
  template <class T>
  DualBuffer<T> temporary(i64 count) {
    const Buffer<T> value = stream_.temporary<T>(count);
    return {value, Buffer<T>(shadow_for(value.region()))};
  }

  /// For work whose adjoint you write yourself. Call this after the work, with the buffers that it
  /// wrote. `keep` gives the adjoint a copy of what a buffer holds now.
  void add_adjoint(std::string_view name, const std::vector<AnyBuffer>& written,
                   std::function<void(const Stream&)> adjoint);
  template <class Argument>
  Argument keep(Argument argument) {
    keep(argument, nullptr);
    return argument;
  }

  /// Launches the adjoints, and empties the tape. Set the shadows of the results first.
  void backward();
  /// The size of its copies and temporaries.
  i64 bytes() const { return bytes_; }

private:
  friend class detail::StepReversal;
  using Regions = std::vector<detail::Region>;

  template <class P, class Given>
  static const auto& value_of(const Given& argument) {
    if constexpr (detail::PassesAs<Given, P>) {
      return argument;
    } else {
      return argument.value;
    }
  }

  template <class... P, class Traced, class Count, class... Given>
  void record(const Traced& kernel, int fixed, const Count& count, const Given&... arguments) {
    using detail::Passed;
    check_writes(kernel, fixed, detail::arguments_of(Passed<P>(value_of<P>(arguments))...));
    if (!is_recording_) return stream_.launch(kernel, count, value_of<P>(arguments)...);

    const auto reverse = adjoint(kernel, options_);
    const Regions needed = buffers_read(
        reverse, fixed,
        detail::arguments_of(Passed<detail::Derived<detail::Derivative::adjoint, P>>(arguments)...));
    std::tuple<Given...> kept(arguments...);
    std::apply([&](auto&... each) { (this->keep(each, &needed), ...); }, kept);
    stream_.launch(kernel, count, value_of<P>(arguments)...);
    adjoints_.emplace_back([=](const Stream& stream) {
      std::apply([&](const auto&... each) { stream.launch(reverse, count, each...); }, kept);
    });
  }

  // These replace the buffers of an argument that are `needed`, or without a list all, by copies.
  template <class T>
  void keep(Buffer<T>& buffer, const Regions* needed) {
    buffer = Buffer<T>(copy_if_among(buffer.region(), needed));
  }
  template <class T, int Rank>
  void keep(View<T, Rank>& view, const Regions* needed) {
    view = {Buffer<T>(copy_if_among(view.buffer().region(), needed)), view.extents(), view.strides()};
  }
  template <class T>
  void keep(std::vector<Buffer<T>>& list, const Regions* needed) {
    for (Buffer<T>& buffer : list) keep(buffer, needed);
  }
  template <class Value, class Shadow>
  void keep(Dual<Value, Shadow>& dual, const Regions* needed) {
    keep(dual.value, needed);
    keep(dual.shadow, needed);
  }
  template <class Other>
  void keep(Other& other, const Regions* needed) {
    if constexpr (requires { other.sennit_members(); }) {
      std::apply([&]<class... Member>(
                     const Member&... each) { (this->keep(const_cast<Member&>(each), needed), ...); },
                 other.sennit_members());
    }
  }

  static Regions buffers_read(const AnyKernel& kernel, int fixed,
                              std::span<const detail::Argument> arguments);
  void check_writes(const AnyKernel& kernel, int fixed, std::span<const detail::Argument> arguments) const;
  void check_write(std::string_view name, std::string_view label, const detail::Region& region) const;
  detail::Region shadow_for(const detail::Region& temporary);
  detail::Region copy_if_among(const detail::Region& region, const Regions* needed);

  Stream stream_;
  AdjointOptions options_;
  std::vector<AnyBuffer> temporaries_;
  std::vector<std::function<void(const Stream&)>> adjoints_;
  i64 bytes_ = 0;
  /// In `reverse_steps`: whether this run of a step is the one to go back from, and what it may write.
  bool is_recording_ = true;
  const std::vector<AnyBuffer>* state_ = nullptr;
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
