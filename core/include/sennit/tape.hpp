#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "sennit/derivative.hpp"
#include "sennit/detail/tape_watch.hpp"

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
/// adjoint will read. Between its launches, only the tape may write a buffer that has a shadow.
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

  /// `stream.copy` and `stream.fill`, with their adjoints.
  template <class T>
  void copy(const DualBuffer<T>& from, const DualBuffer<T>& to) {
    static const auto made =
        for_each("copy", [](Val<i64> i, In<T> x, Out<T> y) { y[i] = x[i]; }, {.labels = {"from", "to"}});
    require_same_size(from.value.size(), to.value.size());
    watch_->forget(to.value.region());
    launch(made, to.value.size(), from, to);
  }
  template <class T>
  void fill(const DualBuffer<T>& to, const std::type_identity_t<T>& value) {
    static const auto made =
        for_each("fill", [](Val<i64> i, Val<T> x, Out<T> y) { y[i] = x; }, {.labels = {"value", "to"}});
    watch_->forget(to.value.region());
    launch(made, to.value.size(), value, to);
  }

  /// A buffer that lasts until the tape has gone back, with a shadow of zeros.
  template <class T>
  DualBuffer<T> temporary(i64 count) {
    const Buffer<T> value = stream_.temporary<T>(count);
    return {value, Buffer<T>(shadow_for(value.region()))};
  }

  /// For work whose adjoint you write yourself. Call `will_use` before the work, for each `Dual` that it
  /// reads or writes, and `add_adjoint` after it. `keep` gives the adjoint a copy of what a buffer holds now.
  template <class Value>
  void will_use(std::string_view name, const Dual<Value, Value>& argument) {
    Shadows shadows;
    list_shadows(argument.value, argument.shadow, shadows);
    for (const auto& [value, shadow] : shadows) watch_->before(name, "an argument", value, shadow, false);
  }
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
  using Shadow = detail::TapeWatch::Shadow;
  using Shadows = std::vector<std::pair<detail::Region, Shadow>>;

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
    Shadows shadows;
    (list_shadows(arguments, shadows), ...);
    const Regions written = check_launch(kernel, fixed, std::as_bytes(std::span(&count, 1)), shadows,
                                         detail::arguments_of(Passed<P>(value_of<P>(arguments))...));
    const auto go_forwards = [&] {
      stream_.launch(kernel, count, value_of<P>(arguments)...);
      for (const detail::Region& region : written) watch_->after(region);
    };
    if (!is_recording_) return go_forwards();

    const auto reverse = adjoint(kernel, options_);
    const Regions needed = buffers_read(
        reverse, fixed,
        detail::arguments_of(Passed<detail::Derived<detail::Derivative::adjoint, P>>(arguments)...));
    std::tuple<Given...> kept(arguments...);
    std::apply([&](auto&... each) { (this->keep(each, &needed), ...); }, kept);
    go_forwards();
    adjoints_.emplace_back([=](const Stream& stream) {
      std::apply([&](const auto&... each) { stream.launch(reverse, count, each...); }, kept);
    });
  }

  // These list the buffers inside a `Dual`.
  template <class Constant>
  static void list_shadows(const Constant&, Shadows&) {}
  template <class Value, class Its>
  static void list_shadows(const Dual<Value, Its>& dual, Shadows& all) {
    list_shadows(dual.value, dual.shadow, all);
  }
  template <class Value, class Its>
  static void list_shadows(const Value& value, const Its& shadow, Shadows& all) {
    if constexpr (requires { value.region(), shadow.empty(); }) {
      all.emplace_back(value.region(), shadow.empty() ? Shadow::empty : Shadow::given);
    } else if constexpr (requires { value.buffer(), shadow.buffer(); }) {
      list_shadows(value.buffer(), shadow.buffer(), all);
    } else if constexpr (requires { value.at(0).region(), shadow.at(0).empty(); }) {
      for (std::size_t i = 0; i < value.size() && i < shadow.size(); ++i)
        list_shadows(value[i], shadow[i], all);
    } else if constexpr (requires { value.sennit_members(), shadow.sennit_members(); }) {
      const auto values = value.sennit_members();
      const auto shadows = shadow.sennit_members();
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        (list_shadows(std::get<I>(values), std::get<I>(shadows), all), ...);
      }
      (std::make_index_sequence<std::tuple_size_v<decltype(values)>>{});
    }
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
  template <class Value, class Its>
  void keep(Dual<Value, Its>& dual, const Regions* needed) {
    keep(dual.value, needed);
    if (needed != nullptr) keep(dual.shadow, needed);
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
  /// Returns the buffers that it will write.
  Regions check_launch(const AnyKernel& kernel, int fixed, std::span<const std::byte> count,
                       const Shadows& shadows, std::span<const detail::Argument> arguments);
  static void require_same_size(i64 from, i64 to);
  void check_write(std::string_view name, std::string_view label, const detail::Region& region) const;
  detail::Region shadow_for(const detail::Region& temporary);
  detail::Region copy_if_among(const detail::Region& region, const Regions* needed);

  Stream stream_;
  AdjointOptions options_;
  std::vector<AnyBuffer> temporaries_;
  std::vector<std::function<void(const Stream&)>> adjoints_;
  i64 bytes_ = 0;
  std::shared_ptr<detail::TapeWatch> watch_ = std::make_shared<detail::TapeWatch>();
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
