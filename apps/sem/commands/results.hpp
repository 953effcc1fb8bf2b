#pragma once

#include <optional>

#include "sem/commands/prepared_case.hpp"
#include "sem/output/snapshots.hpp"

namespace sennit::sem {

/// Gathers the seismograms of a finished run; rank 0 writes them as text and SAC, with their record section.
void write_seismograms(const PreparedCase& prepared);

/// The VTK files that a case asks for.
class Movies {
public:
  /// Writes the mesh and the material at once.
  explicit Movies(const PreparedCase& prepared);

  /// Takes the solver's next step, and writes the frames of that step.
  void step_with_frame(Solver& solver) const;

private:
  void write_frame(std::string_view movie, const PointPicture& picture, std::span<const VtkField> fields,
                   std::int64_t step) const;

  const PreparedCase& prepared_;
  std::filesystem::path folder_;
  const Case& case_;
  double start_time_;
  std::vector<Quantity> quantities_;
  std::optional<PointPicture> surface_;
  std::optional<PointPicture> volume_;
};

}  // namespace sennit::sem
