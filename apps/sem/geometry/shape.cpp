#include "sem/geometry/shape.hpp"

#include <algorithm>

namespace sennit::sem {
namespace {

/// Replaces the values at `nodes` evenly spaced places of [-1, 1] with the coefficients of their polynomial.
void to_powers(Point* values, int stride, int nodes) {
  const Point low = values[0];
  const Point high = values[(nodes - 1) * stride];
  const Point mean = 0.5 * (high + low);
  values[0] = nodes == 2 ? mean : values[stride];
  values[stride] = 0.5 * (high - low);
  if (nodes == 3) values[2 * stride] = mean - values[0];
}

}  // namespace

Shape::Shape(const Mesh& mesh, std::size_t element) : nodes_per_edge_(mesh.nodes_per_edge) {
  const int n = nodes_per_edge_;
  const auto nodes = mesh.nodes_of(element);
  for (std::size_t node = 0; node < nodes.size(); ++node) coefficients_[node] = mesh.nodes[nodes[node]];
  for (const int stride : {1, n, n * n}) {
    for (int line = 0; line < n * n; ++line) {
      to_powers(&coefficients_[line % stride + line / stride * stride * n], stride, n);
    }
  }
}

bool Shape::is_affine() const {
  const int n = nodes_per_edge_;
  const auto square = [&](int term) { return dot(coefficients_[term], coefficients_[term]); };
  const double negligible = 1e-24 * std::min({square(1), square(n), square(n * n)});
  for (int term = 2; term < n * n * n; ++term) {
    if (term != n && term != n * n && square(term) > negligible) return false;
  }
  return true;
}

Shape::Column Shape::column(double xi, double eta) const {
  const int n = nodes_per_edge_;
  if (n == 2) {
    Column line{};
    for (int c = 0; c < 2; ++c) {
      const Point* term = &coefficients_[4 * c];
      line[2][c] = term[2] + xi * term[3];
      line[1][c] = term[1] + eta * term[3];
      line[0][c] = term[0] + xi * term[1] + eta * line[2][c];
    }
    return line;
  }
  const Point xi_powers{1, xi, xi * xi};
  const Point xi_slopes{0, 1, 2 * xi};
  const Point eta_powers{1, eta, eta * eta};
  const Point eta_slopes{0, 1, 2 * eta};
  Column column{};
  for (int c = 0; c < n; ++c) {
    for (int b = 0; b < n; ++b) {
      Point value{};
      Point slope{};
      for (int a = 0; a < n; ++a) {
        value = value + xi_powers[a] * coefficients_[a + n * (b + n * c)];
        slope = slope + xi_slopes[a] * coefficients_[a + n * (b + n * c)];
      }
      column[0][c] = column[0][c] + eta_powers[b] * value;
      column[1][c] = column[1][c] + eta_powers[b] * slope;
      column[2][c] = column[2][c] + eta_slopes[b] * value;
    }
  }
  return column;
}

std::vector<FacePoint> face_points(const Mesh& mesh, Face face, const GllBasis& basis) {
  const Shape shape(mesh, face.element);
  const int n = basis.size();
  const int level = face.is_high() ? n - 1 : 0;
  std::vector<FacePoint> points;
  points.reserve(n * n);
  for (int point = 0; point < n * n * n; ++point) {
    const auto [i, j, k] = lattice_indices(point, n);
    if (std::array{i, j, k}[face.axis()] != level) continue;
    const Frame frame = shape.at({basis.point(i), basis.point(j), basis.point(k)});
    const double weight = basis.weight(i) * basis.weight(j) * basis.weight(k) / basis.weight(level);
    points.push_back({point, frame.position, weight * basis.point(level) * frame.cofactor(face.axis())});
  }
  return points;
}

double longest_edge(const Mesh& mesh, std::size_t element) {
  double longest = 0;
  for (int corner = 0; corner < 8; ++corner) {
    for (const int step : {1, 2, 4}) {
      if ((corner & step) != 0) continue;
      const Point edge =
          mesh.nodes[mesh.corner(element, corner + step)] - mesh.nodes[mesh.corner(element, corner)];
      longest = std::max(longest, length(edge));
    }
  }
  return longest;
}

}  // namespace sennit::sem
