#pragma once

#include "sem/case/case.hpp"
#include "sem/mesh/projection.hpp"

namespace sennit::sem {

/// Relates the coordinates of sources and stations to a mesh.
struct Geography {
  Projection projection{};
  Bounds bounds{};
  bool vertical_is_z = false;  ///< USE_SOURCES_RECEIVERS_Z

  /// `vertical` is a depth in units of `metres_per_unit`, or z in metres.
  Position place(double latitude, double longitude, double vertical, double metres_per_unit) const;
  /// Whether the point is inside the horizontal extent of the mesh.
  bool covers(double latitude, double longitude) const;
  /// For a point that is not: where it is, where the mesh is, and the likely mistake.
  std::string explain_outside(double latitude, double longitude) const;
};

}  // namespace sennit::sem
