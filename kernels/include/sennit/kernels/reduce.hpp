#pragma once

#include <algorithm>
#include <limits>
#include <tuple>

#include "sennit/kernels/exact_sum.hpp"
#include "sennit/kernels/ordering.hpp"
#include "sennit/kernels/tiling.hpp"

// Reductions of whole buffers. A call that returns its result waits for the stream; one that is given a
// buffer of one element for it does not. Floats round the same way each time on one device, and differently
// on another.
namespace sennit {
namespace detail::tiles {
/// How many groups share `count` values.
i64 groups_for(const Tiling& tiling, i64 count);
}  // namespace detail::tiles

/// Combines `transform(inputs[i]...)` over all i. Make it once, for a device, and call it many times.
template <class Result, class... Inputs>
class Reduction {
public:
  /// It must be associative and commutative.
  using Operator = std::function<Val<Result>(Val<Result>, Val<Result>)>;

  /// `transform` takes one `Val` from each input and, if it likes, their index as a last `Val<i64>`.
  template <class Transform>
  Reduction(const Tiling& tiling, const detail::Fitting<Result>& identity, const Operator& op,
            const Transform& transform)
      : tiling_(tiling),
        first_(make<Inputs...>("reduce", tiling, identity, op,
                               [&](Val<Inputs>... values, [[maybe_unused]] Val<i64> index) -> Val<Result> {
                                 if constexpr (std::is_invocable_v<Transform, Val<Inputs>...>) {
                                   return transform(values...);
                                 } else {
                                   return transform(values..., index);
                                 }
                               })),
        second_(make<Result>("reduce_partials", {tiling.items, 4, 1}, identity, op,
                             [](Val<Result> partial, Val<i64>) { return partial; })) {}

  template <class Transform>
  Reduction(const Traits& traits, const detail::Fitting<Result>& identity, const Operator& op,
            const Transform& transform)
      : Reduction(Tiling::for_reduce(traits, std::max({sizeof(Inputs)...})), identity, op, transform) {}

  /// For one input, which is only converted to `Result`.
  Reduction(const Traits& traits, const detail::Fitting<Result>& identity, const Operator& op)
      : Reduction(traits, identity, op,
                  [](Val<Inputs>... value) { return detail::tiles::converted<Result>(value...); }) {}

  void operator()(const Stream& stream, const Buffer<Inputs>&... inputs, const Buffer<Result>& result) const {
    const i64 count = std::max({inputs.size()...});
    (detail::tiles::require_size("reduce", "an input", inputs.size(), count), ...);
    detail::tiles::require_size("reduce", "the result", result.size(), 1);
    const i64 groups = detail::tiles::groups_for(tiling_, count);
    if (groups == 1) return stream.launch(first_, 1, inputs..., result);
    const Buffer<Result> partials = stream.temporary<Result>(groups);
    stream.launch(first_, groups, inputs..., partials);
    stream.launch(second_, 1, partials, result);
  }

  Result operator()(const Stream& stream, const Buffer<Inputs>&... inputs) const {
    const Buffer<Result> result = stream.temporary<Result>(1);
    (*this)(stream, inputs..., result);
    return detail::tiles::read_one(stream, result);
  }

  /// The kernel that reads the inputs, for `emit`.
  const Kernel<In<Inputs>..., Out<Result>>& kernel() const { return first_; }
  /// That which combines the results of its groups.
  const Kernel<In<Result>, Out<Result>>& partials_kernel() const { return second_; }
  const Tiling& tiling() const { return tiling_; }

private:
  template <class... T>
  static Kernel<In<T>..., Out<Result>> make(
      std::string_view name, const Tiling& tiling, const Result& identity, const Operator& op,
      const std::type_identity_t<std::function<Val<Result>(Val<T>..., Val<i64>)>>& transform) {
    return sennit::kernel(name, tiling.group_size(), [&](Group g, In<T>... inputs, Out<Result> partials) {
      const auto own = g.per_item<Result>();
      g.each([&](Val<i32>) { own[0] = Val<Result>(identity); });
      const auto take_runs = [&](const std::vector<detail::tiles::Run>& runs) {
        std::vector<Val<Result>> terms;
        for (const auto& run : runs) {
          const auto take = [&](const auto&... loaded) {
            for (int i = 0; i < run.length; ++i) terms.push_back(transform(loaded[i]..., run.place(i)));
          };
          take(run.load(inputs)...);
        }
        // Pairwise: the steps do not wait for each other, and floats round less.
        for (std::size_t i = 0; i + 1 < terms.size(); i += 2) terms.push_back(op(terms[i], terms[i + 1]));
        own[0] = op(own[0], terms.back());
      };
      detail::tiles::each_in_share(g, tiling, std::get<0>(std::tie(inputs...)).size(), take_runs,
                                   [&](Val<i64> i) { own[0] = op(own[0], transform(inputs[i]..., i)); });
      const Val<Result> total = g.reduce(own, op);
      partials[g.id()] = total;
    });
  }

