#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sem/grid/assembly.hpp"
#include "sem/grid/options.hpp"
#include "sennit/device.hpp"

namespace sennit::sem {

/// A case arranged for a device: what a forward and an adjoint run have in common.
struct Setup {
  Setup(const Device& device, const Case& simulation, const SolverOptions& options);

  /// The media of the whole mesh, of which this rank may hold fewer.
  std::vector<Medium> media() const;
  Ranks& ranks() const { return *simulation.mesh.ranks; }

  Device device;
  const Case& simulation;
  SolverOptions options;
  Survey survey;
  std::vector<std::unique_ptr<Grid>> grids;  ///< The fluid, if any, comes first.
  SeaFloor sea_floor;
};

}  // namespace sennit::sem
