#pragma once

#include "sem/stepping/run.hpp"

namespace sennit::sem {

/// Measures one medium's energy outside the absorbing layers, at the time of a step.
class EnergyMeter {
public:
  virtual ~EnergyMeter() = default;

  virtual void before_step() = 0;
  /// Waits for the step. Returns the kinetic and the potential energy of this rank's elements.
  virtual std::array<double, 2> after_step() = 0;
};

/// `gain` is the run's. A differenced run must be summed, unless it has no solid.
std::unique_ptr<EnergyMeter> make_energy_meter(const Run::Part& part, const SolverOptions& options,
                                               double gain);

}  // namespace sennit::sem
