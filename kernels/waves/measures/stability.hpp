#pragma once

#include <array>

#include "waves/fields.hpp"

// The kernels behind the stable DT and the watch for a blow-up. `F` is a `Fields`.
namespace sennit::waves {

constexpr int product_items = 64;
constexpr int product_points = 64 * product_items;  ///< For each group.
constexpr int product_count = 4;

inline Val<u32> scrambled_bits(Val<u32> bits) {
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 15)) * 0x2c1b3c6dU + 0x9e3779b9U;
  return bits;
}

/// Each group writes its share of the sums of `Products`. Each item also sums its increments with random
/// signs, and keeps that in `sketch`: the change in it stands for the change in them.
template <class F>
auto products_kernel() {
  using Real = typename F::Real;
  const auto body = [](Group group, In<typename F::Value> field, In<typename F::Increment> increment,
                       In<Real> mobilities, InOut<Real> sketch, Out<Real> shares) {
    const auto partial = group.shared<Real>("partial", product_count * product_items);
    group.each([&](Val<i32> item) {
      std::array<Var<Real>, product_count> sums;
      loop(0, product_points, product_items, [&](Val<i32> first) {
        const Val<i64> point = group.id() * product_points + first + item;
        when(point < field.size(), [&] {
          const Val<typename F::Value> value = field[point];
          const Val<typename F::Increment> step = increment[point];
          const Val<Real> mobility = F::mobility(value, mobilities, cast<i32>(point));
          const Val<Real> weight = select(mobility > 0, 1 / mobility, 0);
          const Val<Real> root = sqrt(weight);
          const Val<u32> signs = scrambled_bits(cast<u32>(point));
          for (int c = 0; c < F::components; ++c) {
            sums[0] = fma(weight * F::part(value, c), F::part(value, c), sums[0]);
            sums[1] = fma(weight * F::part(value, c), F::part(step, c), sums[1]);
            sums[2] = fma(weight * F::part(step, c), F::part(step, c), sums[2]);
            sums[3] = fma(select((signs & (1U << (31 - c))) != 0U, root, -root), F::part(step, c), sums[3]);
          }
        });
      });
      const Val<i64> own = group.id() * product_items + item;
      const Val<Real> change = sums[3] - sketch[own];
      sketch[own] = sums[3];
      sums[3] = change * change;
      for (int i = 0; i < product_count; ++i) partial[i * product_items + item] = sums[i];
    });
    group.each(product_count, [&](Val<i32> i) {
      Var<Real> sum;
      loop(0, product_items, [&](Val<i32> item) { sum += partial[i * product_items + item]; });
      shares[group.id() * product_count + i] = sum;
    });
  };
  return kernel("field_products", GroupSize{product_items}, body,
                {.labels = {"field", "increment", "mobilities", "sketch", "shares"}});
}

/// Applies a `Mixture` to every point.
template <class F>
auto mix_kernel() {
  using Real = typename F::Real;
  const auto body = [](Val<i64> point, Val<Vec<Real, 4>> mixture, InOut<typename F::Value> field,
                       InOut<typename F::Increment> increment, In<Real> mobilities) {
    const Val<typename F::Value> value = field[point];
    const Val<typename F::Increment> step = increment[point];
    const Val<Real> size = sqrt(F::mobility(value, mobilities, cast<i32>(point)));
    std::array<Val<Real>, F::components> mixed;
    Val<u32> hash = cast<u32>(point);
    for (int c = 0; c < F::components; ++c) {
      hash = scrambled_bits(hash);
      const Val<Real> noise = cast<Real>(cast<i32>(hash)) * 0x1p-31 * size;
      mixed[c] = fma(mixture.x, F::part(value, c), fma(mixture.y, F::part(step, c), mixture.z * noise));
    }
    field[point] = F::changed(value, [&](int c) { return mixed[c]; });
    increment[point] = F::increment([&](int c) { return mixture.w * F::part(value, c); });
  };
  return for_each("mix_fields", body, {.labels = {"mixture", "field", "increment", "mobilities"}});
}

/// What Stacey's condition does to a `Mode`, an item for each boundary point. The scheme adds the row sums of
/// the impedance to the mass where it should add the impedance itself; `factor` times the difference goes to
/// the increment. With `holds`, absorbing points are held at zero instead.
template <class F>
auto absorbing_mode_kernel() {
  using Real = typename F::Real;
  using Value = typename F::Value;
  const auto body = [](Val<i64> i, Val<i32> first_boundary, In<DampingRow<F>> damping, Val<Real> factor,
                       Val<i32> holds, InOut<Value> field, InOut<typename F::Increment> increment) {
    const Val<i64> point = first_boundary + i;
    const Val<i64> count = field.size() - first_boundary;
    const Val<DampingRow<F>> first_row = damping[i];
    const Val<bool> is_held = (holds != 0) & (first_row[0] != 0);
    const Val<Value> value = field[point];
    const Val<typename F::Increment> step = increment[point];
    increment[point] = F::increment([&](int c) {
      const Val<DampingRow<F>> row = damping[count * c + i];
      Val<Real> difference = 0;
      for (int j = 0; j < F::components; ++j)
        difference = fma(row[j], F::part(value, c) - F::part(value, j), difference);
      return select(is_held, 0, fma(factor / row[F::components], difference, F::part(step, c)));
    });
    field[point] = F::changed(value, [&](int c) { return select(is_held, 0, F::part(value, c)); });
  };
  return for_each("absorb_mode", body,
                  {.labels = {"first_boundary", "damping", "factor", "holds", "field", "increment"}});
}

/// What the viscosity of absorbing layers does to a `Mode` that alternates, an item for each boundary point:
/// it divides the mass by 1 + `turn` times the viscosity. `turn` is the frequency times DT.
template <class F>
auto viscous_mode_kernel() {
  using Real = typename F::Real;
  const auto body = [](Val<i64> i, Val<i32> first_boundary, In<Real> viscosities, Val<Real> turn,
                       In<typename F::Value> field, InOut<typename F::Increment> increment) {
    const Val<Real> lead = turn * viscosities[i];
    const Val<Real> factor = -turn * turn * lead / (1 + lead);
    const Val<typename F::Value> value = field[first_boundary + i];
    const Val<typename F::Increment> step = increment[first_boundary + i];
    increment[first_boundary + i] =
        F::increment([&](int c) { return fma(factor, F::part(value, c), F::part(step, c)); });
  };
  return for_each("viscous_mode", body,
                  {.labels = {"first_boundary", "viscosities", "turn", "field", "increment"}});
}

}  // namespace sennit::waves
