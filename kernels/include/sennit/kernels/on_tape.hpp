#pragma once

#include "sennit/error.hpp"
#include "sennit/kernels/matmul.hpp"
#include "sennit/kernels/reduce.hpp"
#include "sennit/kernels/scan.hpp"
#include "sennit/tape.hpp"

// The library's reductions, scans and matrix products, on a tape. Each call takes a `Tape` in place of the
// stream, and a `Dual` in place of each buffer or view that is not a constant.
namespace sennit {
namespace detail::taped {

/// A constant has an empty shadow.
template <class T>
DualBuffer<T> dual(const Buffer<T>& constant) {
  return {constant, {}};
}
template <class T, int Rank>
Dual<View<T, Rank>, View<T, Rank>> dual(const View<T, Rank>& constant) {
  return {constant, View<T, Rank>({}, {})};
}
template <class Value>
const Dual<Value, Value>& dual(const Dual<Value, Value>& given) {
  return given;
}

template <class T>
void require_shadow_fits(std::string_view operation, const DualBuffer<T>& buffer) {
  if (!buffer.shadow.empty())
    tiles::require_size(operation, "a shadow", buffer.shadow.size(), buffer.value.size());
}

template <class T>
void running_sum(Tape& tape, ScanKind kind, const DualBuffer<T>& from, const DualBuffer<T>& to) {
  static const auto take = for_each("take_reversed", [](Val<i64> i, InOut<T> gradients, Out<T> reversed) {
    reversed[reversed.size() - 1 - i] = gradients[i];
    gradients[i] = Val<T>(T{});
  });
  static const auto add = for_each("add_reversed", [](Val<i64> i, In<T> reversed, InOut<T> gradients) {
    gradients[i] += reversed[reversed.size() - 1 - i];
  });
  require_shadow_fits("scan", from);
  require_shadow_fits("scan", to);
  const Scan<T>& sums = tiles::running_sum<T, T>(tape.stream().device(), kind);
  tape.run("scan", {from}, {to}, [&] {
    sums(tape.stream(), from.value, to.value);
    // The adjoint of a running sum is the same from the other end.
    return [&sums, from_bar = from.shadow, to_bar = to.shadow](const Stream& stream) {
      const Buffer<T> reversed = stream.temporary<T>(to_bar.size());
      stream.launch(take, to_bar.size(), to_bar, reversed);
      if (from_bar.empty() || to_bar.empty()) return;
      sums(stream, reversed, reversed);
      stream.launch(add, from_bar.size(), reversed, from_bar);
    };
  });
}

template <class T, int Rank>
View<T, 3> as_batch(const View<T, Rank>& view, bool transposes = false) {
  std::array<i64, 3> extents{1};
  std::array<i64, 3> strides{};
  for (int d = 0; d < Rank; ++d) {
    const int from = transposes && d >= Rank - 2 ? 2 * Rank - 3 - d : d;
    extents[3 - Rank + d] = view.extents()[from];
    strides[3 - Rank + d] = view.strides()[from];
  }
  return {view.buffer(), extents, strides};
}

/// Adds the product of `a` and `b` to a shadow. Where that repeats its elements, as that of one matrix for a
/// whole batch does, the adjoint of a copy finds the sums.
template <class T>
void add_product(const Stream& stream, const AdjointOptions& options, const View<T, 3>& a,
                 const View<T, 3>& b, const View<T, 3>& shadow, Precision precision) {
  static const auto copy =
      for_each_3d("matmul_factor", [](Val<i64> z, Val<i64> y, Val<i64> x, InView<T, 3, Contiguous::none> from,
                                      OutView<T, 3> to) { to(z, y, x) = from(z, y, x); });
  const auto [batches, rows, columns] = shadow.extents();
  const auto packed = [&, count = batches * rows * columns] {
    return View<T, 3>(stream.temporary<T>(count), shadow.extents());
  };
  const View<T, 3> product = packed();
  matmul(stream, a, b, product, precision);
  // The values are never looked at.
  const View<T, 3> values(stream.temporary<T>(shadow.buffer().size()), shadow.extents(), shadow.strides());
  stream.launch(adjoint(copy, options), shadow.extents(), Dual(values, shadow), Dual(packed(), product));
}

/// Launches the product, and returns its adjoint.
template <class T, int Rank>
Tape::Adjoint matmul(Tape& tape, const Dual<View<T, Rank>, View<T, Rank>>& a,
                     const Dual<View<T, Rank>, View<T, Rank>>& b, const Dual<View<T, Rank>, View<T, Rank>>& c,
                     Precision precision) {
  static_assert(Float<T>, "a product on a tape is of floats or doubles");
  static const auto clear = for_each_3d(
      "matmul_clear",
      [](Val<i64> z, Val<i64> y, Val<i64> x, OutView<T, 3, Contiguous::none> to) { to(z, y, x) = 0; });
  const auto is_active = [](const auto& each) {
    if (each.shadow.buffer().empty()) return false;
    if (each.shadow.extents() == each.value.extents() && each.shadow.strides() == each.value.strides())
      return true;
    throw Error("matmul: a shadow has other extents or strides than its matrix");
  };
  const bool has_a = is_active(a);
  const bool has_b = is_active(b);
  const bool has_c = is_active(c);
  sennit::matmul(tape.stream(), a.value, b.value, c.value, precision);
  // Each factor's gradient needs the other factor.
  const auto turned = [&](const auto& factor, bool is_needed) {
    return as_batch(is_needed ? tape.keep(factor.value) : factor.value, true);
  };
  return [=, options = tape.options(), left = turned(a, has_b && has_c),
          right = turned(b, has_a && has_c)](const Stream& stream) {
    if (!has_c) return;
    const View<T, 3> c_bar = as_batch(c.shadow);
    if (has_a) add_product<T>(stream, options, c_bar, right, as_batch(a.shadow), precision);
    if (has_b) add_product<T>(stream, options, left, c_bar, as_batch(b.shadow), precision);
    stream.launch(clear, c_bar.extents(), c_bar);
  };
}

}  // namespace detail::taped

/// `reduction(stream, inputs..., result)`, with any operator and transform.
template <class Result, class... Inputs, class... Given>
requires(sizeof...(Given) == sizeof...(Inputs) + 1) void reduce(Tape& tape,
                                                                const Reduction<Result, Inputs...>& reduction,
                                                                const Given&... inputs_and_result) {
  const std::tuple<const Given&...> all(inputs_and_result...);
  const auto size_of = [](const auto& argument) { return detail::taped::dual(argument).value.size(); };
  const auto& result = std::get<sizeof...(Inputs)>(all);
  detail::tiles::require_size("reduce", "the result", size_of(result), 1);
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    const i64 count = std::max({size_of(std::get<I>(all))...});
    (detail::tiles::require_size("reduce", "an input", size_of(std::get<I>(all)), count), ...);
    const i64 groups = detail::tiles::groups_for(reduction.tiling(), count);
    if (groups == 1) return tape.launch(reduction.kernel(), 1, std::get<I>(all)..., result);
    const DualBuffer<Result> partials = tape.temporary<Result>(groups);
    tape.launch(reduction.kernel(), groups, std::get<I>(all)..., partials);
    tape.launch(reduction.partials_kernel(), 1, partials, result);
  }
  (std::index_sequence_for<Inputs...>{});
}

