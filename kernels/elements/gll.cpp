#include "sennit/kernels/gll.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <stdexcept>

namespace sennit {
namespace {

/// A Legendre polynomial and the one of the degree below.
struct Legendre {
  double value;
  double previous;
};

Legendre legendre(int degree, double x) {
  Legendre p{x, 1};
  for (int k = 2; k <= degree; ++k) p = {((2 * k - 1) * x * p.value - (k - 1) * p.previous) / k, p.value};
  return p;
}

/// The points are the roots of x P(n) - P(n - 1), whose slope is (n + 1) P(n).
double lobatto_point(int order, int i) {
  constexpr int newton_steps = 12;
  double x = -std::cos(std::numbers::pi * i / order);
  for (int step = 0; step < newton_steps; ++step) {
    const Legendre p = legendre(order, x);
    x -= (x * p.value - p.previous) / ((order + 1) * p.value);
  }
  return x;
}

}  // namespace

GllBasis::GllBasis(int order) {
  if (order < 1 || order > highest_order) {
    throw std::invalid_argument(
        fmt::format("GllBasis: the order is {}, but must be from 1 to {}", order, highest_order));
  }
  // Mirroring makes the symmetry exact, which the even-odd form of a derivative relies on.
  points_.assign(order + 1, 0.0);
  for (int i = 0; 2 * i < order; ++i) {
    points_[i] = lobatto_point(order, i);
    points_[order - i] = -points_[i];
  }

  std::vector<double> heights;
  for (const double x : points_) {
    heights.push_back(legendre(order, x).value);
    weights_.push_back(2 / (order * (order + 1) * heights.back() * heights.back()));
  }
  for (int i = 0; i <= order; ++i) {
    for (int j = 0; j <= order; ++j) {
      derivatives_.push_back(i == j ? 0 : heights[i] / (heights[j] * (points_[i] - points_[j])));
    }
  }
  derivatives_.back() = order * (order + 1) / 4.0;
  derivatives_.front() = -derivatives_.back();
}

std::vector<double> GllBasis::values_at(double x) const {
  std::vector<double> values(size(), 1.0);
  for (int j = 0; j < size(); ++j) {
    for (int m = 0; m < size(); ++m) {
      if (m != j) values[j] *= (x - points_[m]) / (points_[j] - points_[m]);
    }
  }
  return values;
}

std::vector<double> GllBasis::slopes_at(double x) const {
  // A slope is a polynomial of lower degree, so interpolating it is exact.
  const std::vector<double> values = values_at(x);
  std::vector<double> slopes(size(), 0.0);
  for (int j = 0; j < size(); ++j) {
    for (int i = 0; i < size(); ++i) slopes[j] += values[i] * derivative(i, j);
  }
  return slopes;
}

}  // namespace sennit
