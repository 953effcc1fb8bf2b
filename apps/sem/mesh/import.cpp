#include "sem/mesh/import.hpp"

#include <algorithm>

namespace sennit::sem {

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
  std::vector<bool> used(mesh.nodes.size());
  for (const std::int32_t node : mesh.connectivity) used[node] = true;

  std::vector<std::pair<Point, std::int32_t>> by_position;
  for (std::size_t node = 0; node < used.size(); ++node)
    if (used[node]) by_position.emplace_back(mesh.nodes[node], node);
  std::sort(by_position.begin(), by_position.end());

  // First each node names the earliest one at its position; then the earliest are numbered in their old
  // order.
  std::vector<std::int32_t> renumbered(mesh.nodes.size(), -1);
  for (std::size_t i = 0; i < by_position.size(); ++i) {
    const bool repeats = i > 0 && by_position[i].first == by_position[i - 1].first;
    renumbered[by_position[i].second] =
        repeats ? renumbered[by_position[i - 1].second] : by_position[i].second;
  }
  std::int32_t kept = 0;
  for (std::int32_t node = 0; node < std::ssize(renumbered); ++node) {
    if (renumbered[node] == node) {
      mesh.nodes[kept] = mesh.nodes[node];
      renumbered[node] = kept++;
    } else if (used[node]) {
      renumbered[node] = renumbered[renumbered[node]];
    }
  }
  mesh.nodes.resize(kept);
  for (std::int32_t& node : mesh.connectivity) node = renumbered[node];
  return renumbered;
}

void drop_repeated_faces(Mesh& mesh) {
  std::vector<bool> seen(6 * mesh.element_count());
  for (std::vector<Face>* faces : {&mesh.top_faces, &mesh.bottom_faces, &mesh.side_faces}) {
    std::erase_if(*faces, [&](Face face) {
      const std::size_t index = 6 * face.element + face.side;
      const bool repeats = seen[index];
      seen[index] = true;
      return repeats;
    });
  }
}

}  // namespace sennit::sem
