#pragma once

#include <optional>

#include "sem/inversion/field.hpp"
#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

/// A place in the search, with the objective there.
struct Iterate {
  Field x;
  double value = 0;
  Field gradient{};  ///< In the objective's inner product.
};

/// A function that is never negative, to be made small within bounds.
class Objective {
public:
  virtual ~Objective() = default;

  /// Each has a part of x, and all make the same calls.
  virtual Ranks& ranks() const { return alone(); }
  /// Those of the inner product, all above zero. They repeat if x is longer.
  virtual std::span<const float> weights() const = 0;
  /// A guess at the inverse Hessian, up to a factor. It must be symmetric in that product, and not negative.
  virtual Field precondition(Field gradient) const = 0;
  /// Moves `x` inside the bounds.
  virtual void project(Field& x) const = 0;
  /// Nothing if there is no value at `x`.
  virtual std::optional<Iterate> evaluate(Field x) = 0;

  double inner_product(const Field& a, const Field& b) const;
};

/// Limited-memory BFGS on the values that no bound holds back, with a backtracking line search.
struct Lbfgs {
  /// What one step did to x and to the gradient.
  struct Secant {
    Field step;
    Field change;
  };
  struct Outcome {
    bool moved = false;  ///< If so, to the place that was evaluated last.
    int trials = 0;
    double largest_change = 0;
  };

  static constexpr std::size_t remembered = 6;
  /// The most by which a value of x changes in a step that knows no curvature, and in any other.
  static constexpr double first_change = 0.02;
  static constexpr double most_change = 0.1;

  /// Takes one step that lowers the objective, if it can find any.
  Outcome step(Objective& objective);
  /// Remembers the step there.
  void move_to(Iterate next);

  Iterate current;
  std::vector<Secant> secants{};  ///< The oldest first.
};

}  // namespace sennit::sem
