#pragma once

// Pictures of a mesh, which all its ranks write together. Each gives the values of its own elements.

#include "sem/mesh/mesh.hpp"
#include "sem/output/vtk.hpp"

namespace sennit::sem {

/// Writes the elements, rank by rank, with fields that are on cells.
void write_elements_vtu(const std::filesystem::path& path, const Mesh& mesh,
                        std::span<const VtkField> fields);

/// Writes the elements, each with the material at its centre.
void write_mesh_vtu(const std::filesystem::path& path, const Mesh& mesh);

/// Pictures of values at the points of the solver: (order + 1)^3 for each element, in tensor order. Elements
/// share no points in a picture, so jumps between materials stay sharp. They are in the order of the input.
class PointPicture {
public:
  /// The mesh, cut into small hexahedra between the points at `positions`.
  static PointPicture volume(const Mesh& mesh, std::span<const Point> positions, int order);
  /// Its top faces, cut into small quadrilaterals.
  static PointPicture surface(const Mesh& mesh, std::span<const Point> positions, int order);

  /// Writes fields that have values at all points of the solver.
  void write(const std::filesystem::path& path, std::span<const VtkField> fields) const;

private:
  /// Returns how many points of the picture this rank is to write.
  std::int32_t place_points(std::vector<float> own);

  Ranks* ranks_ = nullptr;
  std::vector<std::int64_t> numbers_;  ///< Of this rank's elements or faces.
  VtkGrid grid_;
  std::size_t solver_points_ = 0;
  std::vector<std::size_t> chosen_;  ///< The solver's point for each of a surface's.
};

/// Writes the material at every point of the solver.
void write_material_vtu(const std::filesystem::path& path, const Mesh& mesh, std::span<const Point> positions,
                        int order);

}  // namespace sennit::sem
