#include "sem/geometry/conformity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "common/parallel.hpp"
#include "sem/geometry/locator.hpp"
#include "sem/geometry/topology.hpp"
#include "sem/mesh_input/disjoint_sets.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

constexpr std::int32_t no_neighbour = -1;
/// A gap narrower than this share of a face's width is a crack, and a wider one a cavity.
constexpr double widest_crack = 0.01;

/// The place on a face with reference coordinates `a` and `b` along it.
Frame frame_on_face(const Mesh& mesh, Face face, double a = 0, double b = 0) {
  Point reference{};
  reference[face.axis()] = face.is_high() ? 1 : -1;
  reference[(face.axis() + 1) % 3] = a;
  reference[(face.axis() + 2) % 3] = b;
  return Shape(mesh, face.element).at(reference);
}

std::string place_of(const Mesh& mesh, Face face) { return to_text(frame_on_face(mesh, face).position); }

/// Elements of 27 nodes that share the corners of a face must share its other five nodes too.
void check_middle_nodes(const Mesh& mesh, Face face, std::int32_t neighbour) {
  const auto others = mesh.nodes_of(neighbour);
  for (int i = 0; i < 27; ++i) {
    const std::int32_t node = mesh.nodes_of(face.element)[i];
    if (lattice_indices(i, 3)[face.axis()] != (face.is_high() ? 2 : 0) ||
        std::ranges::count(others, node) > 0)
      continue;
    throw std::runtime_error(fmt::format(
        "the mesh does not conform at {}: elements {} and {} share the corners of a face, but "
        "not this node of it",
        to_text(mesh.nodes[node]), mesh.number_of(face.element) + 1, mesh.number_of(neighbour) + 1));
  }
}

/// For each face of each own element, the element on its other side.
std::vector<std::int32_t> elements_across(const Mesh& mesh) {
  const Topology topology(mesh);
  std::vector<std::int32_t> across(6 * mesh.element_count(), no_neighbour);
  app::parallel_for(mesh.element_count(), [&](std::size_t index) {
    if (!mesh.owns(index)) return;
    const auto element = static_cast<std::int32_t>(index);
    for (const Neighbour& neighbour : topology.neighbours(element)) {
      if (neighbour.element == element || std::popcount(neighbour.shared) < 4) continue;
      for (Face face{element, 0}; face.side < 6; ++face.side) {
        if (!neighbour.shares(corners_of_face(face))) continue;
        std::int32_t& other = across[6 * index + face.side];
        if (other != no_neighbour) {
          throw std::runtime_error(
              fmt::format("the mesh overlaps itself at {}: elements {}, {} and {} all have the face there",
                          place_of(mesh, face), mesh.number_of(element) + 1, mesh.number_of(other) + 1,
                          mesh.number_of(neighbour.element) + 1));
        }
        other = neighbour.element;
        if (mesh.nodes_per_edge == 3) check_middle_nodes(mesh, face, other);
      }
    }
  });
  return across;
}

/// Looks for another element just outside a face that no element shares.
void check_is_bare(const Mesh& mesh, const Locator& locator, Face face) {
  for (int sample = 0; sample < 4; ++sample) {
    const Frame frame = frame_on_face(mesh, face, sample % 2 == 0 ? -0.5 : 0.5, sample < 2 ? -0.5 : 0.5);
    const Point area = (face.is_high() ? 1 : -1) * frame.cofactor(face.axis());
    const double half_width = length(area) / std::max(length(frame.tangents[(face.axis() + 1) % 3]),
                                                      length(frame.tangents[(face.axis() + 2) % 3]));
    // From the middle of the widest crack, its other wall is as near as this one.
    const Placement nearest = locator.place(frame.position + widest_crack * half_width / length(area) * area);
    if (nearest.element == face.element || dot(nearest.position - frame.position, area) <= 0) continue;
    throw std::runtime_error(fmt::format(
        "the mesh has a crack or a non-conforming joint at {}: elements {} and {} touch there without "
        "sharing a "
        "face, so no wave would cross; mesh the two sides together, with the same nodes on the joint",
        to_text(frame.position), mesh.number_of(face.element) + 1, mesh.number_of(nearest.element) + 1));
  }
}

/// Each body takes the least number that it has, here or on the ranks that it reaches, until none changes.
void check_is_one_body(const Mesh& mesh, std::span<const std::int32_t> across) {
  DisjointSets bodies(mesh.element_count());
  Mail<std::int64_t> foreign(mesh.ranks->size());
  for (std::int32_t i = 0; i < std::ssize(across); ++i) {
    if (across[i] == no_neighbour) continue;
    bodies.join(i / 6, across[i]);
    if (!mesh.owns(across[i])) foreign[mesh.element_ranks[across[i]]].push_back(mesh.number_of(across[i]));
  }
  std::vector<std::int64_t> least(mesh.element_count());
  for (std::size_t element = 0; element < least.size(); ++element) least[element] = mesh.number_of(element);
  const auto least_with = [&](std::int64_t number) -> std::int64_t& {
    return least[bodies.first_of(mesh.element_numbered(number))];
  };
  for (bool has_changed = true; mesh.ranks->any(std::exchange(has_changed, false));) {
    const Mail<std::int64_t> theirs =
        ask(*mesh.ranks, foreign, [&](std::int64_t number) { return least_with(number); });
    for (std::size_t rank = 0; rank < theirs.size(); ++rank) {
      for (std::size_t i = 0; i < theirs[rank].size(); ++i) {
        std::int64_t& own = least_with(foreign[rank][i]);
        has_changed = has_changed || theirs[rank][i] < own;
        own = std::min(own, theirs[rank][i]);
      }
    }
  }
  for (const std::int32_t element : own_elements(mesh)) {
    if (least[bodies.first_of(element)] == 0) continue;
    throw std::runtime_error(
        fmt::format("the mesh is in pieces: no chain of shared faces joins element {}, at {}, to element 1; "
                    "close the gap, or "
                    "remove the piece",
                    mesh.number_of(element) + 1, to_text(Shape(mesh, element).at({}).position)));
  }
}

void check_are_outer(const Mesh& mesh, std::span<const Face> faces, std::string_view boundary,
                     std::span<const std::int32_t> across) {
  for (const Face face : faces) {
    const std::int32_t other = across[6 * face.element + face.side];
    if (other == no_neighbour) continue;
    throw std::runtime_error(fmt::format(
        "a face that is listed for the {} of the mesh lies inside it, at {}, between elements {} "
        "and {}; take it "
        "off the list",
        boundary, place_of(mesh, face), mesh.number_of(face.element) + 1, mesh.number_of(other) + 1));
  }
}

}  // namespace

void check_conformity(const Mesh& mesh) {
  const std::vector<std::int32_t> across = elements_across(mesh);
  const Locator locator(mesh);
  app::parallel_for(mesh.element_count(), [&](std::size_t element) {
    for (Face face{static_cast<std::int32_t>(element), 0}; face.side < 6 && mesh.owns(element); ++face.side) {
      if (across[6 * element + face.side] == no_neighbour) check_is_bare(mesh, locator, face);
    }
  });
  check_is_one_body(mesh, across);
  check_are_outer(mesh, mesh.side_faces, "sides", across);
  check_are_outer(mesh, mesh.bottom_faces, "bottom", across);
  check_are_outer(mesh, mesh.top_faces, "top", across);
}

}  // namespace sennit::sem
