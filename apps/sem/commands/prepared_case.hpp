#pragma once

#include "sem/commands/commands.hpp"
#include "sem/solver/solver.hpp"
#include "sennit/device.hpp"

namespace sennit::sem {

/// A case read from its files and set up on a device.
struct PreparedCase {
  explicit PreparedCase(const CaseOptions& options);

  /// Prints the device, the mesh and the time axis.
  void print_summary() const;

  bool double_precision;
  Device device;
  Case simulation;
  Solver solver;
};

}  // namespace sennit::sem
