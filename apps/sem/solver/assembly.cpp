#include "sem/solver/assembly.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "sem/solver/parallel.hpp"

namespace sennit::sem {
namespace {

std::vector<double> masses(const Grid& grid) {
  constexpr std::size_t block_elements = 8192;
  const Mesh& mesh = grid.simulation.mesh;
  const std::size_t per_element = grid.numbering.per_element;
  std::vector<double> mass(grid.numbering.count);
  std::vector<double> shares(std::min(block_elements, mesh.element_count()) * per_element);
  for (std::size_t first = 0; first < mesh.element_count(); first += block_elements) {
    const std::size_t count = std::min(block_elements, mesh.element_count() - first);
    parallel_for(count, [&](std::size_t i) {
      if (!grid.holds(first + i)) return;
      const Material& material = mesh.material_of(first + i);
      Shape(mesh, first + i).for_each_point(grid.basis, [&](int point, const Frame& frame, double weight) {
        shares[i * per_element + point] =
            weight * frame.jacobian() * grid.constitution.inertia(material.at(frame.position));
      });
    });
    for (std::size_t i = 0; i < count; ++i) {
      if (!grid.holds(first + i)) continue;
      const auto points = grid.points_of(first + i);
      for (std::size_t point = 0; point < per_element; ++point)
        mass[points[point]] += shares[i * per_element + point];
    }
  }
  return mass;
}

/// The matrix that gives the force against a velocity at a point of an absorbing face.
std::array<Point, 3> impedance(Medium medium, const Properties& properties, const Point& area) {
  const double size = length(area);
  if (medium == Medium::fluid) return {{{size / (properties.density * properties.vp), 0, 0}}};
  std::array<Point, 3> rows{};
  for (int i = 0; i < 3; ++i) {
    rows[i] = properties.density * (properties.vp - properties.vs) * area[i] / size * area;
    rows[i][i] += properties.density * properties.vs * size;
  }
  return rows;
}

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

std::vector<double> mobilities(const Grid& grid) {
  const double dt = grid.simulation.settings.dt;
  std::vector<double> values = masses(grid);
  if (grid.physics().medium == Medium::fluid) {
    for (const Face face : grid.own(grid.simulation.free_faces())) {
      for (const FacePoint& point : face_points(grid.simulation.mesh, face, grid.basis)) {
        values[grid.points_of(face.element)[point.point]] = std::numeric_limits<double>::infinity();
      }
    }
  }
  sum_over_halo(grid.halo, values, 0, 1);
  for (double& value : values) value = dt * dt / value;
  return values;
}

std::vector<double> damping_table(const Grid& grid, std::span<const double> mobility) {
  const Mesh& mesh = grid.simulation.mesh;
  const std::int32_t first = grid.numbering.first_boundary;
  std::vector<std::array<Point, 3>> impedances(grid.numbering.count - first);
  for (const Face face : grid.own(grid.simulation.absorbing_faces())) {
    for (const FacePoint& point : face_points(mesh, face, grid.basis)) {
      const auto rows =
          impedance(grid.physics().medium, mesh.material_of(face.element).at(point.position), point.area);
      auto& sum = impedances[grid.points_of(face.element)[point.point] - first];
      for (int i = 0; i < 3; ++i) sum[i] = sum[i] + rows[i];
    }
  }

  if (!impedances.empty()) {
    sum_over_halo(grid.halo, {reinterpret_cast<double*>(impedances.data()), 9 * impedances.size()}, first, 9);
  }

  const int components = grid.physics().components();
  std::vector<double> table;
  table.reserve(impedances.size() * components * (components + 1));
  for (int i = 0; i < components; ++i) {
    for (std::size_t point = 0; point < impedances.size(); ++point) {
      // SPECFEM3D treats the damping implicitly by adding half of each row's sum to the mass.
      const Point drag = mobility[first + point] / grid.simulation.settings.dt * impedances[point][i];
      const double share = 1 / (1 + (drag[0] + drag[1] + drag[2]) / 2);
      for (int j = 0; j < components; ++j) table.push_back(share * drag[j]);
      table.push_back(share);
    }
  }
  return table;
}

std::vector<Contact> find_contacts(const Grid& fluid, const Grid& solid, const Topology& topology) {
  const Mesh& mesh = fluid.simulation.mesh;
  const int n = fluid.basis.size();
  std::vector<std::vector<Contact>> by_element(mesh.element_count());
  parallel_for(mesh.element_count(), [&](std::size_t index) {
    if (!fluid.holds(index)) return;
    const auto element = static_cast<std::int32_t>(index);
    for (const Neighbour& neighbour : topology.neighbours(element)) {
      for (Face face{element, 0}; face.side < 6 && solid.holds(neighbour.element); ++face.side) {
        if (!neighbour.shares(corners_of_face(face))) continue;
        const PointMap map(mesh, element, neighbour.element, corners_of_face(face), n);
        for (const FacePoint& point : face_points(mesh, face, fluid.basis)) {
          by_element[index].push_back(
              {fluid.points_of(element)[point.point],
               solid.points_of(neighbour.element)[map(lattice_indices(point.point, n))], point.area});
        }
      }
    }
  });

  std::map<std::int32_t, Contact> by_point;
  for (const std::vector<Contact>& contacts : by_element) {
    for (const Contact& contact : contacts) {
      Contact& sum = by_point[contact.fluid_point];
      sum = {contact.fluid_point, contact.solid_point, sum.area + contact.area};
    }
  }
  std::vector<Contact> contacts;
  contacts.reserve(by_point.size());
  for (const auto& entry : by_point) contacts.push_back(entry.second);
  return contacts;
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
  Shape(mesh, element).for_each_point(grid.basis, [&](int at, const Frame& frame, double) {
    const double factor = grid.constitution.gradient_factor(mesh.material_of(element).at(frame.position));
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
  for (int point = 0; point < std::ssize(weights); ++point) weights[point].value = basis.value(point);
  for_each_gradient_weight(grid, station.element, [&](int at, int from, const Point& weight) {
    weights[from].gradient = weights[from].gradient + weights[at].value * weight;
  });
  return weights;
}

}  // namespace sennit::sem
