#pragma once

#include "sem/commands/method.hpp"
#include "sem/imaging/noise.hpp"
#include "sem/solver/solver.hpp"
#include "sem/team/team.hpp"
#include "sennit/device.hpp"

namespace sennit::sem {

/// A case read from its files and set up on a device, by one rank of a team.
struct PreparedCase {
  /// Without an output folder, a noise step needs nothing from the step before. With `resumes`, the method
  /// is that of the checkpoint there, if there is one.
  PreparedCase(const CaseOptions& input, Team& ranks, std::filesystem::path output_folder = {},
               bool resumes = false);

  /// Prints the device, the mesh, how the ranks share it, and the time axis.
  void print_summary() const;
  /// Prints the summary, refuses a run that cannot succeed, and makes the output folder.
  void begin_run() const;
  /// LOCAL_PATH for what a run writes: one in OUTPUT_FILES moves with the output folder.
  std::filesystem::path local_folder() const;

  const CaseOptions& options;
  Team& team;
  std::filesystem::path output;
  std::vector<std::string> devices;  ///< Those that the ranks on this machine take in turn.
  Device device;
  Case simulation;
  std::optional<NoiseStep> noise;
  Method method;
  Solver solver;

private:
  SolverOptions solver_options(const Warn& warn) const;
  /// Makes the changes to the case that need the method, or a trial set-up.
  const Case& completed_case();
  void print_sharing() const;
};

/// The ranks on a machine take its devices of one model in turn, unless the user has named one.
std::vector<std::string> devices_to_share(const Team& team, const CaseOptions& options);

/// Reads the case, and the files of MODEL = gll. `ranks` and `whole_mesh` are as in `LoadOptions`.
Case load_with_model(const CaseOptions& options, Ranks& ranks, const std::filesystem::path& output,
                     bool whole_mesh = false);

/// The folder that a run writes to.
std::filesystem::path output_folder_of(const RunOptions& options);

}  // namespace sennit::sem
