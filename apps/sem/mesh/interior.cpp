#include "sem/mesh/interior.hpp"

#include <algorithm>

namespace sennit::sem {

constexpr Bounds all_of_space{empty_bounds.high, empty_bounds.low};

void shrink_interior(Mesh& mesh, std::size_t element, int side) {
  // Rounded coordinates must not put the next element in the layer too.
  constexpr double slack = 1e-3;
  Bounds interior = mesh.interior.value_or(all_of_space);
  const int axis = side / 2;
  const auto [low, high] = box_around(mesh, mesh.nodes_of(element));
  if (side % 2 == 0) {
    interior.low[axis] = std::max(interior.low[axis], std::lerp(high[axis], low[axis], slack));
  } else {
    interior.high[axis] = std::min(interior.high[axis], std::lerp(low[axis], high[axis], slack));
  }
  mesh.interior = interior;
}

void agree_on_interior(Mesh& mesh) {
  if (!mesh.ranks->any(mesh.interior.has_value())) return;
  // With their ends swapped, the box around some boxes is the one that they share.
  const auto [low, high] = mesh.interior.value_or(all_of_space);
  Bounds swapped{high, low};
  include_over_ranks(*mesh.ranks, {&swapped, 1});
  mesh.interior = {swapped.high, swapped.low};
}

Point depth_in_layers(const Bounds& interior, const Point& position) {
  Point depth{};
  for (int axis = 0; axis < 3; ++axis)
    depth[axis] = std::max({0.0, interior.low[axis] - position[axis], position[axis] - interior.high[axis]});
  return depth;
}

int layer_axes_of(const Mesh& mesh, std::size_t element) {
  if (!mesh.interior) return 0;
  int axes = 0;
  for (const std::int32_t node : mesh.nodes_of(element)) {
    const Point depth = depth_in_layers(*mesh.interior, mesh.nodes[node]);
    for (int axis = 0; axis < 3; ++axis) axes |= depth[axis] > 0 ? 1 << axis : 0;
  }
  return axes;
}

std::vector<Face> outer_faces_of_layers(const Mesh& mesh) {
  if (!mesh.interior) return {};
  const Bounds& interior = *mesh.interior;
  const auto centre_of = [&](Face face) {
    Point sum{};
    for (const std::int32_t node : mesh.corners_of(face)) sum = sum + 0.25 * mesh.nodes[node];
    return sum;
  };
  // The ground runs on through a layer at the side, and stays free.
  const auto looks_outward = [&](Face face) {
    const Point outer = centre_of(face);
    const Point inner = centre_of({face.element, face.side ^ 1});
    const Point deeper = depth_in_layers(interior, outer) - depth_in_layers(interior, inner);
    return std::ranges::max(deeper) > length(outer - inner) / 2;
  };
  std::vector<Face> faces;
  for (const std::vector<Face>* listed : {&mesh.side_faces, &mesh.bottom_faces, &mesh.top_faces})
    std::ranges::copy_if(*listed, std::back_inserter(faces), looks_outward);
  return faces;
}

}  // namespace sennit::sem
