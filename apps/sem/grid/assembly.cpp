#include "sem/grid/assembly.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "sem/mesh/interior.hpp"

namespace sennit::sem {

app::ParallelArray<double> masses(const Grid& grid, bool with_layers) {
  constexpr std::size_t block_elements = 8192;
  const Mesh& mesh = grid.simulation.mesh;
  const std::size_t per_element = grid.numbering.per_element;
  app::ParallelArray<double> mass(grid.numbering.count);
  std::vector<double> shares(std::min(block_elements, mesh.element_count()) * per_element);
  for (std::size_t first = 0; first < mesh.element_count(); first += block_elements) {
    const std::size_t count = std::min(block_elements, mesh.element_count() - first);
    app::parallel_for(count, [&](std::size_t i) {
      if (!grid.holds(first + i)) return;
      const Material& material = mesh.material_of(first + i);
      Shape(mesh, first + i).for_each_point(grid.basis, [&](int point, const Frame& frame, double weight) {
        shares[i * per_element + point] =
            weight * frame.jacobian() * grid.constitution.inertia(material.at(frame.position, point));
      });
    });
    for (std::size_t i = 0; i < count; ++i) {
      if (!grid.holds(first + i) || (!with_layers && layer_axes_of(mesh, first + i) != 0)) continue;
      const auto points = grid.points_of(first + i);
      for (std::size_t point = 0; point < per_element; ++point)
        mass[points[point]] += shares[i * per_element + point];
    }
  }
  return mass;
}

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

app::ParallelArray<double> mobilities(const Grid& grid) {
  const double dt = grid.simulation.settings.dt;
  app::ParallelArray<double> values = masses(grid, true);
  const auto hold = [&](const std::vector<Face>& faces) {
    for (const Face face : grid.own(faces)) {
      for (const FacePoint& point : face_points(grid.simulation.mesh, face, grid.basis))
        values[grid.points_of(face.element)[point.point]] = std::numeric_limits<double>::infinity();
    }
  };
  if (grid.medium() == Medium::fluid) hold(grid.simulation.free_faces());
  hold(outer_faces_of_layers(grid.simulation.mesh));
  sum_over_halo(grid.halo, values, 0, 1);
  app::for_each_value(values.size(), [&](std::size_t i) { values[i] = dt * dt / values[i]; });
  return values;
}

app::ParallelArray<double> damping_table(const Grid& grid, std::span<const double> mobility) {
  using Rows = std::array<Point, 3>;
  const Mesh& mesh = grid.simulation.mesh;
  const std::int32_t first = grid.numbering.first_boundary;
  const std::vector<Face> faces = grid.own(grid.simulation.absorbing_faces());
  std::vector<std::vector<std::pair<std::int32_t, Rows>>> terms(faces.size());
  app::parallel_for(faces.size(), [&](std::size_t i) {
    const Material& material = mesh.material_of(faces[i].element);
    for (const FacePoint& point : face_points(mesh, faces[i], grid.basis))
      terms[i].emplace_back(grid.points_of(faces[i].element)[point.point] - first,
                            impedance(grid.medium(), material.at(point.position, point.point), point.area));
  });
  app::ParallelArray<Rows> impedances(mobility.size());
  for (const auto& face : terms) {
    for (const auto& [point, rows] : face) {
      for (int i = 0; i < 3; ++i) impedances[point][i] = impedances[point][i] + rows[i];
    }
  }

  if (!impedances.empty()) {
    sum_over_halo(grid.halo, {reinterpret_cast<double*>(impedances.data()), 9 * impedances.size()}, first, 9);
  }

  const int components = grid.components();
  app::ParallelArray<double> table(impedances.size() * components * (components + 1));
  app::for_each_value(impedances.size(), [&](std::size_t point) {
    for (int i = 0; i < components; ++i) {
      // SPECFEM3D treats the damping implicitly by adding half of each row's sum to the mass.
      const Point drag = mobility[point] / grid.simulation.settings.dt * impedances[point][i];
      const double share = 1 / (1 + (drag[0] + drag[1] + drag[2]) / 2);
      double* const row = &table[(i * impedances.size() + point) * (components + 1)];
      for (int j = 0; j < components; ++j) row[j] = share * drag[j];
      row[components] = share;
    }
  });
  return table;
}

LayerTable layer_table(const Grid& grid) {
  const Mesh& mesh = grid.simulation.mesh;
  const AbsorbingLayers& layers = grid.constitution.layers();
  const std::int32_t first = grid.numbering.first_boundary;
  // Each point gets the mean over its elements, so that ranks agree on it to the last bit.
  constexpr int width = 6;
  std::vector<double> sums(width * static_cast<std::size_t>(grid.numbering.count - first));
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (!grid.holds(element) || layer_axes_of(mesh, element) == 0) continue;
    const Bounds box = box_around(mesh, mesh.nodes_of(element));
    Shape(mesh, element).for_each_point(grid.basis, [&](int point, const Frame& frame, double) {
      const Point strengths = layers.strengths_at(frame.position);
      const auto [x, y, z] = strengths;
      double drag = 0, viscosity = 0;
      if (grid.medium() == Medium::solid) {
        const Properties solid = mesh.material_of(element).at(frame.position, point);
        drag = layers.drag_share(solid) * (x + y + z);
        viscosity = layers.viscosity(solid, strengths, box.high - box.low, grid.basis.order());
      }
      double* sum = &sums[width * static_cast<std::size_t>(grid.points_of(element)[point] - first)];
      for (const double term : {x, y, z, drag, viscosity, 1.0}) *sum++ += term;
    });
  }
  if (!sums.empty()) sum_over_halo(grid.halo, sums, first, width);

