#pragma once

#include <optional>

#include "sem/mesh/mesh.hpp"

namespace sennit::sem {

/// The faces that belong to one element only, which is this rank's, in the order of the elements.
std::vector<Face> outer_faces(const Mesh& mesh);

/// Fills the lists of top, bottom and side faces by the way that outer faces look. The walls of a cavity, a
/// pit or a cliff go in none. If the shape leaves open where the model is cut off and where the ground ends,
/// this returns a place where it does.
std::optional<Point> find_boundaries_by_direction(Mesh& mesh);

/// The centres of faces that bound the model by their direction, but are in none of the mesh's lists.
struct UnlistedFaces {
  std::optional<Point> side_or_bottom;
  std::optional<Point> fluid_top;
};

/// Passes over the faces in `reflecting`, which are left out on purpose. All ranks of a divided mesh call
/// this, and rank 0 then holds its whole surface for a while.
UnlistedFaces find_unlisted_faces(const Mesh& mesh, std::span<const Face> reflecting = {});

}  // namespace sennit::sem
