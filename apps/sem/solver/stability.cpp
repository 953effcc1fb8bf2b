#include "sem/solver/stability.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace sennit::sem {
namespace {

/// One row of a symmetric tridiagonal matrix.
struct Row {
  double diagonal;
  double below;  ///< Left of the diagonal.
};

/// By Sylvester's law: whether every pivot of `bound` minus the matrix is positive.
bool exceeds_eigenvalues(double bound, const std::vector<Row>& rows) {
  double pivot = 1;
  for (const Row& row : rows) {
    pivot = bound - row.diagonal - row.below * row.below / pivot;
    if (!(pivot > 0)) return false;
  }
  return true;
}

double largest_eigenvalue(const std::vector<Row>& rows) {
  double low = 0;
  double high = 0;
  for (const Row& row : rows) high += std::abs(row.diagonal) + 2 * row.below;
  for (int halving = 0; halving < 50; ++halving) {
    const double middle = (low + high) / 2;
    (exceeds_eigenvalues(middle, rows) ? high : low) = middle;
  }
  return high;
}

}  // namespace

double stable_dt_ratio(Domain* domain, const std::function<Products()>& products) {
  constexpr int iterations = 28;
  const auto mix = [&](const Mixture& mixture) {
    if (domain != nullptr) domain->mix(mixture);
  };
  if (domain != nullptr) domain->fill_with_noise();
  const double norm = std::sqrt(products().uu);
  if (norm == 0) return std::numeric_limits<double>::infinity();
  mix({.u_from_u = 1 / norm});

  // The field holds the latest unit vector, and the increment the one before it times `below`.
  std::vector<Row> rows;
  double below = 0;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    if (domain != nullptr) domain->apply_stiffness();
    const Products sums = products();
    const double diagonal = -sums.uw / sums.uu;
    rows.push_back({diagonal, below});
    const double rest = sums.ww + diagonal * sums.uw;
    if (!(rest > 1e-4 * sums.ww)) break;  // A tiny mesh has no more modes to find.
    below = std::sqrt(rest);
    mix({.u_from_u = -diagonal / below, .u_from_w = -1 / below, .w_from_u = below});
  }
  mix({});
  return 2 / std::sqrt(largest_eigenvalue(rows));
}

bool BlowUpWatch::sees_blow_up(const Products& products) {
  const auto [uu, uw, ww] = products;
  if (!std::isfinite(uu + ww)) return true;
  const double earlier = std::exchange(most_kinetic_, std::max(most_kinetic_, ww));
  // The field of the step before is u - w.
  const double correlation = (uu - uw) / std::sqrt(uu * (uu - 2 * uw + ww));
  return ww > 2 * earlier && correlation < -0.9;
}

}  // namespace sennit::sem
