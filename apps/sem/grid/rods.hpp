#pragma once

#include "sem/geometry/topology.hpp"

namespace sennit::sem {

/// Whether the high face of an element on the first reference axis is the low face of the next, corner for
/// corner.
inline bool is_joined(const Mesh& mesh, std::int32_t element, std::int32_t next) {
  return mesh.corners_of({element, 1}) == mesh.corners_of({next, 0});
}

/// Puts `elements`, which are on a space-filling curve, in an order where as many runs of `length` as
/// possible are *rods*: elements in a line along their first reference axis. The rods are on such a curve
/// again.
///
/// A GPU's neighbouring items work on one plane of an element at a time, and each other chunk that the plane
/// touches costs them a request to the cache. A rod's planes touch the fewest.
std::vector<std::int32_t> in_rods(const Mesh& mesh, const Topology& topology,
                                  std::span<const std::int32_t> elements, std::size_t length);

}  // namespace sennit::sem
