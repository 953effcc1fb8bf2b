#pragma once

#include <optional>

#include "sem/device/transfer.hpp"
#include "sem/grid/assembly.hpp"
#include "sem/grid/options.hpp"
#include "sem/grid/tables.hpp"
#include "waves/forces/force.hpp"
#include "waves/measures/stability.hpp"
#include "waves/points/step.hpp"

namespace sennit::sem {

/// The kernel and the tables of one class of elements.
template <class F>
struct DeviceClass {
  using Real = typename F::Real;

  DeviceClass(Allocator<Real>& allocator, const Grid& grid, const ElementClass& element_class)
      : host(element_class),
        force(waves::force_kernel<F>(host.physics, host.tuning)),
        elements{
            .points = allocator.copy(point_table(grid, host), "point numbers"),
            .coefficients = allocator.copy(element_table<Real>(grid, host), "element shapes"),
            .materials = allocator.copy(material_table<Real>(grid, host), "material"),
            .columns = allocator.template round<Vec<Real, 4>>(waves::column_table(grid.basis), "quadrature"),
            .memory = {},
            .memory_steps = grid.constitution.memory_steps<Real>(host.physics)} {
    const auto starts = std::span(grid.numbering.chunk_starts).subspan(host.first_chunk, host.chunks + 1);
    chunk_starts = allocator.copy(std::vector(starts.begin(), starts.end()), "chunk starts");
    if (host.tuning.sums_rods())
      rods = allocator.copy(std::span(grid.numbering.rods).subspan(host.first_chunk, host.chunks), "rods");
    no_sweeps = allocator.template zeros<i32>(chunk_starts.size(), "chunk starts");
  }

  const ElementClass& host;
  waves::ForceKernel<F> force;
  typename waves::Elements<Real>::Arguments elements;  ///< Each wavefield adds its own memory variables.
  Buffer<i32> chunk_starts;
  Buffer<i32> no_sweeps;  ///< In place of `chunk_starts`, for forces that move no point.
  Buffer<Vec<i32, 2>> rods;
};

/// The kernels and tables of one medium, which no step changes. A forward and an adjoint wavefield share
/// them.
template <class F>
struct DeviceGrid {
  using Real = typename F::Real;

  DeviceGrid(const Device& device, const Grid& grid) : host(grid), allocator(device) {
    if (!F::holds_mobility) mobility_apart = allocator.template zeros<Real>(grid.numbering.count, "mobility");
    weigh_points();
    if (grid.constitution.layers()) {
      finish_layers = waves::finish_layer_kernel<F>(grid.schedule.history_arrays());
      const LayerTable table = layer_table(grid);
      strengths = allocator.template round<Vec<Real, 4>>(table.strengths, "layer strengths");
      viscosities = allocator.template round<Real>(table.viscosities, "layer viscosities");
    } else {
      damping = allocator.template round<waves::DampingRow<F>>(damping_table(grid, boundary_mobility_),
                                                               "boundary damping");
    }
    if (grid.schedule.has_lag())
      start_history = waves::start_history_kernel<F>(grid.schedule.history_arrays());
    for (const ElementClass& element_class : grid.schedule.classes)
      classes.emplace_back(allocator, grid, element_class);
  }

  /// As `Domain::change_model`. Returns whether the mobilities are new.
  bool change_model(ModelChange change) {
    const bool masses_change = change == ModelChange::all || host.medium() == Medium::fluid;
    if (masses_change) weigh_points();
    if (!damping.empty())
      damping.template as<Real>().write(rounded<Real>(damping_table(host, boundary_mobility_)));
    for (const DeviceClass<F>& own : classes) {
      if (own.host.physics.stretches() == 0)
        own.elements.materials.write(material_table<Real>(host, own.host));
    }
    return masses_change;
  }

  const Grid& host;
  Allocator<Real> allocator;
  std::vector<DeviceClass<F>> classes;
  const waves::Tuning& finish_tuning = host.schedule.classes.front().tuning;
  decltype(waves::finish_kernel<F>({}, {})) finish = waves::finish_kernel<F>(0, finish_tuning);
  decltype(waves::finish_kernel<F>({}, {})) finish_with_lag =
      waves::finish_kernel<F>(host.schedule.history_arrays(), finish_tuning);
  std::optional<decltype(waves::start_history_kernel<F>({}))> start_history;
  std::optional<decltype(waves::finish_layer_kernel<F>({}))> finish_layers;
  decltype(waves::products_kernel<F>()) products = waves::products_kernel<F>();
  decltype(waves::mix_kernel<F>()) mix = waves::mix_kernel<F>();
  decltype(waves::absorbing_mode_kernel<F>()) absorb_mode = waves::absorbing_mode_kernel<F>();
  decltype(waves::viscous_mode_kernel<F>()) viscous_mode = waves::viscous_mode_kernel<F>();

  app::ParallelArray<Real> mobility;
  Buffer<Real> mobility_apart;  ///< The same on the device, unless the field holds it.
  Buffer<waves::DampingRow<F>> damping;
  Buffer<Vec<Real, 4>> strengths;  ///< In place of that, with absorbing layers.
  Buffer<Real> viscosities;

private:
  void weigh_points() {
    const app::ParallelArray<double> exact = mobilities(host);
    mobility = rounded<Real>(exact);
    if (!F::holds_mobility) mobility_apart.write(mobility);
    if (!host.constitution.layers())
      boundary_mobility_.assign(exact.begin() + host.numbering.first_boundary, exact.end());
  }

  std::vector<double> boundary_mobility_;
};

}  // namespace sennit::sem
