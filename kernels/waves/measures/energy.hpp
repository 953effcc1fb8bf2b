#pragma once

#include "waves/elements.hpp"
#include "waves/fields.hpp"
#include "waves/tuning.hpp"

// The kernels that measure the energy of a wavefield. `F` is a `Fields`.
namespace sennit::waves {

/// Writes the `gradient_energy` of each batch, for an array that is laid out as the increment is.
template <class F>
using EnergyKernel = Kernel<Elements<typename F::Real>, In<typename F::Increment>, Out<typename F::Real>>;

template <class F>
EnergyKernel<F> energy_kernel(const Physics& physics, const Tuning& tuning);

/// Sets `sum` to `keep` times itself and `factor` times another array. The widths are their numbers for a
/// point.
template <class F>
auto combine_kernel(int width, int sum_width) {
  using Real = typename F::Real;
  const auto body = [=](Val<i64> point, Val<Real> keep, Val<Real> factor, In<Real> term, InOut<Real> sum) {
    for (int c = 0; c < F::components; ++c) {
      const Val<i64> place = point * sum_width + c;
      sum[place] = fma(factor, term[point * width + c], select(keep == 0, 0, keep * sum[place]));
    }
  };
  return for_each("combine_fields", body, {.labels = {"keep", "factor", "term", "sum"}});
}

constexpr int energy_items = 128;
constexpr int energy_points = 32 * energy_items;  ///< For each group.

/// Each group writes its share of half of the sum of mass times the square of `rates`.
template <class F>
auto point_energy_kernel() {
  using Real = typename F::Real;
  const auto body = [](Group group, In<Real> masses, In<typename F::Increment> rates, Out<Real> shares) {
    const PerItem<Real> sums = group.per_item<Real>();
    group.each([&](Val<i32> item) {
      Var<Real> sum;
      loop(0, energy_points, energy_items, [&](Val<i32> first) {
        const Val<i64> point = group.id() * energy_points + first + item;
        when(point < masses.size(), [&] {
          const Val<typename F::Increment> rate = rates[point];
          for (int c = 0; c < F::components; ++c)
            sum = fma(masses[point] * F::part(rate, c), F::part(rate, c), sum);
        });
      });
      sums[0] = sum;
    });
    shares[group.id()] = group.reduce(sums) / 2;
  };
  return kernel("point_energy", GroupSize{energy_items}, body, {.labels = {"masses", "rates", "shares"}});
}

}  // namespace sennit::waves
