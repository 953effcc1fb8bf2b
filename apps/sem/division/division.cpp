#include "sem/division/division.hpp"

#include <algorithm>
#include <utility>

#include "sem/division/migration.hpp"
#include "sem/mesh_input/disjoint_sets.hpp"
#include "sem/mesh_input/import.hpp"

namespace sennit::sem {
namespace {

/// For each element, the lowest rank among those that the sea floor joins it to, as far as they are held
/// here.
std::vector<std::int32_t> ranks_along_sea_floor(const Mesh& mesh) {
  std::vector<std::int32_t> lowest = mesh.element_ranks;
  DisjointSets coupled(lowest.size());
  for (const auto& [a, b] : shared_faces(mesh)) {
    if (mesh.material_of(a.element).medium != mesh.material_of(b.element).medium)
      coupled.join(a.element, b.element);
  }
  for (std::int32_t i = 0; i < std::ssize(lowest); ++i)
    lowest[coupled.first_of(i)] = std::min(lowest[coupled.first_of(i)], lowest[i]);
  for (std::int32_t i = 0; i < std::ssize(lowest); ++i) lowest[i] = lowest[coupled.first_of(i)];
  return lowest;
}

void fetch_models(Mesh& mesh) {
  std::vector<Bounds> boxes(mesh.materials.size(), empty_bounds);
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (mesh.material_of(element).fetch_model)
      include(boxes[mesh.element_material[element]], box_with_margin(mesh, mesh.nodes_of(element)));
  }
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (const auto fetch = std::exchange(mesh.materials[i].fetch_model, nullptr)) fetch(boxes[i]);
  }
}

}  // namespace

void divide_mesh(Mesh& mesh, Ranks& ranks, Lossy lossy) {
  if (ranks.size() == 1) return;
  std::vector<std::int32_t> destinations = bisect_mesh(mesh, ranks.size(), lossy);
  const bool has_sea_floor = has_medium(mesh, Medium::fluid) && has_medium(mesh, Medium::solid);
  if (!mesh.excerpt) {
    mesh.ranks = &ranks;
    mesh.element_ranks = std::move(destinations);
    if (has_sea_floor) mesh.element_ranks = ranks_along_sea_floor(mesh);
    return;
  }
  migrate(mesh, destinations);
  if (mesh.is_imported) weld_nodes(mesh);
  // On a stepped floor, a chain of such elements can lead out of sight.
  while (has_sea_floor) {
    destinations = ranks_along_sea_floor(mesh);
    if (!ranks.any(destinations != mesh.element_ranks)) break;
    migrate(mesh, destinations);
  }
  measure_whole(mesh);
  fetch_models(mesh);
}

}  // namespace sennit::sem
