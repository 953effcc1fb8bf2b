#include "waves/forces/force.hpp"

#include "waves/forces/rod_sums.hpp"

namespace sennit::waves {

template <class F, class Real = typename F::Real>
static void add_changes(const Tuning& tuning, const std::vector<Change<Real>>& changes,
                        const InOut<typename F::Increment>& increment) {
  const auto addend = [](const Change<Real>& change) {
    return F::increment([&](int c) { return change.components[c]; });
  };
  if (!tuning.fixed_order) {
    for (const auto& change : changes)
      increment.atomic(change.point, tuning.assembly_scope()).add(addend(change));
    return;
  }
  // An atomic sum may drop subnormal numbers. Only empty slots, which add zero, share a point here.
  const auto adds = [](const Change<Real>& change) {
    Val<bool> any = false;
    for (const Val<Real>& component : change.components) any = any | (component != 0);
    return any;
  };
  // All loads come before the first store, so that they are in flight together.
  std::vector<Var<typename F::Increment>> before(changes.size());
  for (std::size_t k = 0; k < changes.size(); ++k)
    when(adds(changes[k]), [&] { before[k] = increment[changes[k].point]; });
  for (std::size_t k = 0; k < changes.size(); ++k) {
    when(adds(changes[k]), [&] { increment[changes[k].point] = before[k] + addend(changes[k]); });
  }
}

/// Of the points from `first` up to `end`, at most as many as lie inside a rod: a loop would hold up the
/// loads that follow it.
template <class F>
static void prefetch_swept(const Group& group, const BatchLayout& layout, const Val<i32>& first,
                           const Val<i32>& end, const InOut<typename F::Increment>& increment) {
  constexpr int sector_points = 32 / sizeof(typename F::Increment);
  const int most = points_inside_rod(layout);
  group.each([&](Val<i32> item) {
    for (int done = 0; done < most; done += layout.items() * sector_points) {
      const Val<i32> point = first + done + item * sector_points;
      when(point < end, [&] { increment.prefetch(point); });
    }
  });
}

template <class F>
static void sweep_chunk(const Group& group, const Tuning& tuning, const Val<i32>& first, const Val<i32>& end,
                        const Wavefield<F>& wave, const std::optional<RodSums<F>>& sums) {
  const int run = tuning.sweep_run;
  const Val<i32> stride = (end - first + (run - 1)) / run;
  group.each(stride, [&](Val<i32> i) {
    // All loads come before the first store, so that they are in flight together.
    std::vector<std::pair<Val<typename F::Value>, Val<typename F::Increment>>> loaded;
    loaded.reserve(run);
    for (int k = 0; k < run; ++k) {
      const Val<i32> point =
          k == 0 ? first + i : first + i + select(first + i + k * stride < end, k * stride, 0);
      loaded.emplace_back(wave.field[point], wave.increment[point]);
    }
    for (int k = 0; k < run; ++k) {
      const auto sweep = [&] {
        const Val<i32> point = first + i + k * stride;
        const auto& [value, step] = loaded[k];
        wave.sweep(point, value, sums ? sums->complete(wave.increment, point, step) : step);
      };
      k == 0 ? sweep() : void(when(first + i + k * stride < end, sweep));
    }
  });
}

static const char* kernel_name(const Physics& physics) {
  if (physics.stretches() > 0) return physics.is_fluid ? "acoustic_layer_force" : "elastic_layer_force";
  if (physics.is_fluid) return "acoustic_force";
  if (physics.anisotropic) return "anisotropic_force";
  return physics.shear_memory ? "attenuating_force" : "elastic_force";
}

template <class F>
ForceKernel<F> force_kernel(const Physics& physics, const Tuning& tuning) {
  using Real = typename F::Real;
  using Value = typename F::Value;
  using Increment = typename F::Increment;
  using Line = std::vector<Val<Real>>;
  const auto body = [&](Group group, const Chunks& chunks, const Elements<Real>& elements,
                        const Wavefield<F>& wave) {
    const Val<i64> chunk = chunks.first_chunk + group.id();
    const Val<i32> first_point = chunks.chunk_starts[chunk];
    const Val<i32> end_point = chunks.chunk_starts[chunk + 1];
    std::optional<RodSums<F>> sums;
    if (tuning.sums_rods()) {
      const Val<Vec<i32, 2>> rod = chunks.rods[chunk];
      sums.emplace(group, tuning.layout, rod.x, first_point, min(rod.y, end_point - first_point));
    }
    const auto gather = [&](const Val<i32>& point, const Line& rates) {
      const Val<Value> value = wave.field[point];
      Line values;
      for (int c = 0; c < F::components; ++c) values.push_back(F::part(value, c));
      if constexpr (F::components == 3) {
        if (physics.memory_at_points) {
          const PointMemory<Real> memory(wave.history, point);
          const Line for_bulk = memory.relaxed(values, elements.memory_steps, rates, 1);
          values = memory.relaxed(values, elements.memory_steps, rates, 0);
          values.insert(values.end(), for_bulk.begin(), for_bulk.end());
        }
      }
      if (physics.history_arrays() == 1) {
        const Val<Increment> drive = wave.history[0][point];
        for (int c = 0; c < F::components; ++c) values.push_back(F::part(drive, c));
      }
      values.push_back(F::mobility(value, wave.mobilities, point));
      return values;
    };
    const auto scatter = [&](const Val<i32>& item, const std::vector<Change<Real>>& changes) {
      sums ? sums->take(item, changes) : add_changes<F>(tuning, changes, wave.increment);
    };
    const auto prefetch_field = [&](const Val<i32>& point) {
      wave.field.prefetch(point);
      for (const InOut<Increment>& older : wave.history) older.prefetch(point);
    };
    const auto prefetch_increment = [&](const Val<i32>& point) { wave.increment.prefetch(point); };

    const Batch<Real> batch(group, physics, tuning, physics.differentiated_fields(), elements,
                            {gather, scatter, prefetch_field, prefetch_increment});
    if (tuning.prefetch_increments)
      prefetch_swept<F>(group, tuning.layout, first_point, end_point, wave.increment);
    if (tuning.most_chunk_batches == 1) {
      batch.run(chunk);
    } else {
      loop(0, chunks.chunk_batches, [&](Val<i32> i) { batch.run(chunk * chunks.chunk_batches + i); });
    }
    if (sums) sums->add_to(wave.increment);
    sweep_chunk(group, tuning, first_point, end_point, wave, sums);
  };
  std::vector<int> lengths = Wavefield<F>::lengths(physics.history_arrays());
  lengths.insert(lengths.begin(), physics.memory_factors());
  return kernel(kernel_name(physics), GroupSize{tuning.layout.items(), tuning.resident_groups}, body,
                {.lengths = lengths, .fast_math = tuning.fast_math && !tuning.fixed_order});
}

std::vector<double> column_table(const GllBasis& basis) {
  std::vector<double> table;
  for (int j = 0; j < basis.size(); ++j) {
    for (int i = 0; i < basis.size(); ++i) {
      table.insert(table.end(), {basis.point(i), basis.point(j), basis.weight(i) * basis.weight(j), 0});
    }
  }
  return table;
}

template ForceKernel<SolidFields<float>> force_kernel<SolidFields<float>>(const Physics&, const Tuning&);
template ForceKernel<SolidFields<double>> force_kernel<SolidFields<double>>(const Physics&, const Tuning&);
template ForceKernel<FluidFields<float>> force_kernel<FluidFields<float>>(const Physics&, const Tuning&);
template ForceKernel<FluidFields<double>> force_kernel<FluidFields<double>>(const Physics&, const Tuning&);
template ForceKernel<BareFluidFields<float>> force_kernel<BareFluidFields<float>>(const Physics&,
                                                                                  const Tuning&);
template ForceKernel<BareFluidFields<double>> force_kernel<BareFluidFields<double>>(const Physics&,
                                                                                    const Tuning&);

}  // namespace sennit::waves
