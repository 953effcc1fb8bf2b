#include "sem/mesh_input/outer_faces.hpp"

#include <algorithm>

#include "sem/mesh_input/disjoint_sets.hpp"
#include "sem/mesh_input/import.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

enum class Facing : std::uint8_t { sideways, down, up };

struct OuterFace {
  std::int64_t number = 0;                ///< Six times its element's in the whole mesh, plus its side.
  std::array<std::int64_t, 4> corners{};  ///< By numbers that all ranks know.
  Point centre{};
  Point normal{};  ///< Outward, of length 1.
  bool is_fluid = false;
  bool is_listed = false;
  std::vector<Face> Mesh::*boundary = nullptr;  ///< The one that its direction puts it in, if any.

  /// Sideways is within about 6 degrees.
  Facing facing() const {
    return std::abs(normal[2]) < 0.1 ? Facing::sideways : normal[2] < 0 ? Facing::down : Facing::up;
  }
};

OuterFace describe_face(const Mesh& mesh, Face face) {
  const auto corners = mesh.corners_of(face);
  const auto at = [&](int corner) { return mesh.nodes[corners[corner]]; };
  const Point normal = cross(at(3) - at(0), at(2) - at(1));
  // The axes in a face are x and z where the face is normal to y, which makes that pair left-handed.
  const bool outward = face.is_high() == (face.axis() != 1);
  OuterFace outer{.number = 6 * mesh.number_of(face.element) + face.side,
                  .centre = 0.25 * (at(0) + at(1) + at(2) + at(3)),
                  .normal = (outward ? 1 : -1) / length(normal) * normal,
                  .is_fluid = mesh.material_of(face.element).medium == Medium::fluid};
  for (int i = 0; i < 4; ++i) outer.corners[i] = mesh.excerpt ? mesh.excerpt->nodes[corners[i]] : corners[i];
  return outer;
}

using Joint = std::array<std::int32_t, 2>;

/// The pairs of faces that share an edge, each in both orders.
std::vector<Joint> joints_of(std::span<const OuterFace> faces) {
  std::vector<std::pair<std::pair<std::int64_t, std::int64_t>, std::int32_t>> edges;
  for (std::int32_t i = 0; i < std::ssize(faces); ++i) {
    const auto& corners = faces[i].corners;
    for (const auto& [from, to] : {Joint{0, 1}, Joint{1, 3}, Joint{3, 2}, Joint{2, 0}})
      edges.emplace_back(std::minmax(corners[from], corners[to]), i);
  }
  std::sort(edges.begin(), edges.end());
  std::vector<Joint> joints;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i].first != edges[i - 1].first) continue;
    joints.push_back({edges[i - 1].second, edges[i].second});
    joints.push_back({edges[i].second, edges[i - 1].second});
  }
  return joints;
}

