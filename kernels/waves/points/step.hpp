#pragma once

#include "waves/fields.hpp"
#include "waves/forces/stretch.hpp"
#include "waves/tuning.hpp"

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

/// The points on Stacey's faces, which come last.
template <class F>
struct AbsorbingPoints {
  using Increment = typename F::Increment;

  SENNIT_PARAMETERS((Val<i32>) first_boundary, (In<DampingRow<F>>) damping,
                    (InOut<Increment>) previous);  // the increments before this step's forces

  /// Applies the condition to the increment of one of them.
  Val<Increment> damp(const Val<i32>& point, const Val<Increment>& step) const {
    const Val<i32> index = point - first_boundary;
    const Val<Increment> before = previous[index];
    const Val<Increment> damped = F::increment([&](int c) {
      const Val<DampingRow<F>> row = damping[previous.size() * c + index];
      Val<typename F::Real> change = row[F::components] * (F::part(step, c) - F::part(before, c));
      for (int j = 0; j < F::components; ++j) change = fma(-row[j], F::part(before, j), change);
      return F::part(before, c) + change;
    });
    previous[index] = damped;
    return damped;
  }
};

/// So many neighbouring items of `finish_kernel` take neighbouring points.
constexpr int finish_width = 32;

/// The size of its launch for `count` points.
inline i64 finish_items(const Tuning& tuning, i64 count) {
  const i64 together = i64{finish_width} * tuning.finish_run;
  return tuning.finish_run == 1 ? count : (count + together - 1) / together * finish_width;
}

/// Sweeps the points from `first` up to `end`, after applying Stacey's condition to those of the boundary.
template <class F>
auto finish_kernel(int history_arrays, const Tuning& tuning) {
  using Increment = typename F::Increment;
  const auto body = [&](Val<i64> i, Val<i32> first, Val<i32> end, const AbsorbingPoints<F>& absorbing,
                        const Wavefield<F>& wave) {
    const int run = tuning.finish_run;
    const auto for_each_point = [&](const auto& visit) {
      for (int k = 0; k < run; ++k) {
        const Val<i32> item = cast<i32>(i);
        const Val<i32> place = run == 1 ? item : item + (item / finish_width * (run - 1) + k) * finish_width;
        const auto at_point = [&] { visit(k, tuning.finish_backwards ? end - 1 - place : first + place); };
        run == 1 ? at_point() : void(when(place < end - first, at_point));
      }
    };
    // All loads come before the first store, so that they are in flight together.
    std::vector<Var<Increment>> steps(run);
    std::vector<Var<typename F::Value>> values(run);
    for_each_point([&](int k, const Val<i32>& point) {
      steps[k] = wave.increment[point];
      values[k] = wave.field[point];
    });
    for_each_point([&](int k, const Val<i32>& point) {
      when(point >= absorbing.first_boundary, [&] {
        steps[k] = absorbing.damp(point, steps[k]);
        wave.increment[point] = steps[k];
      });
      wave.sweep(point, values[k], steps[k]);
    });
  };
  return for_each("finish_step", body,
                  {.labels = {"first", "end", "", ""}, .lengths = Wavefield<F>::lengths(history_arrays)});
}

/// The boundary points of a mesh with absorbing layers.
template <class F>
struct LayerPoints {
  SENNIT_PARAMETERS((Val<i32>) first, (Val<typename F::Real>) keep,
                    (In<Vec<typename F::Real, 4>>) strengths,   // of the three stretches, the largest first, and a drag
                    (In<typename F::Real>) viscosities,         // in a solid
                    (InOut<typename F::Increment>) memory,      // [stretch][point]
                    (InOut<typename F::Increment>) previous);  // the increments before this step's forces
};

/// Takes the place of `finish_kernel` for those points. Their mass is multiplied by all three stretches.
/// The drag is half of the share that they lose of their increment in a step. A solid's field runs ahead by
/// the viscosity times its increment, so that the forces on it are those of Kelvin and Voigt.
template <class F>
auto finish_layer_kernel(int history_arrays) {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> i, const LayerPoints<F>& layer, const Wavefield<F>& wave) {
    const Val<i32> point = layer.first + cast<i32>(i);
    const Val<Vec<typename F::Real, 4>> strengths = layer.strengths[i];
    const Val<typename F::Real> viscosity =
        F::components == 1 ? Val<typename F::Real>(0) : layer.viscosities[i];
    const Val<Increment> before = layer.previous[i];
    Var<Increment> change = wave.increment[point] - before;
    // Nearly every point has one stretch, so its memory is loaded without waiting for the strengths.
    const Val<Increment> first_memory = layer.memory[i];
    const Val<typename F::Value> value = wave.field[point];
    for (int k = 0; k < 3; ++k) {
      when(strengths[k] > 0, [&] {
        Val<Increment> memory =
            k == 0 ? first_memory : Val<Increment>(layer.memory[k * layer.previous.size() + i]);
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
    wave.sweep(point, value, F::components == 1 ? step : fma(Val<Increment>(viscosity), step - before, step));
  };
  return for_each("finish_layer_step", body, {.lengths = Wavefield<F>::lengths(history_arrays)});
}

/// Empties the memory variables of a solid's `Wavefield::history`, and makes the field their drive.
template <class F>
auto start_history_kernel(int history_arrays) {
  using Increment = typename F::Increment;
  const auto body = [](Val<i64> point, const Wavefield<F>& wave) {
    const Val<typename F::Value> value = wave.field[point];
    wave.history.back()[point] = F::increment([&](int c) { return F::part(value, c); });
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
    sum[point] = F::increment([&](int c) { return F::part(before, c) + F::part(value, c); });
  };
  return for_each("add_up_field", body, {.labels = {"field", "sum"}});
}

}  // namespace sennit::waves
