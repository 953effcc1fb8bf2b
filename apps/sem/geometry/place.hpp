#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sem/mesh/material.hpp"

namespace sennit::sem {

/// The rules by which sources and stations are placed.
enum class Locate : std::uint8_t {
  exact,    ///< Depths are measured from the top of the mesh, and nothing lands outside the mesh.
  specfem,  ///< From SPECFEM3D's estimate of the top, and a place may be 0.5% of an element outside.
};

/// Where a source or a station landed.
struct Placement {
  Point position{};
  std::int32_t element = 0;         ///< Among those that this rank holds, or -1.
  std::int64_t element_number = 0;  ///< In the whole mesh, from zero.
  double element_size = 0;          ///< Its longest edge.
  Point reference{};                ///< Coordinates inside the element, each within 1.01 of zero.
  Medium medium = Medium::solid;
  double distance_moved = 0;  ///< From the place asked for; not zero only if that is outside the mesh.
  /// SPECFEM3D takes an implosion in a fluid for an explosion, and so did the runs in checkpoints of
  /// version 1.
  bool loses_sign = false;
  std::optional<int> derivative_axis{};  ///< That of its station.
};

/// A position for a message.
std::string to_text(const Point& point);

}  // namespace sennit::sem
