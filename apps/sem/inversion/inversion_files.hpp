#pragma once

#include "sem/inversion/pictures.hpp"
#include "sem/output/snapshots.hpp"

namespace sennit::sem {

/// Writes the models of an inversion, and its misfits. All ranks of the mesh make the same calls.
class InversionFiles {
public:
  InversionFiles(std::filesystem::path output, const Experiment& experiment);

  /// The name of an iteration's folder.
  static std::string folder_of(std::size_t iteration);

  /// Throws if the output has models, which would be overwritten or be taken for those of a new inversion.
  void check_holds_no_models() const;
  /// Removes what a run left that was killed with so many iterations saved.
  void tidy(std::size_t iterations) const;

  /// A folder with the files of MODEL = gll, model.vtu and slices.svg.
  void write_model(const std::string& folder, const Field& x) const;
  /// The table and the plot of the misfits, and the list of the models for ParaView.
  void write_records(std::span<const IterationRecord> records) const;

private:
  std::filesystem::path output_;
  const Mesh& mesh_;
  const ModelSpace& space_;
  PointPicture picture_;
  Slices slices_;
  std::vector<std::pair<std::string_view, std::vector<float>>> q_files_;  ///< With attenuation.
};

}  // namespace sennit::sem
