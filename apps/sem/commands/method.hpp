#pragma once

#include "sem/commands/commands.hpp"
#include "sem/grid/options.hpp"

namespace sennit::sem {

/// The choices of `SolverOptions` that a run has to keep to when it is resumed.
struct Method {
  Locate locate = Locate::exact;
  bool differenced = false;
  bool summed = false;
  Memory memory = Memory::least;
};

/// For a run from the first step.
Method choose_method(const Case& simulation, const CaseOptions& options);

/// Whether the run writes frames or an energy that need the wavefield itself, rather than its changes.
bool outputs_need_wavefield(const Case& simulation, const CaseOptions& options);

}  // namespace sennit::sem
