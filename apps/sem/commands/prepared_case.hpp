#pragma once

#include "sem/commands/commands.hpp"
#include "sem/imaging/noise.hpp"
#include "sem/solver/solver.hpp"
#include "sem/team/team.hpp"
#include "sennit/device.hpp"

namespace sennit::sem {

/// A case read from its files and set up on a device, by one rank of a team.
struct PreparedCase {
  /// Without an output folder, a noise step is left as an ordinary case.
  PreparedCase(const CaseOptions& input, Team& ranks, std::filesystem::path output_folder = {});

  /// Prints the device, the mesh and the time axis.
  void print_summary() const;
  /// Prints the summary, refuses a run that cannot succeed, and makes the output folder.
  void begin_run() const;
  /// LOCAL_PATH. One in OUTPUT_FILES moves with the output folder.
  std::filesystem::path local_folder() const;

  const CaseOptions& options;
  Team& team;
  std::filesystem::path output;
  Device device;
  Case simulation;
  std::optional<NoiseStep> noise;
  std::vector<std::int32_t> element_ranks;
  Solver solver;
};

/// The folder that a run writes to.
std::filesystem::path output_folder_of(const RunOptions& options);

}  // namespace sennit::sem