/// A *patch* is faces that look one way and meet without a corner. The bottom is the patch of the lowest face
/// that looks down, the sides are the walls that stand on it, and the top is what looks up on the same
/// *shell*.
std::optional<Point> choose_boundaries(std::vector<OuterFace>& faces) {
  constexpr double half_a_right_angle = 0.7;
  if (faces.empty()) return std::nullopt;
  const std::vector<Joint> joints = joints_of(faces);

  DisjointSets shells(faces.size());
  DisjointSets walls(faces.size());
  DisjointSets patches(faces.size());
  for (const auto& [a, b] : joints) {
    shells.join(a, b);
    if (faces[a].facing() != faces[b].facing()) continue;
    walls.join(a, b);
    if (faces[a].facing() != Facing::sideways || dot(faces[a].normal, faces[b].normal) > half_a_right_angle)
      patches.join(a, b);
  }
  const auto lowest = static_cast<std::int32_t>(
      std::ranges::min_element(
          faces, {},
          [](const OuterFace& face) { return std::pair(face.facing() != Facing::down, face.centre[2]); }) -
      faces.begin());
  const auto is_bottom = [&](std::int32_t face) {
    return patches.first_of(face) == patches.first_of(lowest);
  };

  std::optional<Point> doubt;
  std::optional<std::int32_t> ring;
  std::vector<bool> stands_on_bottom(faces.size());
  for (const auto& [base, other] : joints) {
    if (!is_bottom(base) || is_bottom(other)) continue;
    if (faces[other].facing() == Facing::up) {
      if (faces[other].normal[2] < half_a_right_angle) doubt = faces[other].centre;  // A side that leans in.
      continue;
    }
    stands_on_bottom[patches.first_of(other)] = true;
    if (!ring) ring = walls.first_of(other);
    if (ring != walls.first_of(other)) doubt = faces[other].centre;  // A hole through the bottom.
  }

  for (std::int32_t i = 0; i < std::ssize(faces); ++i) {
    if (shells.first_of(i) != shells.first_of(lowest)) continue;
    if (is_bottom(i)) {
      faces[i].boundary = &Mesh::bottom_faces;
    } else if (stands_on_bottom[patches.first_of(i)]) {
      faces[i].boundary = &Mesh::side_faces;
    } else if (faces[i].facing() == Facing::up) {
      faces[i].boundary = &Mesh::top_faces;
    } else if (faces[i].facing() == Facing::down) {
      doubt = faces[i].centre;  // An overhang, or a step in the bottom.
    }
  }
  return doubt;
}

UnlistedFaces first_unlisted(std::vector<OuterFace> faces) {
  std::ranges::sort(faces, {}, &OuterFace::number);
  choose_boundaries(faces);
  const auto first_in = [&](std::vector<Face> Mesh::*boundary) -> std::optional<Point> {
    for (const OuterFace& face : faces) {
      if (face.boundary == boundary && !face.is_listed && (face.is_fluid || boundary != &Mesh::top_faces))
        return face.centre;
    }
    return std::nullopt;
  };
  const std::optional<Point> side = first_in(&Mesh::side_faces);
  return {side ? side : first_in(&Mesh::bottom_faces), first_in(&Mesh::top_faces)};
}

}  // namespace

std::vector<Face> outer_faces(const Mesh& mesh) {
  std::vector<bool> shared(6 * mesh.element_count());
  for (const auto& pair : shared_faces(mesh))
    for (const Face face : pair) shared[6 * face.element + face.side] = true;
  std::vector<Face> faces;
  for (std::int32_t i = 0; i < std::ssize(shared); ++i)
    if (!shared[i] && mesh.owns(i / 6)) faces.push_back({i / 6, i % 6});
  return faces;
}

std::optional<Point> find_boundaries_by_direction(Mesh& mesh) {
  const std::vector<Face> outer = outer_faces(mesh);
  std::vector<OuterFace> faces(outer.size());
  std::ranges::transform(outer, faces.begin(), [&](Face face) { return describe_face(mesh, face); });
  const std::optional<Point> doubt = choose_boundaries(faces);
  for (std::size_t i = 0; i < faces.size(); ++i) {
    if (faces[i].boundary != nullptr) (mesh.*faces[i].boundary).push_back(outer[i]);
  }
  return doubt;
}

UnlistedFaces find_unlisted_faces(const Mesh& mesh, std::span<const Face> reflecting) {
  std::vector<bool> is_listed(6 * mesh.element_count());
  for (const std::span<const Face> faces :
       {reflecting, {mesh.side_faces}, {mesh.bottom_faces}, {mesh.top_faces}})
    for (const Face face : faces) is_listed[6 * face.element + face.side] = true;
  Ranks& ranks = *mesh.ranks;
  Mail<OuterFace> mail(ranks.size());
  for (const Face face : outer_faces(mesh))
    mail.front().emplace_back(describe_face(mesh, face)).is_listed = is_listed[6 * face.element + face.side];
  return of_first_rank(ranks, std::vector{first_unlisted(joined(deliver(ranks, std::move(mail))))}).front();
}

}  // namespace sennit::sem
