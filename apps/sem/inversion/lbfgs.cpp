#include "sem/inversion/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "sem/survey/series.hpp"

namespace sennit::sem {
namespace {

Field plus_multiple(Field sum, double factor, const Field& term) {
  for_each_value(sum.size(), [&](std::size_t i) { sum[i] = static_cast<float>(sum[i] + factor * term[i]); });
  return sum;
}

Field multiple_of(double factor, Field field) {
  for_each_value(field.size(), [&](std::size_t i) { field[i] = static_cast<float>(factor * field[i]); });
  return field;
}

/// The values of x that a step downhill would move, as opposed to those that it presses against a bound.
class FreeValues {
public:
  FreeValues(const Objective& objective, const Iterate& at) : moves_(at.x) {
    constexpr float probe = 1e-4F;
    for_each_value(moves_.size(), [&](std::size_t i) { moves_[i] -= std::copysign(probe, at.gradient[i]); });
    objective.project(moves_);
    for_each_value(moves_.size(), [&](std::size_t i) { moves_[i] -= at.x[i]; });
  }

  /// With the others set to zero.
  Field of(Field field) const {
    for_each_value(field.size(), [&](std::size_t i) { field[i] = moves_[i] != 0 ? field[i] : 0; });
    return field;
  }

private:
  Field moves_;
};

/// Nocedal's two loops. Secants along which the objective does not curve upward are passed over.
Field search_direction(const Objective& objective, const Iterate& at,
                       std::span<const Lbfgs::Secant> secants) {
  const FreeValues free(objective, at);
  Field downhill = free.of(multiple_of(-1, at.gradient));
  std::vector<double> curvatures(secants.size());
  std::vector<double> shares(secants.size());
  double scale = 0;
  for (std::size_t i = secants.size(); i-- > 0;) {
    const Field change = free.of(secants[i].change);
    curvatures[i] = objective.inner_product(secants[i].step, change);
    if (!(curvatures[i] > 0)) continue;
    if (scale == 0) scale = curvatures[i] / objective.inner_product(change, objective.precondition(change));
    shares[i] = objective.inner_product(secants[i].step, downhill) / curvatures[i];
    downhill = plus_multiple(std::move(downhill), -shares[i], change);
  }
  Field direction = free.of(objective.precondition(std::move(downhill)));
  if (scale == 0) {
    // A parabola that stays above zero has its lowest point no farther away than this.
    const double reach = 2 * at.value / std::abs(objective.inner_product(at.gradient, direction));
    const double size = largest_magnitude(direction);
    return size > 0 ? multiple_of(std::min(reach, Lbfgs::first_change / size), direction) : direction;
  }
  direction = multiple_of(scale, std::move(direction));
  for (std::size_t i = 0; i < secants.size(); ++i) {
    if (!(curvatures[i] > 0)) continue;
    const double share = objective.inner_product(secants[i].change, direction) / curvatures[i];
    direction = free.of(plus_multiple(std::move(direction), shares[i] - share, secants[i].step));
  }
  return direction;
}

/// The first place along `direction`, bent by the bounds, that meets Armijo's condition.
std::optional<Iterate> search_line(Objective& objective, const Iterate& from, const Field& direction,
                                   int& trials) {
  constexpr int most_trials = 6;
  constexpr double enough = 1e-4;
  double length = std::min(1.0, Lbfgs::most_change / largest_magnitude(direction));
  for (int trial = 0; trial < most_trials; ++trial) {
    Field x = plus_multiple(from.x, length, direction);
    objective.project(x);
    const double slope = objective.inner_product(from.gradient, plus_multiple(x, -1, from.x));
    std::optional<Iterate> found;
    if (slope < 0) {
      found = objective.evaluate(std::move(x));
      ++trials;
    }
    if (found && found->value < from.value + enough * slope) return found;
    // To the lowest point of the parabola through what is known.
    length *= found ? std::clamp(-slope / (2 * (found->value - from.value - slope)), 0.1, 0.5) : 0.3;
  }
  return std::nullopt;
}

}  // namespace

void Lbfgs::move_to(Iterate next) {
  if (secants.size() == remembered) secants.erase(secants.begin());
  secants.push_back(
      {plus_multiple(next.x, -1, current.x), plus_multiple(next.gradient, -1, current.gradient)});
  current = std::move(next);
}

Lbfgs::Outcome Lbfgs::step(Objective& objective) {
  Outcome outcome;
  const auto search = [&] {
    return search_line(objective, current, search_direction(objective, current, secants), outcome.trials);
  };
  std::optional<Iterate> next = search();
  if (!next && !secants.empty()) {
    secants.clear();
    next = search();
  }
  if (!next) return outcome;
  move_to(std::move(*next));
  outcome.moved = true;
  outcome.largest_change = largest_magnitude(secants.back().step);
  return outcome;
}

}  // namespace sennit::sem
