#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "sennit/grid_nd.hpp"
#include "sennit/prepare.hpp"
#include "sennit/view.hpp"

// The derivatives of a kernel, which are kernels too. docs/derivatives.md says what is refused.
namespace sennit {

/// An argument with its *shadow*: its tangent, or its gradient. Arguments outside a Dual are constants.
template <class Value, class Shadow>
struct Dual {
  Dual(Value given, Shadow its_shadow) : value(std::move(given)), shadow(std::move(its_shadow)) {}

  Value value;
  Shadow shadow;
};

struct AdjointOptions {
  /// Gives the sums the same bits in every run, and on every device. It overrides the kernel's `fast_math`.
  bool reproducible = false;
  /// Replaces the shadows of the inputs, which need not have been written, and leaves those of `Out` buffers
  /// as they are. That moves less memory, and is what PyTorch and JAX expect.
  bool assigns = false;
};

/// What `check_gradient` found: the element at which the adjoint and the differences agree least.
struct GradientCheck {
  /// Their distance there, over the largest gradient by that parameter. It is infinite for a NaN.
  double error = 0;
  std::string parameter;
  i64 element = 0;
  double adjoint = 0;
  double difference = 0;
  /// How many numbers were compared.
  i64 compared = 0;
};

namespace detail {

enum class Derivative : u8 { tangent, adjoint };

/// The first `fixed` arguments of the derivative are those of `kernel`. Each later one becomes two.
std::shared_ptr<KernelState> derive(const AnyKernel& kernel, Derivative which, int fixed,
                                    const AdjointOptions& options);
GradientCheck check_gradient(const AnyKernel& kernel, int fixed, i64 count,
                             std::span<const Argument> arguments);

/// A derivative's parameter. It takes what a P takes, or a Dual of that and what a Shadow takes.
template <class P, class Shadow>
struct Paired {};

template <class Given, class P>
concept PassesAs = std::convertible_to<const Given&, Passed<P>>;

template <class P, class Shadow>
class Passed<Paired<P, Shadow>> {
public:
  using Kept = void;  // it is never a member of a parameter struct

  template <PassesAs<P> Given>
  Passed(const Given& constant) : value_(constant) {}
  template <PassesAs<P> Value, PassesAs<Shadow> Given>
  requires(!PassesAs<Dual<Value, Given>, P>) Passed(const Dual<Value, Given>& dual)
      : value_(dual.value), shadow_(std::in_place, dual.shadow) {}

