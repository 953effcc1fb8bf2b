#pragma once

// The subcommands of `sennit sem`. Results go to standard output, progress and warnings to standard error,
// and a failure is thrown.

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace sennit::sem {

/// Which case to load, and how to discretise it.
struct CaseOptions {
  std::filesystem::path folder;
  std::vector<std::string> overrides;
  std::filesystem::path mesh;
  std::string device = "auto";
  int order = 4;
  bool double_precision = false;
  bool reproducible = false;
  /// "exact" or "specfem". By default the first, but a resumed run keeps its own.
  std::string locate{};
  bool for_gradient = false;      ///< An adjoint run follows, whatever the Par_file says.
  std::filesystem::path event{};  ///< As in `LoadOptions`.
};

struct RunOptions {
  CaseOptions input;
  std::filesystem::path output;       ///< By default OUTPUT_FILES in the case's folder.
  std::int64_t checkpoint_every = 0;  ///< In steps; zero for never.
  std::int64_t stop_after = 0;        ///< The step at which to checkpoint and stop; zero for none.
  bool resume = false;
  std::size_t replay_memory =
      0;  ///< The bytes in which an adjoint run keeps the forward one; zero to choose.
};

struct GradientOptions {
  RunOptions run;
  std::filesystem::path observed;
  std::string misfit = "waveform";  ///< Or "traveltime" or "envelope".
  std::vector<double> band;         ///< None, or its lowest and highest frequency.
  bool observed_is_filtered = false;
  std::vector<double> window;  ///< None, or its start and end.
  std::filesystem::path windows;
  bool all_kernels = false;  ///< Write what an adjoint run does, rather than only what a descent step needs.
};

struct InvertOptions {
  RunOptions run;
  std::filesystem::path events;
  int iterations = 0;  ///< In each band.
  std::string misfit = "waveform";
  std::vector<std::pair<double, double>> bands;
  std::vector<double> window;  ///< None, or its start and end.
  std::vector<std::string> parameters{"vp", "vs"};
  std::vector<double> smoothing;  ///< None, one length, or a horizontal and a vertical one.
  std::vector<double> vp_range;   ///< None, or the lowest and the highest speed.
  std::vector<double> vs_range;
  double source_mask = 0;  ///< A radius.
  bool update_fluid = false;
  bool no_preconditioner = false;
  int ranks_per_event = 0;           ///< Zero to choose.
  std::vector<double> checkerboard;  ///< None, or the width of its cells and their strength in percent.
};

struct CompareOptions {
  std::filesystem::path run;
  std::filesystem::path reference;
  double tolerance = 0.01;
  std::filesystem::path svg;  ///< By default comparison.svg in the run's folder.
};

void run_case(const RunOptions& options);
void run_gradient(const GradientOptions& options);
void run_inversion(const InvertOptions& options);
void describe_case(const CaseOptions& options);
/// Throws, after printing every misfit, if one is above the tolerance.
void compare_runs(const CompareOptions& options);
/// Writes the example case into `folder`, which must not hold one.
void init_case(const std::filesystem::path& folder);

}  // namespace sennit::sem
