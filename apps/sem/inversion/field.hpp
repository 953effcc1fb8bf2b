#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

#include "common/parallel_array.hpp"

namespace sennit::sem {

using app::for_each_value;

/// Values at the points of the solver, in the order of `point_positions`. Those of several parameters follow
/// each other.
using Field = app::ParallelArray<float>;

/// `result(first, end)` for each of a fixed number of shares of the values below `count`. They are taken on
/// all threads, but do not depend on their number, so that ranks decide alike.
template <class Result>
auto of_shares(std::size_t count, const Result& result) {
  std::vector<decltype(result(count, count))> shares(256);
  app::parallel_for(shares.size(), [&](std::size_t share) {
    shares[share] = result(count * share / shares.size(), count * (share + 1) / shares.size());
  });
  return shares;
}

/// The sum of `term(i)` for i below `count`.
template <class Term>
double sum_of_terms(std::size_t count, const Term& term) {
  const std::vector<double> shares = of_shares(count, [&](std::size_t first, std::size_t end) {
    double sum = 0;
    for (std::size_t i = first; i < end; ++i) sum += term(i);
    return sum;
  });
  return std::accumulate(shares.begin(), shares.end(), 0.0);
}

}  // namespace sennit::sem
