#include "sem/grid/interpolation.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::sem {
namespace {

/// The basis functions of an element at one place in it.
class BasisAt {
public:
  BasisAt(const GllBasis& basis, const Point& reference) : n_(basis.size()) {
    for (int axis = 0; axis < 3; ++axis) {
      values_[axis] = basis.values_at(reference[axis]);
      slopes_[axis] = basis.slopes_at(reference[axis]);
    }
  }

  double value(int point) const {
    const auto [i, j, k] = lattice_indices(point, n_);
    return values_[0][i] * values_[1][j] * values_[2][k];
  }
  Point slopes(int point) const {
    const auto [i, j, k] = lattice_indices(point, n_);
    return {slopes_[0][i] * values_[1][j] * values_[2][k], values_[0][i] * slopes_[1][j] * values_[2][k],
            values_[0][i] * values_[1][j] * slopes_[2][k]};
  }

private:
  int n_;
  std::array<std::vector<double>, 3> values_;
  std::array<std::vector<double>, 3> slopes_;
};

}  // namespace

std::vector<Point> source_forces(const Grid& grid, const Source& source, const Placement& placement) {
  const Mesh& mesh = grid.simulation.mesh;
  const Shape shape(mesh, placement.element);
  const BasisAt basis(grid.basis, placement.reference);
  const auto& moment = source.moment;
  std::vector<Point> forces(grid.numbering.per_element);
  if (placement.medium == Medium::fluid) {
    const double squares = dot(moment[0], moment[0]) + dot(moment[1], moment[1]) + dot(moment[2], moment[2]);
    const double sign = moment[0][0] < 0 && !placement.loses_sign ? -1 : 1;
    const double strength = source.kind == SourceKind::force ? source.force : sign * std::sqrt(squares / 3);
    shape.for_each_point(grid.basis, [&](int point, const Frame& frame, double) {
      const Properties properties = mesh.material_of(placement.element).at(frame.position);
      forces[point][0] = -strength * basis.value(point) * grid.constitution.inertia(properties);
    });
    return forces;
  }
  const Frame frame = shape.at(placement.reference);
  for (int point = 0; point < std::ssize(forces); ++point) {
    const Point gradient = frame.gradient(basis.slopes(point));
    forces[point] = source.kind == SourceKind::force
                        ? source.force * basis.value(point) * source.direction
                        : Point{dot(moment[0], gradient), dot(moment[1], gradient), dot(moment[2], gradient)};
  }
  return forces;
}

SourceMatrix source_matrix(const Grid& grid, const Sources& sources,
                           const std::function<double(std::int32_t point)>& mobility, int longest_row) {
  struct Entry {
    std::int32_t point;
    std::int32_t source;
    Point weight;
  };
  std::vector<Entry> entries;
  for (std::int32_t source = 0; source < static_cast<std::int32_t>(sources.count); ++source) {
    if (!grid.holds(sources.element(source))) continue;
    const std::vector<Point> forces = sources.forces(grid, source);
    const auto points = grid.points_of(sources.element(source));
    // A force on one of the points leaves only rounding errors on the others.
    double negligible = 0;
    for (const Point& force : forces) negligible = std::max(negligible, 1e-11 * length(force));
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (length(forces[i]) > negligible)
        entries.push_back({points[i], source, mobility(points[i]) * forces[i]});
    }
  }
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.point < b.point; });

  SourceMatrix matrix;
  for (std::int32_t i = 0; i < std::ssize(entries); ++i) {
    if (i == 0 || entries[i].point != entries[i - 1].point || i - matrix.row_starts.back() == longest_row) {
      matrix.row_points.push_back(entries[i].point);
      matrix.row_starts.push_back(i);
    }
    matrix.sources.push_back(entries[i].source);
    matrix.weights.push_back(entries[i].weight);
  }
  matrix.row_starts.push_back(static_cast<std::int32_t>(entries.size()));
  return matrix;
}

void for_each_gradient_weight(const Grid& grid, std::size_t element,
                              const std::function<void(int at, int from, const Point& weight)>& visit) {
  const Mesh& mesh = grid.simulation.mesh;
  const int n = grid.basis.size();
  const std::array strides{1, n, n * n};
  const waves::Physics& physics = grid.schedule.class_of(grid.schedule.slots[element]).physics;
  Shape(mesh, element).for_each_point(grid.basis, [&](int at, const Frame& frame, double) {
    const double factor =
        grid.constitution.gradient_factor(physics, mesh.material_of(element).at(frame.position, at));
    const std::array<int, 3> indices = lattice_indices(at, n);
    for (int axis = 0; axis < 3; ++axis) {
      const Point direction = factor / frame.jacobian() * frame.cofactor(axis);
      for (int m = 0; m < n; ++m) {
        visit(at, at + (m - indices[axis]) * strides[axis],
              grid.basis.derivative(indices[axis], m) * direction);
      }
    }
  });
}

std::vector<Weight> station_weights(const Grid& grid, const Placement& station) {
  const BasisAt basis(grid.basis, station.reference);
  std::vector<Weight> weights(grid.numbering.per_element);
  const Frame frame = Shape(grid.simulation.mesh, station.element).at(station.reference);
  const std::optional<int> axis = station.derivative_axis;
  for (int point = 0; point < std::ssize(weights); ++point)
    weights[point].value = axis ? frame.gradient(basis.slopes(point))[*axis] : basis.value(point);
  for_each_gradient_weight(grid, station.element, [&](int at, int from, const Point& weight) {
    weights[from].gradient = weights[from].gradient + weights[at].value * weight;
  });
  return weights;
}

}  // namespace sennit::sem