  LayerTable table;
  for (auto sum = sums.begin(); sum != sums.end(); sum += width) {
    std::sort(sum, sum + 3, std::greater());
    const double elements = std::max(sum[5], 1.0);
    for (int i = 0; i < 4; ++i) table.strengths.push_back(sum[i] / elements);
    if (grid.medium() == Medium::solid) table.viscosities.push_back(sum[4] / elements);
  }
  return table;
}

std::vector<std::vector<Contact>> contacts_by_element(const Grid& fluid, const Grid& solid,
                                                      const Topology& topology) {
  const Mesh& mesh = fluid.simulation.mesh;
  const int n = fluid.basis.size();
  std::vector<std::vector<Contact>> by_element(mesh.element_count());
  app::parallel_for(mesh.element_count(), [&](std::size_t index) {
    if (!fluid.holds(index)) return;
    const auto element = static_cast<std::int32_t>(index);
    for (const Neighbour& neighbour : topology.neighbours(element)) {
      for (Face face{element, 0}; face.side < 6 && solid.holds(neighbour.element); ++face.side) {
        if (!neighbour.shares(corners_of_face(face))) continue;
        const PointMap map(mesh, element, neighbour.element, corners_of_face(face), n);
        for (const FacePoint& point : face_points(mesh, face, fluid.basis)) {
          by_element[index].push_back(
              {fluid.points_of(element)[point.point],
               solid.points_of(neighbour.element)[map(lattice_indices(point.point, n))], point.area,
               fluid.constitution.layers().strengths_at(point.position)});
        }
      }
    }
  });
  return by_element;
}

SeaFloor find_sea_floor(const Grid& fluid, const Grid& solid, const Topology& topology) {
  const std::vector<std::vector<Contact>> by_element = contacts_by_element(fluid, solid, topology);
  std::map<std::int32_t, Contact> by_point;
  for (const std::vector<Contact>& contacts : by_element) {
    for (const Contact& contact : contacts) {
      const auto [entry, is_new] = by_point.try_emplace(contact.fluid_point, contact);
      if (!is_new) entry->second.area = entry->second.area + contact.area;
    }
  }
  SeaFloor floor;
  for (const auto& entry : by_point) floor.contacts.push_back(entry.second);
  for (std::int32_t element = 0; element < std::ssize(by_element); ++element) {
    for (const Contact& contact : by_element[element]) {
      const auto found =
          std::ranges::lower_bound(floor.contacts, contact.fluid_point, {}, &Contact::fluid_point);
      floor.of_elements[element].push_back(static_cast<std::int32_t>(found - floor.contacts.begin()));
    }
  }
  return floor;
}

}  // namespace sennit::sem
