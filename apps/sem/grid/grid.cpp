#include "sem/grid/grid.hpp"

#include <algorithm>
#include <iterator>

namespace sennit::sem {

Grid::Grid(const Case& simulation, const Topology& topology, Constitution constitution,
           const ChooseTuning& choose_tuning)
    : simulation(simulation),
      constitution(std::move(constitution)),
      basis(this->constitution.fullest_physics().order),
      schedule(make_schedule(simulation.mesh, topology, this->constitution, choose_tuning)) {
  const Mesh& mesh = simulation.mesh;
  std::vector<bool> on_boundary = foreign_nodes(mesh, medium());
  for (const Face face : own(simulation.absorbing_faces())) {
    for (const std::int32_t node : mesh.corners_of(face)) on_boundary[node] = true;
  }
  for (std::size_t element = 0; element < mesh.element_count() && mesh.interior; ++element) {
    if (!holds(element) || schedule.class_of(schedule.slots[element]).physics.stretches() == 0) continue;
    for (const std::int32_t node : mesh.nodes_of(element)) on_boundary[node] = true;
  }
  numbering = number_points(mesh, topology, schedule, std::move(on_boundary));
  halo = find_halo(mesh, topology, schedule, numbering, basis.size());
}

std::vector<Face> Grid::own(const std::vector<Face>& faces) const {
  std::vector<Face> kept;
  std::copy_if(faces.begin(), faces.end(), std::back_inserter(kept),
               [&](Face face) { return holds(face.element); });
  return kept;
}

std::vector<Point> Grid::positions() const {
  std::vector<Point> result(numbering.count);
  for (std::size_t element = 0; element < schedule.slots.size(); ++element) {
    if (!holds(element)) continue;
    const auto points = points_of(element);
    Shape(simulation.mesh, element).for_each_point(basis, [&](int point, const Frame& frame, double) {
      result[points[point]] = frame.position;
    });
  }
  return result;
}

}  // namespace sennit::sem
