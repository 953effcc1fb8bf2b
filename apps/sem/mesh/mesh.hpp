#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sem/mesh/material.hpp"
#include "sem/ranks/ranks.hpp"

namespace sennit::sem {

/// The face of an element on which reference coordinate `axis()` is +1 if `is_high()`, and otherwise -1.
struct Face {
  std::int32_t element = 0;
  std::int32_t side = 0;  ///< 2 * axis + is_high

  int axis() const { return side / 2; }
  bool is_high() const { return side % 2 == 1; }
  bool operator==(const Face&) const = default;
};

/// Where the part of a mesh that one rank holds lies in the whole.
struct Excerpt {
  std::int64_t whole_count = 0;  ///< Of elements.
  Bounds whole_bounds{};
  std::vector<std::int64_t> elements{};  ///< The number of each, in rising order.
  std::vector<std::int64_t> nodes{};     ///< For each, a number that all ranks know it by.
  /// For each of `Mesh::face_lists`, rising numbers that put its faces in the order of the whole list.
  std::array<std::vector<std::int64_t>, 3> faces{};
};

/// Conforming hexahedra in the order of the input, with everything counted from zero.
///
/// The nodes of an element are in tensor order, whatever the file had: with n = `nodes_per_edge`, node (i, j,
/// k) along the three reference axes is number i + n * (j + n * k). A valid element is right-handed.
///
/// Where ranks share a mesh, each holds its own elements and at least all others that touch those.
struct Mesh {
  int nodes_per_edge = 2;  ///< 2 for trilinear elements of 8 nodes, 3 for triquadratic ones of 27.
  std::vector<Point> nodes;
  std::vector<std::int32_t> connectivity;  ///< `nodes_per_element()` indices into `nodes` for each element.
  std::vector<std::int32_t> element_material;  ///< An index into `materials` for each element.
  std::vector<Material> materials;
  std::vector<Face> side_faces;  ///< The four sides of the model together.
  std::vector<Face> bottom_faces;
  std::vector<Face> top_faces;
  /// If those lists were found by direction, a place where that could not tell a side from the ground;
  /// else one on a side that no list names.
  std::optional<Point> doubtful_boundary;
  /// With absorbing layers, the box that they surround. It has no end on a side without one.
  std::optional<Bounds> interior;
  std::string origin;        ///< Where the mesh came from, in words for the user.
  bool is_imported = false;  ///< Another program made it, so it has yet to be checked for cracks.
  /// Two hashes of the files of MODEL = gll. The first is of stored states that need the whole mesh.
  std::array<std::uint64_t, 2> point_model_hashes{};

  Ranks* ranks = &alone();
  /// The rank of each element, or nothing if all are this one's. A fluid and a solid element that share a
  /// face must have the same.
  std::vector<std::int32_t> element_ranks{};
  std::optional<Excerpt> excerpt{};  ///< Unless this is the whole mesh.

  /// Of those that are held here.
  std::size_t element_count() const { return element_material.size(); }
  std::int64_t whole_count() const { return excerpt ? excerpt->whole_count : std::ssize(element_material); }
  bool owns(std::size_t element) const {
    return element < element_count() && (element_ranks.empty() || element_ranks[element] == ranks->rank());
  }
  /// The number of an element in the whole mesh.
  std::int64_t number_of(std::size_t element) const {
    return excerpt ? excerpt->elements[element] : static_cast<std::int64_t>(element);
  }
  /// The element that has such a number, or -1 if it is not held here.
  std::int32_t element_numbered(std::int64_t number) const;
  /// The same as `number_of`, for a place in `top_faces`.
  std::int64_t number_of_top_face(std::size_t place) const {
    return excerpt ? excerpt->faces[2][place] : static_cast<std::int64_t>(place);
  }

  std::size_t nodes_per_element() const { return nodes_per_edge == 2 ? 8 : 27; }

  std::span<const std::int32_t> nodes_of(std::size_t element) const {
    return std::span(connectivity).subspan(element * nodes_per_element(), nodes_per_element());
  }
  const Material& material_of(std::size_t element) const { return materials[element_material[element]]; }

  /// The node at corner i + 2 * j + 4 * k of an element, where i, j and k are 0 or 1.
  std::int32_t corner(std::size_t element, int number) const {
    const int n = nodes_per_edge;
    return nodes_of(element)[(n - 1) * (number % 2 + n * (number / 2 % 2 + n * (number / 4)))];
  }

  /// The corner nodes of a face, in tensor order over the two axes that lie in it.
  std::array<std::int32_t, 4> corners_of(Face face) const;

  static constexpr std::array face_lists{&Mesh::side_faces, &Mesh::bottom_faces, &Mesh::top_faces};
  /// The list for an outer face on this side of an element whose reference axes point east, north and up.
  std::vector<Face>& boundary_facing(int side) {
    return side < 4 ? side_faces : side == 4 ? bottom_faces : top_faces;
  }
};

bool has_anisotropy(const Mesh& mesh);

/// Those that this rank works on, in rising order.
std::vector<std::int32_t> own_elements(const Mesh& mesh);
/// Their numbers in the whole mesh.
std::vector<std::int64_t> own_numbers(const Mesh& mesh);
/// How many faces the whole of a list has. All ranks call this and the next three.
std::int64_t count_faces(const Mesh& mesh, std::span<const Face> faces);
/// Whether the whole mesh has such an element.
bool has_medium(const Mesh& mesh, Medium medium);
/// Fills in what an excerpt knows of the whole.
void measure_whole(Mesh& mesh);
/// Makes each box hold those of all ranks.
void include_over_ranks(Ranks& ranks, std::span<Bounds> boxes);

/// Of the whole mesh.
Bounds bounds_of(const Mesh& mesh);
/// The smallest box around `nodes` of the mesh.
Bounds box_around(const Mesh& mesh, std::span<const std::int32_t> nodes);
/// One that holds all of their element or face, which may be curved, and a hundredth more.
Bounds box_with_margin(const Mesh& mesh, std::span<const std::int32_t> nodes);

/// Some elements, with only the nodes and materials that they use, and no lists of faces.
Mesh part_of(const Mesh& mesh, std::span<const std::int32_t> elements);

/// Equal bricks of one material filling `bounds`. Elements and nodes are numbered with x fastest, then y,
/// then z.
Mesh box_mesh(std::array<int, 3> cells, const Bounds& bounds, const Material& material,
              int nodes_per_edge = 2);

}  // namespace sennit::sem
