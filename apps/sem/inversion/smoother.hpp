#pragma once

#include <span>

#include "sem/inversion/model_space.hpp"

namespace sennit::sem {

/// Convolution with a Gaussian over the volume of any mesh, in a time that does not grow with its width.
/// Values are spread onto a regular lattice, blurred along each axis, and read back. Each rank has the part
/// of the lattice around its own points, and all make the same calls.
class Smoother {
public:
  /// `widths` are the standard deviations along x, y and z. Throws if they are too small for the mesh.
  Smoother(const ModelSpace& space, const Point& widths);

  /// This is symmetric in the integral over the volume. For that it keeps a constant only to within a fifth
  /// or so near the boundary.
  void smooth(std::span<float> values) const;

private:
  /// The nodes from `low` up to `high`, which is left out, by their places in the whole lattice.
  struct Box {
    std::array<std::int64_t, 3> low{};
    std::array<std::int64_t, 3> high{};

    Box with_margin() const;
  };

  void place_points(const Point& widths);
  /// Calls `visit(node)` for the nodes that are in both boxes, all of which must be held here.
  template <class Visit>
  void for_each_shared_node(const Box& a, const Box& b, const Visit& visit) const;
  void add_other_ranks(std::span<double> lattice) const;
  /// The point's cell, by its lowest node, and how far along each axis it is in there.
  std::pair<std::size_t, std::array<float, 3>> cell_of(std::size_t point) const;
  void sort_into_tiles();
  app::ParallelArray<double> spread(std::span<const float> values) const;

  const ModelSpace& space_;
  std::vector<Box> boxes_;  ///< Around the points of each rank.
  Box held_;                ///< This rank's, with a margin as wide as the Gaussian reaches.
  /// From a node to the next along each axis, and last the number of nodes.
  std::array<std::size_t, 4> strides_{1};
  app::ParallelArray<std::array<float, 3>> places_;  ///< In cells, from the first node that is held.
  /// The elements in each tile of the lattice, by colour. Two tiles of one colour share no node.
  std::array<std::vector<std::vector<std::size_t>>, 8> tiles_;
  Field balance_;  ///< Makes up for the part of the Gaussian outside the mesh.
};

}  // namespace sennit::sem
