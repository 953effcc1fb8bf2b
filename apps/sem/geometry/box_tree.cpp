#include "sem/geometry/box_tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <tuple>

#include "sem/geometry/shape.hpp"

namespace sennit::sem {
namespace {

double distance(const Bounds& box, const Point& point) {
  Point gap{};
  for (int axis = 0; axis < 3; ++axis) {
    gap[axis] = std::max({box.low[axis] - point[axis], point[axis] - box.high[axis], 0.0});
  }
  return length(gap);
}

struct Entry {
  Point centre;
  std::array<float, 3> size;
  std::int32_t box;
};

int axis_to_cut(std::span<const Entry> entries) {
  Bounds centres = empty_bounds;
  Point sizes{};
  for (const Entry& entry : entries) {
    include(centres, {entry.centre, entry.centre});
    sizes = sizes + Point{entry.size[0], entry.size[1], entry.size[2]};
  }
  return widest_axis(centres, sizes);
}

void bisect(std::span<Entry> entries, std::size_t grain) {
  constexpr std::size_t worth_a_task = 4096;
  if (entries.size() < 2) return;
  if (entries.size() <= grain) grain = 1;
  const std::size_t cut = grain * std::bit_floor((entries.size() - 1) / grain);
  const int axis = axis_to_cut(entries);
  // On a regular grid many centres tie; the other axes then keep the cut from being ragged.
  const auto key = [axis](const Entry& entry) {
    return std::tie(entry.centre[axis], entry.centre[(axis + 1) % 3], entry.centre[(axis + 2) % 3]);
  };
  std::nth_element(entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(cut), entries.end(),
                   [&](const Entry& a, const Entry& b) { return key(a) < key(b); });
#pragma omp task if (cut >= worth_a_task)
  bisect(entries.first(cut), grain);
  bisect(entries.subspan(cut), grain);
}

}  // namespace

std::vector<std::int32_t> space_filling_order(std::span<const Bounds> boxes, std::size_t grain) {
  std::vector<Entry> entries;
  entries.reserve(boxes.size());
  for (const Bounds& box : boxes) {
    const Point size = box.high - box.low;
    entries.push_back(
        {0.5 * (box.low + box.high),
         {static_cast<float>(size[0]), static_cast<float>(size[1]), static_cast<float>(size[2])},
         static_cast<std::int32_t>(entries.size())});
  }
#pragma omp parallel
#pragma omp single
  bisect(entries, grain);

  std::vector<std::int32_t> order;
  order.reserve(entries.size());
  for (const Entry& entry : entries) order.push_back(entry.box);
  return order;
}

BoxTree::BoxTree(std::span<const Bounds> boxes)
    : order_(space_filling_order(boxes, 1)), nodes_(2 * std::bit_ceil(boxes.size()), empty_bounds) {
  const std::size_t first_leaf = nodes_.size() / 2;
  for (std::size_t i = 0; i < order_.size(); ++i) nodes_[first_leaf + i] = boxes[order_[i]];
  for (std::size_t node = nodes_.size() - 1; node > 1; --node) include(nodes_[node / 2], nodes_[node]);
}

void BoxTree::search(const Point& point, const Visit& visit) const {
  // Empty nodes are infinitely far away, so they stay outside the largest finite radius.
  search(1, point, visit, std::numeric_limits<double>::max());
}

double BoxTree::search(std::size_t node, const Point& point, const Visit& visit, double radius) const {
  if (!(distance(nodes_[node], point) <= radius)) return radius;
  const std::size_t first_leaf = nodes_.size() / 2;
  if (node >= first_leaf) return visit(order_[node - first_leaf]);
  const bool second_is_nearer = distance(nodes_[2 * node + 1], point) < distance(nodes_[2 * node], point);
  const std::size_t nearer = 2 * node + (second_is_nearer ? 1 : 0);
  return search(nearer ^ 1, point, visit, search(nearer, point, visit, radius));
}

}  // namespace sennit::sem
