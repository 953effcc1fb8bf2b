// A field may take gigabytes, so the time goes into passes over memory. Nocedal's two loops therefore run on
// numbers alone: the inner products of the secants, which are all taken in one pass.

#include "sem/inversion/lbfgs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "sem/survey/series.hpp"

namespace sennit::sem {
namespace {

using FieldList = std::vector<const Field*>;

/// So many values of each field fit the nearest cache together.
constexpr std::size_t block_values = 256;

Field plus_multiple(const Field& field, double factor, const Field& term) {
  return Field::of(field.size(), [&](std::size_t i) { return field[i] + factor * term[i]; });
}

double largest_in(const Objective& objective, const Field& field) {
  return objective.ranks().largest(
      std::ranges::max(of_shares(field.size(), [&](std::size_t first, std::size_t end) {
        return largest_magnitude(std::span(field).subspan(first, end - first));
      })));
}

/// The values of x that a step downhill would move, as opposed to those that it presses against a bound.
class FreeValues {
public:
  FreeValues(const Objective& objective, const Iterate& at)
      : ranks_(objective.ranks()), weights_(Field::of(at.x.size(), [&](std::size_t i) {
          constexpr float probe = 1e-4F;
          return at.x[i] - std::copysign(probe, at.gradient[i]);
        })) {
    objective.project(weights_);
    const std::span<const float> all = objective.weights();
    for (std::size_t first = 0; first < weights_.size(); first += all.size()) {
      for_each_value(all.size(), [&](std::size_t i) {
        weights_[first + i] = weights_[first + i] != at.x[first + i] ? all[i] : 0;
      });
    }
  }

  /// The sum of the fields times the factors, with zero for the values that are not free.
  Field combination(const FieldList& fields, const std::vector<double>& factors) const {
    Field result = Field::undefined(weights_.size());
    app::parallel_for((result.size() + block_values - 1) / block_values, [&](std::size_t block) {
      const std::size_t first = block * block_values, count = std::min(block_values, result.size() - first);
      Block sum{};
      for (std::size_t k = 0; k < fields.size(); ++k) {
        const Block term = block_of(*fields[k], first, first + count);
        for (std::size_t i = 0; i < block_values; ++i) sum[i] += factors[k] * term[i];
      }
      for (std::size_t i = 0; i < count; ++i)
        result[first + i] = weights_[first + i] != 0 ? static_cast<float>(sum[i]) : 0;
    });
    return result;
  }

  /// Over the free values, that of `rows[i]` and `columns[j]` at i * columns.size() + j, if j is i or more.
  std::vector<double> products(const FieldList& rows, const FieldList& columns) const {
    const auto shares = of_shares(weights_.size(), [&](std::size_t first, std::size_t end) {
      std::vector<double> sums(rows.size() * columns.size());
      std::vector<Block> blocks(columns.size());
      for (; first < end; first += block_values) {
        const Block weights = block_of(weights_, first, end);
        for (std::size_t j = 0; j < columns.size(); ++j) blocks[j] = block_of(*columns[j], first, end);
        for (std::size_t i = 0; i < rows.size(); ++i) {
          Block row = block_of(*rows[i], first, end);
          for (std::size_t k = 0; k < block_values; ++k) row[k] *= weights[k];
          for (std::size_t j = i; j < columns.size(); ++j)
            sums[i * columns.size() + j] +=
                std::transform_reduce(row.begin(), row.end(), blocks[j].begin(), 0.0);
        }
      }
      return sums;
    });
    std::vector<double> sums(rows.size() * columns.size());
    for (const std::vector<double>& share : shares)
      std::ranges::transform(sums, share, sums.begin(), std::plus());
    ranks_.sum(sums);
    return sums;
  }

private:
  using Block = std::array<double, block_values>;

  /// The values from `first` on, and zeros from `end` on.
  static Block block_of(const Field& field, std::size_t first, std::size_t end) {
    Block block;
    if (end - first >= block_values) {
      std::copy_n(&field[first], block_values, block.begin());
    } else {
      std::fill(std::copy_n(&field[first], end - first, block.begin()), block.end(), 0);
    }
    return block;
  }

  Ranks& ranks_;
  Field weights_;  ///< Of the inner product, or zero.
};

/// The first direction of a search, from one that is only downhill.
Field first_direction(const Objective& objective, const FreeValues& free, const Iterate& at) {
  const Field downhill = objective.precondition(free.combination({&at.gradient}, {-1}));
  const Field direction = free.combination({&downhill}, {1});
  // A parabola that stays above zero has its lowest point no farther away than this.
  const double reach = 2 * at.value / std::abs(objective.inner_product(at.gradient, direction));
  const double size = largest_in(objective, direction);
  return free.combination({&direction}, {size > 0 ? std::min(reach, Lbfgs::first_change / size) : 0});
}

/// Secants along which the objective does not curve upward are passed over.
Field search_direction(const Objective& objective, const Iterate& at,
                       std::span<const Lbfgs::Secant> secants) {
  const FreeValues free(objective, at);
  const std::size_t count = secants.size();
  FieldList steps, changes;
  for (const Lbfgs::Secant& secant : secants) {
    steps.push_back(&secant.step);
    changes.push_back(&secant.change);
  }
  changes.push_back(&at.gradient);
  const std::vector<double> products = free.products(steps, changes);
  const auto product = [&](std::size_t step, std::size_t change) {
    return products[step * (count + 1) + change];
  };

  // The first loop gives the factors of the changes and the gradient in what is preconditioned.
  std::vector<double> factors(count + 1);
  factors[count] = -1;
  double scale = 0;
  for (std::size_t i = count; i-- > 0;) {
    if (!(product(i, i) > 0)) continue;
    if (scale == 0) {
      const Field guess = objective.precondition(free.combination({changes[i]}, {1}));
      scale = product(i, i) / free.products({&guess}, {changes[i]})[0];
    }
    for (std::size_t j = i + 1; j <= count; ++j) factors[i] -= factors[j] * product(i, j) / product(i, i);
  }
  if (scale == 0) return first_direction(objective, free, at);
  const Field guess = objective.precondition(free.combination(changes, factors));

  // The second gives those of the steps and of that guess in the direction.
  changes.pop_back();
  const std::vector<double> with_guess = free.products({&guess}, changes);
  for (std::size_t i = 0; i < count; ++i) {
    if (!(product(i, i) > 0)) continue;
    double sum = scale * with_guess[i];
    for (std::size_t j = 0; j < i; ++j) sum += factors[j] * product(j, i);
    factors[i] = -factors[i] - sum / product(i, i);
  }
  steps.push_back(&guess);
  factors[count] = scale;
  return free.combination(steps, factors);
}

/// The first place along `direction`, bent by the bounds, that meets Armijo's condition.
std::optional<Iterate> search_line(Objective& objective, const Iterate& from, const Field& direction,
                                   int& trials) {
  constexpr int most_trials = 6;
  constexpr double enough = 1e-4;
  double length = std::min(1.0, Lbfgs::most_change / largest_in(objective, direction));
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

double Objective::inner_product(const Field& a, const Field& b) const {
  const std::span<const float> all = weights();
  double sum = 0;
  for (std::size_t first = 0; first < a.size(); first += all.size()) {
    sum += sum_of_terms(
        all.size(), [&](std::size_t i) { return static_cast<double>(all[i]) * a[first + i] * b[first + i]; });
  }
  return ranks().total(sum);
}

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
  outcome.largest_change = largest_in(objective, secants.back().step);
  return outcome;
}

}  // namespace sennit::sem
