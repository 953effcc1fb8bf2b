#pragma once

#include "sem/mesh/mesh.hpp"
#include "sem/output/vtk.hpp"

namespace sennit::sem {

/// Writes the elements, with fields that are on cells.
void write_elements_vtu(const std::filesystem::path& path, const Mesh& mesh,
                        std::span<const VtkField> fields);

/// Writes the elements, each with the material at its centre.
void write_mesh_vtu(const std::filesystem::path& path, const Mesh& mesh);

/// Pictures of values at the points of the solver: (order + 1)^3 for each element, in tensor order. Elements
/// share no points in a picture, so jumps between materials stay sharp.
class PointPicture {
public:
  /// The whole mesh, cut into small hexahedra between the points at `positions`.
  static PointPicture volume(std::span<const Point> positions, int order);
  /// Some of its faces, cut into small quadrilaterals.
  static PointPicture surface(std::span<const Point> positions, int order, std::span<const Face> faces);

  /// Writes fields that have values at all points of the solver.
  void write(const std::filesystem::path& path, std::span<const VtkField> fields) const;

private:
  VtkGrid grid_;
  std::size_t solver_points_ = 0;
  std::vector<std::size_t> chosen_;  ///< The solver's point for each of a surface's.
};

/// Writes the material at every point of the solver.
void write_material_vtu(const std::filesystem::path& path, const Mesh& mesh, std::span<const Point> positions,
                        int order);

}  // namespace sennit::sem
