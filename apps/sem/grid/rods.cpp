#include "sem/grid/rods.hpp"

#include "common/parallel.hpp"
#include "sem/geometry/box_tree.hpp"

namespace sennit::sem {
namespace {

constexpr std::int32_t line_ends = -1;

/// For each element, the one across its high face on the first axis, if that has it for its low face.
std::vector<std::int32_t> next_in_line(const Mesh& mesh, const Topology& topology,
                                       std::span<const std::int32_t> elements) {
  std::vector<bool> is_member(mesh.element_count());
  for (const std::int32_t element : elements) is_member[element] = true;
  std::vector<std::int32_t> next(mesh.element_count(), line_ends);
  app::parallel_for(elements.size(), [&](std::size_t i) {
    for (const std::int32_t other : topology.elements_at(mesh.corner(elements[i], 1))) {
      if (is_member[other] && is_joined(mesh, elements[i], other)) next[elements[i]] = other;
    }
  });
  return next;
}

}  // namespace

std::vector<std::int32_t> in_rods(const Mesh& mesh, const Topology& topology,
                                  std::span<const std::int32_t> elements, std::size_t length) {
  const std::vector<std::int32_t> next = next_in_line(mesh, topology, elements);
  std::vector<bool> follows(next.size()), is_placed(next.size());
  for (const std::int32_t element : elements) {
    if (next[element] != line_ends) follows[next[element]] = true;
  }
  // Lines are cut from their starts, so that the rods of neighbouring lines lie side by side.
  std::vector<std::int32_t> runs, rod;
  for (const std::int32_t start : elements) {
    rod.clear();
    for (std::int32_t element = follows[start] ? line_ends : start; element != line_ends;
         element = next[element]) {
      rod.push_back(element);
      if (rod.size() < length) continue;
      for (const std::int32_t member : rod) is_placed[member] = true;
      runs.insert(runs.end(), rod.begin(), rod.end());
      rod.clear();
    }
  }
  std::ranges::copy_if(elements, std::back_inserter(runs),
                       [&](std::int32_t element) { return !is_placed[element]; });

  std::vector<Bounds> boxes(runs.size() / length, empty_bounds);
  for (std::size_t i = 0; i < boxes.size() * length; ++i)
    include(boxes[i / length], box_around(mesh, mesh.nodes_of(runs[i])));
  std::vector<std::int32_t> ordered = runs;
  auto place = ordered.begin();
  for (const std::size_t run : space_filling_order(boxes, 1))
    place = std::copy_n(&runs[run * length], length, place);
  return ordered;
}

}  // namespace sennit::sem
