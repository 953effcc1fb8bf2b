#pragma once

#include "waves/fields.hpp"
#include "waves/forces/stretch.hpp"

// The kernels of a step that work on points rather than elements. `F` is a `Fields`.
namespace sennit::waves {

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

/// Sweeps the points from `start` on, or `backwards` from there, after applying Stacey's condition to those
/// of the boundary. `previous` holds their increments as they were before this step's forces.
template <class F>
auto finish_kernel(int history_arrays, bool backwards) {
  using Real = typename F::Real;
  using Value = typename F::Value;
  using Increment = typename F::Increment;
  const auto body = [=](Val<i64> i, Val<i32> start, Val<i32> first_boundary, In<Value> damping,
                        InOut<Increment> previous, const Wavefield<F>& wave) {
    const Val<i32> point = backwards ? start - cast<i32>(i) : start + cast<i32>(i);
    Var<Increment> step = wave.increment[point];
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
      wave.increment[point] = step;
    });
    wave.sweep(point, step);
  };
  return for_each("finish_step", body,
                  {.labels = {"start", "first_boundary", "damping", "previous", ""},
                   .lengths = Wavefield<F>::lengths(history_arrays)});
}

/// The boundary points of a mesh with absorbing layers.
template <class F>
struct LayerPoints {
  SENNIT_PARAMETERS((Val<i32>) first, (Val<typename F::Real>) keep,
                    (In<Vec<typename F::Real, 4>>) strengths,   // of the three stretches, the largest first, and a drag
                    (InOut<typename F::Increment>) memory,      // [stretch][point]
                    (InOut<typename F::Increment>) previous);  // the increments before this step's forces
};

/// Takes the place of `finish_kernel` for those points. Their mass is multiplied by all three stretches.
/// The drag is half of the share that they lose of their increment in a step.
template <class F>
auto finish_layer_kernel(int history_arrays) {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> i, const LayerPoints<F>& layer, const Wavefield<F>& wave) {
    const Val<i32> point = layer.first + cast<i32>(i);
    const Val<Vec<typename F::Real, 4>> strengths = layer.strengths[i];
    const Val<Increment> before = layer.previous[i];
    Var<Increment> change = wave.increment[point] - before;
    for (int k = 0; k < 3; ++k) {
      when(strengths[k] > 0, [&] {
        Val<Increment> memory = layer.memory[k * layer.previous.size() + i];
        change = Stretch<Increment>{Val<Increment>(layer.keep), Val<Increment>(strengths[k])}
                     .divide(change, memory)
                     .value;
        layer.memory[k * layer.previous.size() + i] = memory;
      });
    }
    const Val<Increment> step =
        before + fma(Val<Increment>(-2 * strengths.w), before, Val<Increment>(change)) *
                     Val<Increment>(1 / (1 + strengths.w));
    layer.previous[i] = step;
    wave.increment[point] = step;
    wave.sweep(point, step);
  };
  return for_each("finish_layer_step", body, {.lengths = Wavefield<F>::lengths(history_arrays)});
}

/// Empties the memory variables of a solid's `Wavefield::history`, and makes the field their drive.
template <class F>
auto start_history_kernel(int history_arrays) {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> point, const Wavefield<F>& wave) {
    const Val<typename F::Value> value = wave.field[point];
    wave.history.back()[point] = F::increment([&](int c) { return value[c]; });
    if constexpr (F::components == 3) {
      for (int k = 0; k + 1 < std::ssize(wave.history); ++k)
        wave.history[k][point] = Val<Increment>(0, 0, 0, value[k]);
    }
  };
  return for_each("start_history", body, {.lengths = Wavefield<F>::lengths(history_arrays)});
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

}  // namespace sennit::waves
