#pragma once

#include "sem/solver/assembly.hpp"
#include "sem/solver/force_kernel.hpp"
#include "sem/solver/point_kernels.hpp"
#include "sem/solver/stability_kernels.hpp"
#include "sem/solver/transfer.hpp"

namespace sennit::sem {

/// The kernels and tables of one medium, which no step changes. A forward and an adjoint wavefield share
/// them.
template <class F>
struct DeviceGrid {
  using Real = typename F::Real;

  DeviceGrid(const Device& device, const Grid& grid)
      : host(grid),
        allocator(device),
        force(force_kernel<F>(grid.physics(), grid.tuning)),
        finish(finish_kernel<F>(grid.physics().shear_memory)) {
    set_up_points();
    chunk_starts = allocator.copy(grid.numbering.chunk_starts, "chunk starts");
    no_sweeps = allocator.template zeros<i32>(chunk_starts.size(), "chunk starts");
    points = allocator.copy(point_table(grid), "point numbers");
    elements = allocator.copy(element_table<Real>(grid), "element shapes");
    materials = allocator.copy(material_table<Real>(grid), "material");
    columns = allocator.template round<Vec<Real, 4>>(column_table(grid.basis), "quadrature");
    if (!grid.physics().shear_memory) return;
    for (const MemoryStep& step : grid.constitution.memory_steps()) step.append_to(memory_steps);
  }

  const Grid& host;
  Allocator<Real> allocator;
  ForceKernel<F> force;
  decltype(finish_kernel<F>({})) finish;
  decltype(products_kernel<F>()) products = products_kernel<F>();
  decltype(mix_kernel<F>()) mix = mix_kernel<F>();
  decltype(absorbing_mode_kernel<F>()) absorb_mode = absorbing_mode_kernel<F>();

  std::vector<Real> mobility;
  Buffer<typename F::Value> damping;
  Buffer<i32> chunk_starts;
  Buffer<i32> no_sweeps;  ///< In place of `chunk_starts`, for forces that move no point.
  Buffer<i32> points;
  Buffer<Real> elements;
  Buffer<Real> materials;
  Buffer<Vec<Real, 4>> columns;
  std::vector<Real> memory_steps;

private:
  void set_up_points() {
    const std::vector<double> exact = mobilities(host);
    mobility.assign(exact.begin(), exact.end());
    damping = allocator.template round<typename F::Value>(damping_table(host, exact), "boundary damping");
  }
};

}  // namespace sennit::sem