  /// Each of the value's, and then its shadow or an empty one.
  auto arguments() const {
    const auto values = value_.arguments();
    const auto shadows = shadow_ ? shadow_->arguments() : decltype(values){};
    std::array<Argument, 2 * std::tuple_size_v<decltype(values)>> both;
    for (std::size_t i = 0; i < both.size(); ++i) both[i] = (i % 2 == 0 ? values : shadows)[i / 2];
    return both;
  }

private:
  Passed<P> value_;
  std::optional<Passed<Shadow>> shadow_;
};

/// What holds the gradient by a P. That by a number is added to a buffer.
template <class P>
struct GradientOf : std::type_identity<P> {};
template <class T>
struct GradientOf<Val<T>> : std::type_identity<InOut<T>> {};
template <class T>
struct GradientOf<std::vector<Val<T>>> : std::type_identity<InOut<T>> {};
template <class P, class Shadow>
struct GradientOf<Paired<P, Shadow>>
    : std::type_identity<Paired<typename GradientOf<P>::type, typename GradientOf<Shadow>::type>> {};

template <Derivative Which, class P>
using Derived = Paired<P, std::conditional_t<Which == Derivative::tangent, P, typename GradientOf<P>::type>>;

template <Derivative Which, class... P>
auto derivative_of(const Kernel<P...>& kernel, const AdjointOptions& options) {
  return Kernel<Derived<Which, P>...>(derive(kernel, Which, 0, options));
}

template <Derivative Which, int Rank, class... P>
auto derivative_of(const GridKernel<Rank, P...>& kernel, const AdjointOptions& options) {
  using Made = GridKernel<Rank, Derived<Which, P>...>;
  if constexpr (Rank <= 3) {
    return Made(Kernel<Val<long3>, Derived<Which, P>...>(derive(kernel, Which, 1, options)));
  } else {
    using Outer = Val<Divisors<Rank>>;
    return Made(GridKernel<3, Outer, Derived<Which, P>...>(
        Kernel<Val<long3>, Outer, Derived<Which, P>...>(derive(kernel, Which, 2, options))));
  }
}

/// An argument of the adjoint.
template <class P>
using AdjointArgument = Accepted<Derived<Derivative::adjoint, P>>;

/// Returns `use(fixed, count, arguments)` for a launch over a grid, whose extents become `fixed` more
/// arguments.
template <int Rank, class Use, class... P>
auto with_extents(const AnyKernel& kernel, const std::array<i64, Rank>& extents, const Use& use,
                  const Passed<P>&... arguments) {
  long3 grid{extents[Rank - 1], extents[Rank - 2], Rank == 3 ? extents[0] : 1};
  if constexpr (Rank <= 3) {
    return use(1, grid_groups(kernel, grid), arguments_of(Passed<Val<long3>>(grid), arguments...));
  } else {
    Divisors<Rank> divisors{};
    grid.z = fold_extents(kernel, extents, divisors);
    return use(2, grid_groups(kernel, grid),
               arguments_of(Passed<Val<long3>>(grid), Passed<Val<Divisors<Rank>>>(divisors), arguments...));
  }
}

void drop_derivative(Parts value);
/// Adds `slope` times the derivative of `x` to that of `value`.
void add_slope(Node& value, Parts x, Parts slope);
/// Lets only two derivatives by `x` be taken of the code that uses `value`.
void limit_order(Node& value, Parts x, Where where);

}  // namespace detail

/// `value`, as a constant to every derivative.
template <class T>
Val<T> without_derivative(const Val<T>& value) {
  Val<T> constant = value;
  detail::drop_derivative(constant.parts());
  return constant;
}

/// `value`, with `slope` times the derivative of `x` added to its own. For a vector or a struct, that is
/// summed over the floats.
template <std::floating_point Real, class T>
Val<Real> with_slope(const Val<Real>& value, const Val<T>& x, std::type_identity_t<Val<T>> slope) {
  Val<Real> result = value;
  Val<T> argument = x;
  detail::add_slope(*result.parts()[0], argument.parts(), slope.parts());
  return result;
}

/// A function of `Val`s that computes `y = function(x...)`, a float, and has the slopes `rule(x..., y)`: one
/// for each argument and of its type, in a tuple if there are several. Derivatives do not look inside
/// `function`.
template <class Computed, class Rule>
auto with_rule(Computed function, Rule rule, Where where = Where::here()) {
  return [=]<class... T>(const Val<T>&... x) {
    const auto value = function(without_derivative(x)...);
    using Result = Val<typename decltype(value)::Type>;
    const auto with_slopes_at = [&](const Result& y) {
      Result result = value;
      std::apply([&](const auto&... slope) { ((result = with_slope(result, x, slope)), ...); },
                 std::tuple<Val<T>...>(rule(x..., y)));
      return result;
    };
    // A second derivative needs that of y, which the rule gives too.
    Result innermost = value;
    std::apply([&](auto... each) { (detail::limit_order(*innermost.parts()[0], each.parts(), where), ...); },
               std::tuple<Val<T>...>(x...));
    return with_slopes_at(with_slopes_at(innermost));
  };
}

/// Forward mode. It does what `kernel` does, and gives each result's shadow its derivative along the shadows
/// of the inputs: `device.launch(tangent(f), n, Dual(x, dx), Dual(y, dy))`.
template <std::derived_from<AnyKernel> Traced>
auto tangent(const Traced& kernel) {
  return detail::derivative_of<detail::Derivative::tangent>(kernel, {});
}

/// Reverse mode. `device.launch(adjoint(f), n, Dual(x, x_bar), Dual(y, y_bar))` adds transpose(J) y_bar to
/// x_bar, and clears y_bar where `f` assigns y. Buffers must hold what they held before `f` ran, and are not
/// changed.
template <std::derived_from<AnyKernel> Traced>
auto adjoint(const Traced& kernel, const AdjointOptions& options = {}) {
  return detail::derivative_of<detail::Derivative::adjoint>(kernel, options);
}

/// Compares the adjoint, on the arguments' device, with central differences in double on the interpreter. It
/// takes the arguments of the adjoint, and changes none. The shadows only say what to differentiate.
template <class... P>
GradientCheck check_gradient(const Kernel<P...>& kernel, i64 count, detail::AdjointArgument<P>... arguments) {
  return detail::check_gradient(kernel, 0, count, detail::arguments_of(arguments...));
}

template <int Rank, class... P>
GradientCheck check_gradient(const GridKernel<Rank, P...>& kernel,
                             const std::type_identity_t<std::array<i64, Rank>>& extents,
                             detail::AdjointArgument<P>... arguments) {
  return detail::with_extents<Rank>(
      kernel, extents, [&](const auto&... launch) { return detail::check_gradient(kernel, launch...); },
      arguments...);
}

}  // namespace sennit
