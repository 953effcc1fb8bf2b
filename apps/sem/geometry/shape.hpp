#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "sem/mesh/mesh.hpp"
#include "sennit/kernels/gll.hpp"

namespace sennit::sem {

/// A place in an element, and how it moves with each reference coordinate.
struct Frame {
  Point position{};
  std::array<Point, 3> tangents{};

  /// The gradient of reference coordinate `axis`, times the Jacobian.
  Point cofactor(int axis) const { return cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]); }
  double jacobian() const { return dot(tangents[0], cofactor(0)); }
  /// The gradient of a function that has these slopes along the reference axes.
  Point gradient(const Point& slopes) const {
    return 1 / jacobian() * (slopes[0] * cofactor(0) + slopes[1] * cofactor(1) + slopes[2] * cofactor(2));
  }
};

/// The indices (i, j, k) of point i + n * (j + n * k).
inline std::array<int, 3> lattice_indices(int point, int n) {
  return {point % n, point / n % n, point / (n * n)};
}

/// The map from the reference cube to one element, as a polynomial of degree 1 or 2 in each coordinate.
class Shape {
public:
  Shape(const Mesh& mesh, std::size_t element);

  /// With n nodes to an edge, term a + n * (b + n * c) multiplies xi^a eta^b zeta^c.
  const Point& coefficient(int term) const { return coefficients_[term]; }

  /// Whether its tangents are the same everywhere, to within the rounding of doubles.
  bool is_affine() const;

  Frame at(const Point& reference) const { return along(column(reference[0], reference[1]), reference[2]); }

  /// Calls `visit(point, frame, weight)` at every GLL point, where `weight` is that of the reference cube.
  template <class Visit>
  void for_each_point(const GllBasis& basis, const Visit& visit) const {
    const int n = basis.size();
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < n; ++i) {
        const Column line = column(basis.point(i), basis.point(j));
        for (int k = 0; k < n; ++k) {
          visit(i + n * (j + n * k), along(line, basis.point(k)),
                basis.weight(i) * basis.weight(j) * basis.weight(k));
        }
      }
    }
  }

private:
  using Quadratic = std::array<Point, 3>;
  /// The position and its first two tangents as polynomials in zeta.
  using Column = std::array<Quadratic, 3>;

  Column column(double xi, double eta) const;

  static Frame along(const Column& column, double zeta) {
    const auto value = [zeta](const Quadratic& q) { return q[0] + zeta * (q[1] + zeta * q[2]); };
    return {value(column[0]), {value(column[1]), value(column[2]), column[0][1] + 2 * zeta * column[0][2]}};
  }

  int nodes_per_edge_;
  std::array<Point, 27> coefficients_;
};

/// A GLL point of a face.
struct FacePoint {
  int point = 0;  ///< Its number in the element.
  Point position{};
  Point area{};  ///< The outward normal, times the point's share of the area.
};

/// The points of a face, in tensor order over the two axes that lie in it.
std::vector<FacePoint> face_points(const Mesh& mesh, Face face, const GllBasis& basis);

/// The length of the longest of an element's twelve edges, from corner to corner.
double longest_edge(const Mesh& mesh, std::size_t element);

}  // namespace sennit::sem
