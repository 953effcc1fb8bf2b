#pragma once

#include "sem/solver/fields.hpp"

// The kernels behind the stable DT and the watch for a blow-up. `F` is a `Fields`.
namespace sennit::sem {

constexpr int product_items = 64;
constexpr int product_points = 64 * product_items;  ///< For each group.

/// Each group writes its share of the three sums of `Products`.
template <class F>
auto products_kernel() {
  using Real = typename F::Real;
  const auto body = [](Group group, In<typename F::Value> field, In<typename F::Increment> increment,
                       Out<Real> shares) {
    const auto partial = group.shared<Real>("partial", 3 * product_items);
    group.each([&](Val<i32> item) {
      std::array<Var<Real>, 3> sums;
      loop(0, product_points, product_items, [&](Val<i32> first) {
        const Val<i64> point = group.id() * product_points + first + item;
        when(point < field.size(), [&] {
          const Val<typename F::Value> value = field[point];
          const Val<typename F::Increment> step = increment[point];
          const Val<Real> weight = select(F::mobility(value) > 0, 1 / F::mobility(value), 0);
          for (int c = 0; c < F::components; ++c) {
            sums[0] = fma(weight * value[c], value[c], sums[0]);
            sums[1] = fma(weight * value[c], F::part(step, c), sums[1]);
            sums[2] = fma(weight * F::part(step, c), F::part(step, c), sums[2]);
          }
        });
      });
      for (int i = 0; i < 3; ++i) partial[i * product_items + item] = sums[i];
    });
    group.each(3, [&](Val<i32> i) {
      Var<Real> sum;
      loop(0, product_items, [&](Val<i32> item) { sum += partial[i * product_items + item]; });
      shares[group.id() * 3 + i] = sum;
    });
  };
  return kernel("field_products", GroupSize{product_items}, body,
                {.labels = {"field", "increment", "shares"}});
}

/// Applies a `Mixture` to every point.
template <class F>
auto mix_kernel() {
  using Real = typename F::Real;
  const auto body = [](Val<i64> point, Val<Vec<Real, 4>> mixture, InOut<typename F::Value> field,
                       InOut<typename F::Increment> increment) {
    const Val<typename F::Value> value = field[point];
    const Val<typename F::Increment> step = increment[point];
    Val<typename F::Value> mixed = value;
    Val<u32> hash = cast<u32>(point);
    for (int c = 0; c < F::components; ++c) {
      for (int round = 0; round < 2; ++round) hash = (hash ^ (hash >> 15)) * 0x2c1b3c6dU + 0x9e3779b9U;
      const Val<Real> noise = cast<Real>(cast<i32>(hash)) * 0x1p-31 * sqrt(F::mobility(value));
      mixed[c] = fma(mixture.x, value[c], fma(mixture.y, F::part(step, c), mixture.z * noise));
    }
    field[point] = mixed;
    increment[point] = F::increment([&](int c) { return mixture.w * value[c]; });
  };
  return for_each("mix_fields", body, {.labels = {"mixture", "field", "increment"}});
}

}  // namespace sennit::sem
