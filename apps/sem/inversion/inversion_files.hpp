#pragma once

#include "sem/inversion/pictures.hpp"
#include "sem/output/snapshots.hpp"

namespace sennit::sem {

/// Writes the models of an inversion, and its misfits.
class InversionFiles {
public:
  InversionFiles(std::filesystem::path output, const Experiment& experiment);

  /// The name of an iteration's folder.
  static std::string folder_of(std::size_t iteration);

  /// A folder with the files of MODEL = gll, model.vtu and slices.svg.
  void write_model(const std::string& folder, const Field& x) const;
  /// The table and the plot of the misfits, and the list of the models for ParaView.
  void write_records(std::span<const IterationRecord> records) const;

private:
  std::filesystem::path output_;
  const ModelSpace& space_;
  PointPicture picture_;
  Slices slices_;
  std::vector<std::pair<std::string_view, std::vector<float>>> q_files_;  ///< With attenuation.
};

}  // namespace sennit::sem
