#pragma once

#include "sem/solver/fields.hpp"

// The kernels of a step that work on points rather than elements. `F` is a `Fields`.
namespace sennit::sem {

/// Adds one step's source terms to the increment: an item for each row of a `SourceMatrix`.
/// Where a point has one row the sum is plain, as an atomic one may drop subnormal numbers.
template <class F>
auto source_kernel(bool one_row_a_point) {
  using Real = typename F::Real;
  using Increment = typename F::Increment;
  const auto body = [=](Val<i64> row, In<i32> row_points, In<i32> row_starts, In<i32> sources,
                        In<Increment> weights, In<Real> amplitudes, InOut<Increment> increment) {
    Var<Increment> sum;
    loop(row_starts[row], row_starts[row + 1],
         [&](Val<i32> entry) { sum = fma(weights[entry], Val<Increment>(amplitudes[sources[entry]]), sum); });
    if (one_row_a_point) {
      increment[row_points[row]] += Val<Increment>(sum);
    } else {
      increment.atomic(row_points[row]).add(sum);
    }
  };
  return for_each("add_sources", body,
                  {.labels = {"row_points", "row_starts", "sources", "weights", "amplitudes", "increment"}});
}

/// Sweeps the points from `first_deferred` on, after applying Stacey's condition to those of the boundary.
/// `previous` holds their increments as they were before this step's forces.
template <class F>
auto finish_kernel(bool has_lagged_field) {
  using Real = typename F::Real;
  using Value = typename F::Value;
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> i, Val<i32> first_deferred, Val<i32> first_boundary, In<Value> damping,
                       InOut<Increment> previous, InOut<Value> field, InOut<Increment> increment,
                       const std::vector<InOut<Increment>>& lagged) {
    const Val<i32> point = first_deferred + cast<i32>(i);
    Var<Increment> step = increment[point];
    when(point >= first_boundary, [&] {
      const Val<i32> index = point - first_boundary;
      const Val<Increment> before = previous[index];
      step = F::increment([&](int c) {
        const Val<Value> row = damping[previous.size() * c + index];
        Val<Real> change = row[F::components] * (F::part(step, c) - F::part(before, c));
        for (int j = 0; j < F::components; ++j) change = fma(-row[j], F::part(before, j), change);
        return F::part(before, c) + change;
      });
      previous[index] = step;
      increment[point] = step;
    });
    F::sweep(field, lagged, point, step);
  };
  return for_each(
      "finish_step", body,
      {.labels = {"first_deferred", "first_boundary", "damping", "previous", "field", "increment", "lagged"},
       .lengths = {has_lagged_field ? 1 : 0}});
}

/// Adds the field to its sum over the earlier steps.
template <class F>
auto add_up_kernel() {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> point, In<typename F::Value> field, InOut<Increment> sum) {
    const Val<typename F::Value> value = field[point];
    const Val<Increment> before = sum[point];
    sum[point] = F::increment([&](int c) { return F::part(before, c) + value[c]; });
  };
  return for_each("add_up_field", body, {.labels = {"field", "sum"}});
}

/// Adds `sign` times the product of `adjoint` with `forward`, or in a fluid with `forward` less `earlier`.
template <class F>
auto image_points_kernel() {
  using Real = typename F::Real;
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> point, Val<Real> sign, In<Increment> forward, In<Increment> earlier,
                       In<Increment> adjoint, InOut<Real> image) {
    const Val<Increment> a = F::components == 1 ? forward[point] - earlier[point] : forward[point];
    const Val<Increment> b = adjoint[point];
    Val<Real> product = 0;
    for (int c = 0; c < F::components; ++c) product = fma(F::part(a, c), F::part(b, c), product);
    image[point] = fma(sign, product, image[point]);
  };
  return for_each("image_points", body, {.labels = {"sign", "forward", "earlier", "adjoint", "image"}});
}

/// A station's points and weights are padded with zero weights to a multiple of this.
constexpr int station_items = 32;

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
        of_field = accumulate(of_field, weight, [&](int c) { return value[c]; });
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

/// Before the fluid's step: the solid's displacement pushes on the fluid, whose increment is first put aside.
template <class Real>
auto push_fluid_kernel() {
  using Quad = Vec<Real, 4>;
  const auto body = [](Val<i64> i, In<i32> fluid_points, In<i32> solid_points, In<Quad> areas,
                       In<Quad> displacement, In<Vec<Real, 2>> potential, InOut<Real> increment,
                       Out<Real> previous) {
    const Val<i32> point = fluid_points[i];
    const Val<Quad> area = areas[i];
    const Val<Quad> moved = displacement[solid_points[i]];
    const Val<Real> inflow = fma(area.z, moved.z, fma(area.y, moved.y, area.x * moved.x));
    const Val<Real> before = increment[point];
    previous[i] = before;
    increment[point] = fma(FluidFields<Real>::mobility(potential[point]), inflow, before);
  };
  return for_each("push_fluid", body,
                  {.labels = {"fluid_points", "solid_points", "areas", "displacement", "potential",
                              "increment", "previous"}});
}

/// Between the fluid's step and the solid's: the pressure of that step pushes on the solid.
template <class Real>
auto push_solid_kernel() {
  using Quad = Vec<Real, 4>;
  const auto body = [](Val<i64> i, In<i32> fluid_points, In<i32> solid_points, In<Quad> areas,
                       In<Quad> displacement, In<Real> fluid_increment, In<Real> previous,
                       Val<Real> inverse_dt_squared, InOut<Quad> increment) {
    const Val<i32> point = solid_points[i];
    const Val<Real> pressure = (previous[i] - fluid_increment[fluid_points[i]]) * inverse_dt_squared;
    const Val<Quad> push = areas[i] * Val<Quad>(SolidFields<Real>::mobility(displacement[point]));
    increment[point] = fma(push, Val<Quad>(pressure), increment[point]);
  };
  return for_each("push_solid", body,
                  {.labels = {"fluid_points", "solid_points", "areas", "displacement", "fluid_increment",
                              "previous", "inverse_dt_squared", "increment"}});
}

}  // namespace sennit::sem
