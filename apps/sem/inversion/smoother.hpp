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
  /// Throws if those are too small for the size of the mesh.
  Smoother(std::span<const Point> positions, std::span<const float> volumes, const Point& widths);

  /// This is symmetric in the product that `volumes` give. For that it keeps a constant only to within a
  /// fifth or so near the boundary.
  void smooth(std::span<float> values) const;

private:
  void convolve(std::span<float> values) const;
  template <class Visit>
  void for_each_node(std::size_t point, const Visit& visit) const;

  std::span<const float> volumes_;
  std::array<std::size_t, 3> nodes_{};
  std::vector<std::array<float, 3>> places_;  ///< In cells of the lattice.
  std::vector<std::vector<std::size_t>>
      sheets_;     ///< The points in each sheet of cells across its longest axis.
  Field balance_;  ///< Makes up for the part of the Gaussian outside the mesh.
};

}  // namespace sennit::sem
