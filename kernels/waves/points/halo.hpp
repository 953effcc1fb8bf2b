#pragma once

#include "waves/fields.hpp"

// The kernels on both sides of an exchange with other ranks. `previous` holds the increments of the boundary
// points as they were before this step's forces.
namespace sennit::waves {

/// What this rank has added in this step to each of `Halo::sent_points`.
template <class F>
auto halo_shares_kernel() {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> i, In<i32> points, Val<i32> first_boundary, In<Increment> previous,
                       In<Increment> increment, Out<typename F::Real> shares) {
    const Val<i32> point = points[i];
    const Val<Increment> change = increment[point] - previous[point - first_boundary];
    for (int c = 0; c < F::components; ++c) shares[i * F::components + c] = F::part(change, c);
  };
  return for_each("halo_shares", body,
                  {.labels = {"points", "first_boundary", "previous", "increment", "shares"}});
}

/// Puts what all ranks have added in its place, for each of `Halo::points`.
template <class F>
auto halo_totals_kernel() {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> i, In<i32> points, In<i32> term_starts, In<i32> terms,
                       Val<i32> first_boundary, In<Increment> previous, In<typename F::Real> shares,
                       InOut<Increment> increment) {
    Var<Increment> total;
    loop(term_starts[i], term_starts[i + 1], [&](Val<i32> term) {
      const Val<i64> first = cast<i64>(terms[term]) * F::components;
      total += F::increment([&](int c) -> Val<typename F::Real> { return shares[first + c]; });
    });
    const Val<i32> point = points[i];
    increment[point] = previous[point - first_boundary] + Val<Increment>(total);
  };
  return for_each(
      "halo_totals", body,
      {.labels = {"points", "term_starts", "terms", "first_boundary", "previous", "shares", "increment"}});
}

}  // namespace sennit::waves
