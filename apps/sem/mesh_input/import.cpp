#include "sem/mesh_input/import.hpp"

#include <algorithm>

#include "sem/mesh_input/disjoint_sets.hpp"

namespace sennit::sem {
namespace {

/// How far each node may be from a copy of itself, or -1 if no element has it. That is the seventh digit of
/// its coordinates, but from 1e-5 to 1e-3 of the shortest edge of its elements.
std::vector<double> weld_tolerances(const Mesh& mesh) {
  std::vector<double> tolerances(mesh.nodes.size(), HUGE_VAL);
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    double least_square = HUGE_VAL;
    for (int corner = 0; corner < 8; ++corner) {
      for (const int step : {1, 2, 4}) {
        if ((corner & step) != 0) continue;
        const Point edge =
            mesh.nodes[mesh.corner(element, corner + step)] - mesh.nodes[mesh.corner(element, corner)];
        least_square = std::min(least_square, dot(edge, edge));
      }
    }
    for (const std::int32_t node : mesh.nodes_of(element))
      tolerances[node] = std::min(tolerances[node], least_square);
  }
  for (std::size_t node = 0; node < tolerances.size(); ++node) {
    const double edge = std::sqrt(tolerances[node]);
    tolerances[node] =
        edge == HUGE_VAL ? -1 : std::clamp(1e-6 * length(mesh.nodes[node]), 1e-5 * edge, 1e-3 * edge);
  }
  return tolerances;
}

/// Sweeps a plane through the nodes, at a slant that no mesh is aligned with.
DisjointSets coincident_nodes(const Mesh& mesh, std::span<const double> tolerances) {
  constexpr Point slant{0.75487767, 0.56984029, 0.32471796};
  std::vector<std::pair<double, std::int32_t>> swept;
  for (std::size_t node = 0; node < mesh.nodes.size(); ++node)
    if (tolerances[node] >= 0) swept.emplace_back(dot(slant, mesh.nodes[node]), node);
  std::sort(swept.begin(), swept.end());

  DisjointSets sets(mesh.nodes.size());
  for (auto first = swept.begin(); first != swept.end(); ++first) {
    const auto [level, node] = *first;
    for (auto next = first + 1; next != swept.end() && next->first - level <= tolerances[node]; ++next) {
      const std::int32_t other = next->second;
      const double distance = length(mesh.nodes[other] - mesh.nodes[node]);
      if (distance <= std::min(tolerances[node], tolerances[other])) sets.join(node, other);
      if (distance == 0) break;  // The copy goes on from here.
    }
  }
  return sets;
}

}  // namespace

FaceKey face_key(FaceKey corners) {
  std::sort(corners.begin(), corners.end());
  return corners;
}

std::vector<std::array<Face, 2>> shared_faces(const Mesh& mesh) {
  auto face_at = [](std::int32_t index) { return Face{index / 6, index % 6}; };
  std::vector<std::pair<FaceKey, std::int32_t>> all(6 * mesh.element_count());
  for (std::int32_t i = 0; i < std::ssize(all); ++i) all[i] = {face_key(mesh.corners_of(face_at(i))), i};
  std::sort(all.begin(), all.end());

  std::vector<std::array<Face, 2>> pairs;
  for (std::size_t i = 1; i < all.size(); ++i)
    if (all[i].first == all[i - 1].first)
      pairs.push_back({face_at(all[i - 1].second), face_at(all[i].second)});
  return pairs;
}

std::vector<std::int32_t> weld_nodes(Mesh& mesh) {
  const std::vector<double> tolerances = weld_tolerances(mesh);
  DisjointSets copies = coincident_nodes(mesh, tolerances);
  std::vector<std::int32_t> renumbered(mesh.nodes.size(), -1);
  std::int32_t kept = 0;
  for (std::int32_t node = 0; node < std::ssize(renumbered); ++node) {
    if (const std::int32_t first = copies.first_of(node); first != node) {
      renumbered[node] = renumbered[first];
    } else if (tolerances[node] >= 0) {
      mesh.nodes[kept] = mesh.nodes[node];
      if (mesh.excerpt) mesh.excerpt->nodes[kept] = mesh.excerpt->nodes[node];
      renumbered[node] = kept++;
    }
  }
  mesh.nodes.resize(kept);
  if (mesh.excerpt) mesh.excerpt->nodes.resize(kept);
  for (std::int32_t& node : mesh.connectivity) node = renumbered[node];
  return renumbered;
}

void drop_repeated_faces(Mesh& mesh) {
  std::vector<bool> seen(6 * mesh.element_count());
  for (std::size_t list = Mesh::face_lists.size(); list-- > 0;) {
    std::vector<Face>& faces = mesh.*Mesh::face_lists[list];
    std::size_t kept = 0;
    for (std::size_t i = 0; i < faces.size(); ++i) {
      const std::size_t index = 6 * faces[i].element + faces[i].side;
      if (seen[index]) continue;
      seen[index] = true;
      if (mesh.excerpt) mesh.excerpt->faces[list][kept] = mesh.excerpt->faces[list][i];
      faces[kept++] = faces[i];
    }
    faces.resize(kept);
    if (mesh.excerpt) mesh.excerpt->faces[list].resize(kept);
  }
}

}  // namespace sennit::sem
