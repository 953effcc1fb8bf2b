#pragma once

#include <optional>

#include "sem/output/snapshots.hpp"
#include "sem/solver/solver.hpp"

namespace sennit::sem {

/// Writes the text and SAC seismograms of a finished run, and its record section. Returns how many there are.
std::size_t write_seismograms(const std::filesystem::path& folder, const Case& simulation,
                              const Solver& solver);

/// The VTK files that a case asks for.
class Movies {
public:
  /// Writes the mesh and the material at once.
  Movies(std::filesystem::path folder, const Case& simulation, const Survey& survey);

  /// Takes the solver's next step, and writes the frames of that step.
  void step_with_frame(Solver& solver) const;

private:
  void write_frame(std::string_view movie, const PointPicture& picture, std::span<const VtkField> fields,
                   std::int64_t step) const;

  std::filesystem::path folder_;
  const Case& case_;
  double start_time_;
  std::vector<Quantity> quantities_;
  std::optional<PointPicture> surface_;
  std::optional<PointPicture> volume_;
};

}  // namespace sennit::sem
