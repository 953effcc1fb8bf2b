#pragma once

#include "waves/fields.hpp"

namespace sennit::waves {

/// A station's points and weights are padded with zero weights to a multiple of this.
constexpr int station_items = 32;

inline int padded_station_points(int points) {
  return (points + station_items - 1) / station_items * station_items;
}

/// Which of the two arrays the stations need.
struct Recorded {
  bool field = false;
  bool increment = false;

  /// What a station writes in a step: a `Reading` of each array that is needed, and at least one.
  int reals() const { return field && increment ? 8 : 4; }
};

/// A group for each station interpolates the arrays that are recorded. A weight is a scaled
/// gradient and then a value.
template <class F>
auto station_kernel(int padded_points, Recorded recorded) {
  using Real = typename F::Real;
  using Quad = Vec<Real, 4>;
  const auto accumulate = [](Val<Quad> sum, const Val<Quad>& weight, const auto& part) {
    for (int c = 0; c < 3; ++c) {
      sum[c] = F::components == 1 ? fma(weight[c], part(0), sum[c]) : fma(weight.w, part(c), sum[c]);
      if (F::components == 3) sum.w = fma(weight[c], part(c), sum.w);
    }
    if (F::components == 1) sum.w = fma(weight.w, part(0), sum.w);
    return sum;
  };
  const auto body = [=](Group group, In<i32> points, In<Quad> weights, In<typename F::Value> field,
                        In<typename F::Increment> increment, Out<Real> readings) {
    const int outputs = recorded.reals();
    const auto partial = group.shared<Real>("partial", outputs * station_items);
    group.each([&](Val<i32> item) {
      Val<Quad> of_field = 0;
      Val<Quad> of_increment = 0;
      // Unrolled, so that a GPU has all of the loads in flight at once.
      for (int first = 0; first < padded_points; first += station_items) {
        const Val<i64> entry = group.id() * padded_points + first + item;
        const Val<Quad> weight = weights[entry];
        const Val<i32> point = points[entry];
        const Val<typename F::Value> value = field[point];
        const Val<typename F::Increment> step = increment[point];
        of_field = accumulate(of_field, weight, [&](int c) { return F::part(value, c); });
        of_increment = accumulate(of_increment, weight, [&](int c) { return F::part(step, c); });
      }
      for (int i = 0; i < outputs; ++i) {
        partial[item * outputs + i] = (i < 4 && recorded.field ? of_field : of_increment)[i % 4];
      }
    });
    group.each(outputs, [&](Val<i32> i) {
      Val<Real> sum = partial[i];
      for (int item = 1; item < station_items; ++item) sum += partial[item * outputs + i];
      readings[group.id() * outputs + i] = sum;
    });
  };
  return kernel("record_stations", GroupSize{station_items}, body,
                {.labels = {"points", "weights", "field", "increment", "readings"}});
}

}  // namespace sennit::waves