  Tiling tiling_;
  Kernel<In<Inputs>..., Out<Result>> first_;
  Kernel<In<Result>, Out<Result>> second_;
};

/// These two trace their kernels on every call; a `Reduction` keeps them.
template <class T, class Operator>
T reduce(const Stream& stream, const Buffer<T>& values, const detail::Fitting<T>& identity,
         const Operator& op) {
  return Reduction<T, T>(stream.device().traits(), identity, op)(stream, values);
}

template <class T, class Result, class Operator, class Transform>
Result transform_reduce(const Stream& stream, const Buffer<T>& values, const Result& identity,
                        const Operator& op, const Transform& transform) {
  return Reduction<Result, T>(stream.device().traits(), identity, op, transform)(stream, values);
}

/// Integers are summed as i64 or u64, and everything else as it is.
template <class T>
using SumOf = std::conditional_t<std::is_integral_v<T>, std::conditional_t<std::is_signed_v<T>, i64, u64>, T>;

namespace detail::tiles {

void require_values(std::string_view operation, i64 count);
/// Throws unless `total` fits 64 bits.
void require_fit(i128 total, bool is_signed);
/// Of two ranks with their indices, the lower; of equal ones, the earlier.
Val<long2> first_lowest(Val<long2> a, Val<long2> b);

/// A number that is lowest for the wanted extreme, and highest for a NaN.
template <class T>
Val<i64> rank_of(Val<T> value, bool wants_max) {
  Val<ordering::Key<T>> key = ordering::key_of(value);
  if (wants_max) key = ~key;
  if constexpr (Float<T>) key = select(isnan(value), std::numeric_limits<ordering::Key<T>>::max(), key);
  return sizeof(T) == 8 ? cast<i64>(key) ^ std::numeric_limits<i64>::min() : cast<i64>(key);
}

template <class T>
const auto& extreme(const Device& device, bool wants_max) {
  return device.cached(wants_max ? "max" : "min", [&] {
    using Limits = std::numeric_limits<T>;
    const T identity = Float<T> ? Limits::quiet_NaN() : wants_max ? Limits::lowest() : Limits::max();
    return Reduction<T, T>(device.traits(), identity,
                           [&](Val<T> a, Val<T> b) { return wants_max ? max(a, b) : min(a, b); });
  });
}

template <class T>
Buffer<i64> place_of_extreme(const Stream& stream, const Buffer<T>& values, bool wants_max) {
  const char* name = wants_max ? "argmax" : "argmin";
  require_values(name, values.size());
  const auto& reduction = stream.device().cached(name, [&] {
    constexpr i64 last = std::numeric_limits<i64>::max();
    return Reduction<long2, T>(
        stream.device().traits(), {last, last}, first_lowest,
        [&](Val<T> value, Val<i64> index) { return Val<long2>(rank_of(value, wants_max), index); });
  });
  const Buffer<long2> found = stream.temporary<long2>(1);
  reduction(stream, values, found);
  return found.as<i64>().slice(1, 1);
}

}  // namespace detail::tiles

/// Floats are rounded on the way; `exact_sum` does not round. An integer total that does not fit 64 bits
/// throws, so where it might not (64-bit values, or more than 2^32 values) this waits for the stream.
template <class T>
void sum(const Stream& stream, const Buffer<T>& values, const Buffer<SumOf<T>>& result) {
  if constexpr (detail::Integer<T>) {
    if (sizeof(T) == 8 || values.size() > i64{1} << 32) {
      detail::tiles::require_size("sum", "the result", result.size(), 1);
      const i128 total = exact_sum(stream, values);
      detail::tiles::require_fit(total, std::is_signed_v<T>);
      return stream.fill(result, static_cast<SumOf<T>>(total));
    }
  }
  const Device device = stream.device();
  device.cached("sum", [&] { return Reduction<SumOf<T>, T>(device.traits(), {}, Plus{}); })(stream, values,
                                                                                            result);
}

template <class T>
SumOf<T> sum(const Stream& stream, const Buffer<T>& values) {
  const auto result = stream.temporary<SumOf<T>>(1);
  sum(stream, values, result);
  return detail::tiles::read_one(stream, result);
}

// The rest throw if there are no values. They pass over NaNs unless all values are, and put -0.0 below +0.0.

template <class T>
void min(const Stream& stream, const Buffer<T>& values, const Buffer<T>& result) {
  detail::tiles::require_values("min", values.size());
  detail::tiles::extreme<T>(stream.device(), false)(stream, values, result);
}

template <class T>
T min(const Stream& stream, const Buffer<T>& values) {
  detail::tiles::require_values("min", values.size());
  return detail::tiles::extreme<T>(stream.device(), false)(stream, values);
}

template <class T>
void max(const Stream& stream, const Buffer<T>& values, const Buffer<T>& result) {
  detail::tiles::require_values("max", values.size());
  detail::tiles::extreme<T>(stream.device(), true)(stream, values, result);
}

template <class T>
T max(const Stream& stream, const Buffer<T>& values) {
  detail::tiles::require_values("max", values.size());
  return detail::tiles::extreme<T>(stream.device(), true)(stream, values);
}

/// The index of the first of the lowest values.
template <class T>
void argmin(const Stream& stream, const Buffer<T>& values, const Buffer<i64>& result) {
  stream.copy(detail::tiles::place_of_extreme(stream, values, false), result);
}

template <class T>
i64 argmin(const Stream& stream, const Buffer<T>& values) {
  return detail::tiles::read_one(stream, detail::tiles::place_of_extreme(stream, values, false));
}

/// The index of the first of the highest values.
template <class T>
void argmax(const Stream& stream, const Buffer<T>& values, const Buffer<i64>& result) {
  stream.copy(detail::tiles::place_of_extreme(stream, values, true), result);
}

template <class T>
i64 argmax(const Stream& stream, const Buffer<T>& values) {
  return detail::tiles::read_one(stream, detail::tiles::place_of_extreme(stream, values, true));
}

}  // namespace sennit
