#pragma once

#include <span>

#include "sem/inversion/field.hpp"
#include "sem/mesh/point.hpp"

namespace sennit::sem {

/// Convolution with a Gaussian over the volume of any mesh, in a time that does not grow with its width.
/// Values are spread onto a regular lattice, blurred along each axis, and read back.
class Smoother {
public:
  /// `volumes` are the points' weights in an integral, and `widths` the standard deviations along x, y and z.
  /// Each run of `per_element` points should lie close together. Throws if the widths are too small for the
  /// mesh.
  Smoother(std::span<const Point> positions, std::span<const float> volumes, std::size_t per_element,
           const Point& widths);

  /// This is symmetric in the product that `volumes` give. For that it keeps a constant only to within a
  /// fifth or so near the boundary.
  void smooth(std::span<float> values) const;

private:
  /// The point's cell, by its lowest node, and how far along each axis it is in there.
  std::pair<std::size_t, std::array<float, 3>> cell_of(std::size_t point) const;
  void sort_into_tiles();
  app::ParallelArray<double> spread(std::span<const float> values) const;

  std::span<const float> volumes_;
  std::size_t per_element_;
  /// From a node to the next along each axis, and last the size of the lattice. It has margins, which are
  /// as wide as the Gaussian reaches.
  std::array<std::size_t, 4> strides_{1};
  app::ParallelArray<std::array<float, 3>> places_;  ///< In cells of the lattice.
  /// The elements in each tile of the lattice, by colour. Two tiles of one colour share no node.
  std::array<std::vector<std::vector<std::size_t>>, 8> tiles_;
  Field balance_;  ///< Makes up for the part of the Gaussian outside the mesh.
};

}  // namespace sennit::sem
