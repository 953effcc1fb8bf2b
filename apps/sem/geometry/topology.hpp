#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sem/mesh/mesh.hpp"

namespace sennit::sem {

/// A set of an element's corners: bit i + 2 * j + 4 * k stands for corner (i, j, k).
using Corners = std::uint8_t;

/// One of the 27 parts of an element: a vertex, an edge or a face without its rim, or the inside.
/// Part a + 3 * (b + 3 * c) is at the low end (0), between the ends (1) or at the high end (2) of each axis.
constexpr int parts_per_element = 27;

Corners corners_of_part(int part);
Corners corners_of_face(Face face);
/// The part that a point lies in, with `n` points to an edge.
int part_of_point(int point, int n);

struct Neighbour {
  std::int32_t element = 0;
  Corners shared = 0;  ///< Corners of the element whose neighbour this is.

  bool shares(Corners corners) const { return (shared & corners) == corners; }
};

/// Which elements touch which. It looks only at node numbers, so no tolerance can merge or split points.
class Topology {
public:
  explicit Topology(const Mesh& mesh);

  /// Every element that shares a corner with `element`, itself included.
  std::vector<Neighbour> neighbours(std::int32_t element) const;
  /// Those that have a node for a corner.
  std::span<const std::int32_t> elements_at(std::int32_t node) const {
    return std::span(elements_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
  }

private:
  const Mesh& mesh_;
  std::vector<std::size_t> starts_;  ///< For each node, where its elements start.
  std::vector<std::int32_t> elements_;
};

/// Finds the points that two elements share, however one is turned against the other.
class PointMap {
public:
  /// `shared` are the corners of a vertex, an edge or a face of `from` that `to` has too. Throws if they are
  /// not the same kind of part there.
  PointMap(const Mesh& mesh, std::int32_t from, std::int32_t to, Corners shared, int n);

  /// The number in `to` of the point that has these indices in `from`.
  int operator()(const std::array<int, 3>& indices) const {
    return origin_ + indices[0] * strides_[0] + indices[1] * strides_[1] + indices[2] * strides_[2];
  }

private:
  int origin_ = 0;
  std::array<int, 3> strides_{};
};

}  // namespace sennit::sem
