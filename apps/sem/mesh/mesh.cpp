#include "sem/mesh/mesh.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sennit::sem {
namespace {

void stretch(Bounds& bounds, const Point& point) { include(bounds, {point, point}); }

/// Calls `visit` with every index triple below `counts`, the first index fastest.
template <class Visit>
void for_each_index(std::array<int, 3> counts, Visit visit) {
  for (int k = 0; k < counts[2]; ++k)
    for (int j = 0; j < counts[1]; ++j)
      for (int i = 0; i < counts[0]; ++i) visit(std::array{i, j, k});
}

void add_outer_faces(Mesh& mesh, std::int32_t element, std::array<int, 3> cell, std::array<int, 3> cells) {
  for (std::int32_t side = 0; side < 6; ++side) {
    const Face face{element, side};
    if (cell[face.axis()] == (face.is_high() ? cells[face.axis()] - 1 : 0))
      mesh.boundary_facing(side).push_back(face);
  }
}

}  // namespace

std::array<std::int32_t, 4> Mesh::corners_of(Face face) const {
  constexpr std::array<std::array<int, 4>, 6> on_side{
      {{0, 2, 4, 6}, {1, 3, 5, 7}, {0, 1, 4, 5}, {2, 3, 6, 7}, {0, 1, 2, 3}, {4, 5, 6, 7}}};
  std::array<std::int32_t, 4> corners{};
  for (int i = 0; i < 4; ++i) corners[i] = corner(face.element, on_side[face.side][i]);
  return corners;
}

bool has_anisotropy(const Mesh& mesh) {
  return std::ranges::any_of(mesh.materials,
                             [](const Material& material) { return material.stiffness != nullptr; });
}

std::int32_t Mesh::element_numbered(std::int64_t number) const {
  if (!excerpt) return static_cast<std::int32_t>(number);
  const auto found = std::ranges::lower_bound(excerpt->elements, number);
  return found == excerpt->elements.end() || *found != number
             ? -1
             : static_cast<std::int32_t>(found - excerpt->elements.begin());
}

std::vector<std::int32_t> own_elements(const Mesh& mesh) {
  std::vector<std::int32_t> elements;
  for (std::int32_t element = 0; element < std::ssize(mesh.element_material); ++element) {
    if (mesh.owns(element)) elements.push_back(element);
  }
  return elements;
}

std::vector<std::int64_t> own_numbers(const Mesh& mesh) {
  std::vector<std::int64_t> numbers;
  for (const std::int32_t element : own_elements(mesh)) numbers.push_back(mesh.number_of(element));
  return numbers;
}

std::int64_t count_faces(const Mesh& mesh, std::span<const Face> faces) {
  return mesh.ranks->count(std::ranges::count_if(faces, [&](Face face) { return mesh.owns(face.element); }));
}

bool has_medium(const Mesh& mesh, Medium medium) {
  return mesh.ranks->any(std::ranges::any_of(mesh.element_material, [&](std::int32_t material) {
    return mesh.materials[material].medium == medium;
  }));
}

void include_over_ranks(Ranks& ranks, std::span<Bounds> boxes) {
  std::vector<double> ends;
  for (const auto& [low, high] : boxes)
    ends.insert(ends.end(), {-low[0], -low[1], -low[2], high[0], high[1], high[2]});
  ranks.maximum(ends);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const double* end = &ends[6 * i];
    boxes[i] = {{-end[0], -end[1], -end[2]}, {end[3], end[4], end[5]}};
  }
}

void measure_whole(Mesh& mesh) {
  if (!mesh.excerpt) return;
  const std::vector<std::int32_t> own = own_elements(mesh);
  Bounds bounds = empty_bounds;
  for (const std::int32_t element : own) include(bounds, box_around(mesh, mesh.nodes_of(element)));
  include_over_ranks(*mesh.ranks, {&bounds, 1});
  mesh.excerpt->whole_bounds = bounds;
  mesh.excerpt->whole_count = mesh.ranks->count(own.size());
}

Bounds bounds_of(const Mesh& mesh) {
  if (mesh.excerpt) return mesh.excerpt->whole_bounds;
  Bounds bounds = empty_bounds;
  for (const Point& node : mesh.nodes) stretch(bounds, node);
  return bounds;
}

Bounds box_around(const Mesh& mesh, std::span<const std::int32_t> nodes) {
  Bounds box = empty_bounds;
  for (const std::int32_t node : nodes) stretch(box, mesh.nodes[node]);
  return box;
}

Bounds box_with_margin(const Mesh& mesh, std::span<const std::int32_t> nodes) {
  const Bounds box = box_around(mesh, nodes);
  const Point extra = (mesh.nodes_per_edge == 2 ? 0.01 : 0.25) * (box.high - box.low);
  return {box.low - extra, box.high + extra};
}

Mesh part_of(const Mesh& mesh, std::span<const std::int32_t> elements) {
  const auto keep = [](std::int32_t index, const auto& all, std::vector<std::int32_t>& numbers, auto& kept) {
    if (numbers[index] < 0) {
      numbers[index] = static_cast<std::int32_t>(kept.size());
      kept.push_back(all[index]);
    }
    return numbers[index];
  };
  Mesh part;
  part.nodes_per_edge = mesh.nodes_per_edge;
  part.interior = mesh.interior;
  part.origin = mesh.origin;
  std::vector<std::int32_t> node_numbers(mesh.nodes.size(), -1);
  std::vector<std::int32_t> material_numbers(mesh.materials.size(), -1);
  for (const std::int32_t element : elements) {
    for (const std::int32_t node : mesh.nodes_of(element))
      part.connectivity.push_back(keep(node, mesh.nodes, node_numbers, part.nodes));
    part.element_material.push_back(
        keep(mesh.element_material[element], mesh.materials, material_numbers, part.materials));
  }
  return part;
}

Mesh box_mesh(std::array<int, 3> cells, const Bounds& bounds, const Material& material, int nodes_per_edge) {
  Mesh mesh;
  mesh.nodes_per_edge = nodes_per_edge;
  mesh.materials = {material};
  mesh.origin = fmt::format("a box of {} x {} x {} elements", cells[0], cells[1], cells[2]);

  const int step = nodes_per_edge - 1;
  const std::array grid{cells[0] * step + 1, cells[1] * step + 1, cells[2] * step + 1};
  for_each_index(grid, [&](std::array<int, 3> index) {
    Point& node = mesh.nodes.emplace_back();
    for (int axis = 0; axis < 3; ++axis)
      node[axis] = std::lerp(bounds.low[axis], bounds.high[axis], index[axis] / (grid[axis] - 1.0));
  });
  for_each_index(cells, [&](std::array<int, 3> cell) {
    for_each_index({nodes_per_edge, nodes_per_edge, nodes_per_edge}, [&](std::array<int, 3> local) {
      auto along = [&](int axis) { return cell[axis] * step + local[axis]; };
      mesh.connectivity.push_back(along(0) + grid[0] * (along(1) + grid[1] * along(2)));
    });
    add_outer_faces(mesh, static_cast<std::int32_t>(mesh.element_count()), cell, cells);
    mesh.element_material.push_back(0);
  });
  return mesh;
}

}  // namespace sennit::sem
