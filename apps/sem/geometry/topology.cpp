#include "sem/geometry/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>

#include "sem/geometry/shape.hpp"

namespace sennit::sem {
namespace {

/// The corners at the low end of each axis.
constexpr std::array<Corners, 3> low_corners{0b01010101, 0b00110011, 0b00001111};

}  // namespace

Corners corners_of_part(int part) {
  const std::array<int, 3> places = lattice_indices(part, 3);
  Corners corners = 0xff;
  for (int axis = 0; axis < 3; ++axis) {
    if (places[axis] != 1) corners &= corners_of_face({.side = 2 * axis + places[axis] / 2});
  }
  return corners;
}

Corners corners_of_face(Face face) {
  return face.is_high() ? ~low_corners[face.axis()] : low_corners[face.axis()];
}

int part_of_point(int point, int n) {
  const auto place = [n](int index) { return index == 0 ? 0 : index < n - 1 ? 1 : 2; };
  const auto [i, j, k] = lattice_indices(point, n);
  return place(i) + 3 * (place(j) + 3 * place(k));
}

Topology::Topology(const Mesh& mesh)
    : mesh_(mesh), starts_(mesh.nodes.size() + 1), elements_(8 * mesh.element_count()) {
  for (std::size_t i = 0; i < elements_.size(); ++i) ++starts_[mesh.corner(i / 8, static_cast<int>(i % 8))];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::size_t i = elements_.size(); i-- > 0;) {
    elements_[--starts_[mesh.corner(i / 8, static_cast<int>(i % 8))]] = static_cast<std::int32_t>(i / 8);
  }
}

std::vector<Neighbour> Topology::neighbours(std::int32_t element) const {
  std::vector<Neighbour> found;
  found.reserve(parts_per_element);
  std::array<std::uint8_t, 256>
      hints{};  // By a hash of an element: one past a place in `found`, or 0 if it is new.
  for (int corner = 0; corner < 8; ++corner) {
    for (const std::int32_t other : elements_at(mesh_.corner(element, corner))) {
      std::uint8_t& hint = hints[(static_cast<std::uint32_t>(other) * 0x9e3779b9U) >> 24];
      auto known = hint == 0 ? found.end() : found.begin() + (hint - 1);
      if (hint != 0 && known->element != other) known = std::ranges::find(found, other, &Neighbour::element);
      if (known == found.end()) known = found.insert(known, {other});
      known->shared |= 1 << corner;
      hint = static_cast<std::uint8_t>(std::min<std::ptrdiff_t>(known - found.begin() + 1, UINT8_MAX));
    }
  }
  return found;
}

PointMap::PointMap(const Mesh& mesh, std::int32_t from, std::int32_t to, Corners shared, int n) {
  const auto counterpart = [&](int corner) {
    const std::int32_t node = mesh.corner(from, corner);
    int other = 0;
    while (other < 7 && mesh.corner(to, other) != node) ++other;
    return other;
  };
  const auto lattice = [n](int corner) { return corner % 2 + n * (corner / 2 % 2 + n * (corner / 4)); };

  const int first = std::countr_zero(shared);
  const int anchor = counterpart(first);
  origin_ = (n - 1) * lattice(anchor);
  for (int axis = 0; axis < 3; ++axis) {
    const int next = first | 1 << axis;
    if (next == first || (shared >> next & 1) == 0) continue;
    const int end = counterpart(next);
    if (!std::has_single_bit(static_cast<unsigned>(end ^ anchor))) {
      throw std::runtime_error(
          fmt::format("the mesh does not conform: an edge of element {} is a diagonal of element {}",
                      mesh.number_of(from) + 1, mesh.number_of(to) + 1));
    }
    strides_[axis] = lattice(end) - lattice(anchor);
  }
}

}  // namespace sennit::sem
