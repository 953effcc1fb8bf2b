#pragma once

#include <optional>

#include "sem/commands/prepared_case.hpp"
#include "sem/output/snapshots.hpp"

namespace sennit::sem {

/// Brings the seismograms so far to rank 0, without those of a noise run's surface. All ranks call this.
std::vector<Seismogram> gather_results(const PreparedCase& prepared);

/// Writes the gathered seismograms of a finished run as text and SAC, with their record section and the other
/// files that the case asks for.
void write_seismograms(const PreparedCase& prepared, std::vector<Seismogram> seismograms);

/// Writes those of an unfinished run in a folder of their own, which `write_seismograms` removes.
void write_preview(const PreparedCase& prepared, std::vector<Seismogram> seismograms);

/// energy.dat, which a resumed run adds to.
class EnergyFile {
public:
  /// Keeps the rows that an earlier run wrote up to the solver's step.
  explicit EnergyFile(const PreparedCase& prepared);
  /// Does nothing unless this is rank 0, and the case asks for it.
  void write() const;

private:
  const PreparedCase& prepared_;
  std::filesystem::path path_;  ///< Empty if there is nothing to write.
  std::string earlier_rows_;
};

/// The VTK files that a case asks for. All ranks make each call.
class Movies {
public:
  /// Writes the mesh and the material at once.
  explicit Movies(const PreparedCase& prepared);

  /// Takes the solver's next step. Returns the values of its frames.
  std::vector<std::vector<float>> step_with_frame(Solver& solver) const;
  void write_frames(std::span<const std::vector<float>> values, std::int64_t step) const;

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