template <detail::Float T>
void sum(Tape& tape, const DualBuffer<T>& values, const DualBuffer<T>& result) {
  static const auto spread =
      for_each("spread", [](Val<i64> i, In<T> total, InOut<T> each) { each[i] += total[0]; });
  detail::taped::require_shadow_fits("sum", values);
  detail::taped::require_shadow_fits("sum", result);
  tape.run("sum", {values}, {result}, [&] {
    sum(tape.stream(), values.value, result.value);
    return [each = values.shadow, total = result.shadow](const Stream& stream) {
      if (total.empty()) return;
      stream.launch(spread, each.size(), total, each);
      stream.fill(total, 0);
    };
  });
}

/// The gradient goes to one of the values that are equal to the result.
template <detail::Float T>
void min(Tape& tape, const DualBuffer<T>& values, const DualBuffer<T>& result) {
  detail::tiles::require_values("min", values.value.size());
  reduce(tape, detail::tiles::extreme<T>(tape.stream().device(), false), values, result);
}

template <detail::Float T>
void max(Tape& tape, const DualBuffer<T>& values, const DualBuffer<T>& result) {
  detail::tiles::require_values("max", values.value.size());
  reduce(tape, detail::tiles::extreme<T>(tape.stream().device(), true), values, result);
}

/// `combination(stream, from, to)`, with any operator. It must not be one that checks for overflow.
template <class T, class Input>
void scan(Tape& tape, const Scan<T, Input>& combination, const DualBuffer<Input>& from,
          const DualBuffer<T>& to) {
  if (combination.is_checked())
    throw Error("scan: one that checks for overflow waits for the stream, and cannot be on a tape");
  detail::tiles::require_size("scan", "the output", to.value.size(), from.value.size());
  const i64 groups = combination.tiling().tiles(to.value.size());
  if (std::is_same_v<Input, T> && detail::tiles::is_same(from.value.region(), to.value.region()))
    return tape.launch(combination.in_place_kernel(), groups, to, Buffer<u32>());
  tape.launch(combination.kernel(), groups, from, to, Buffer<u32>());
}

template <detail::Float T>
void inclusive_scan(Tape& tape, const DualBuffer<T>& from, const DualBuffer<T>& to) {
  detail::taped::running_sum(tape, ScanKind::inclusive, from, to);
}

template <detail::Float T>
void exclusive_scan(Tape& tape, const DualBuffer<T>& from, const DualBuffer<T>& to) {
  detail::taped::running_sum(tape, ScanKind::exclusive, from, to);
}

/// The adjoint is two more products, with the same precision.
template <class Left, class Right, class Product>
void matmul(Tape& tape, const Left& a, const Right& b, const Product& c,
            Precision precision = Precision::full) {
  using detail::taped::dual;
  tape.run("matmul", {a, b}, {c},
           [&] { return detail::taped::matmul(tape, dual(a), dual(b), dual(c), precision); });
}

}  // namespace sennit
