#pragma once

#include <vector>

namespace sennit {

/// The Gauss-Lobatto-Legendre points of [-1, 1], their quadrature weights, and the Lagrange polynomials
/// through them.
class GllBasis {
public:
  static constexpr int highest_order = 16;

  /// Throws unless `order` is from 1 to `highest_order`.
  explicit GllBasis(int order);

  int order() const { return size() - 1; }
  int size() const { return static_cast<int>(points_.size()); }
  double point(int i) const { return points_[i]; }
  double weight(int i) const { return weights_[i]; }

  /// The slope of polynomial `j` at point `i`. Entries that are zero in exact arithmetic are exactly zero.
  double derivative(int i, int j) const { return derivatives_[i * size() + j]; }

  /// The value of each polynomial at `x`.
  std::vector<double> values_at(double x) const;
  /// The slope of each polynomial at `x`.
  std::vector<double> slopes_at(double x) const;

private:
  std::vector<double> points_;
  std::vector<double> weights_;
  std::vector<double> derivatives_;
};

}  // namespace sennit
