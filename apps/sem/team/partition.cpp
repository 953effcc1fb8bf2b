#include "sem/team/partition.hpp"

#include <metis.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "sem/mesh_input/import.hpp"

namespace sennit::sem {
namespace {

/// Numbers the groups of elements that have to stay together, in order of their first elements.
std::vector<idx_t> group_coupled(const Mesh& mesh, const std::vector<std::array<Face, 2>>& contacts) {
  std::vector<idx_t> first(mesh.element_count());
  std::iota(first.begin(), first.end(), 0);
  auto root_of = [&](idx_t element) {
    while (first[element] != element) element = first[element] = first[first[element]];
    return element;
  };
  for (const auto& [a, b] : contacts) {
    if (mesh.material_of(a.element).medium == mesh.material_of(b.element).medium) continue;
    const idx_t one = root_of(a.element);
    const idx_t other = root_of(b.element);
    first[std::max(one, other)] = std::min(one, other);
  }
  std::vector<idx_t> groups(first.size());
  idx_t count = 0;
  for (idx_t element = 0; element < std::ssize(groups); ++element)
    groups[element] = root_of(element) == element ? count++ : groups[root_of(element)];
  return groups;
}

/// Which groups touch, in METIS's compressed rows.
struct Graph {
  std::vector<idx_t> starts;
  std::vector<idx_t> neighbours;
};

Graph graph_of(const std::vector<std::array<Face, 2>>& contacts, const std::vector<idx_t>& groups,
               idx_t count) {
  std::vector<std::pair<idx_t, idx_t>> links;
  for (const auto& [a, b] : contacts) {
    if (groups[a.element] == groups[b.element]) continue;
    links.emplace_back(groups[a.element], groups[b.element]);
    links.emplace_back(groups[b.element], groups[a.element]);
  }
  std::sort(links.begin(), links.end());
  links.erase(std::unique(links.begin(), links.end()), links.end());
  Graph graph{.starts = std::vector<idx_t>(count + 1)};
  for (const auto& [from, to] : links) {
    ++graph.starts[from + 1];
    graph.neighbours.push_back(to);
  }
  std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
  return graph;
}

}  // namespace

std::vector<std::int32_t> partition_mesh(const Mesh& mesh, int parts, Lossy lossy) {
  const auto contacts = shared_faces(mesh);
  const std::vector<idx_t> groups = group_coupled(mesh, contacts);
  idx_t count = 1 + *std::max_element(groups.begin(), groups.end());

  std::vector<idx_t> group_parts(count);
  std::iota(group_parts.begin(), group_parts.end(), 0);
  if (count > parts) {
    std::vector<idx_t> costs(count);
    for (std::size_t element = 0; element < groups.size(); ++element)
      costs[groups[element]] += work_of(mesh, element, lossy);
    Graph graph = graph_of(contacts, groups, count);
    idx_t constraints = 1;
    idx_t part_count = parts;
    idx_t cut = 0;
    std::array<idx_t, METIS_NOPTIONS> options{};
    METIS_SetDefaultOptions(options.data());
    options[METIS_OPTION_UFACTOR] =
        5;  // In thousandths. Every rank waits for the largest part, in every step.
    const int status = METIS_PartGraphKway(&count, &constraints, graph.starts.data(), graph.neighbours.data(),
                                           costs.data(), nullptr, nullptr, &part_count, nullptr, nullptr,
                                           options.data(), &cut, group_parts.data());
    if (status != METIS_OK) throw std::runtime_error("METIS could not divide the mesh; try fewer ranks");
  }
  std::vector<std::int32_t> element_parts(groups.size());
  for (std::size_t element = 0; element < groups.size(); ++element)
    element_parts[element] = group_parts[groups[element]];
  return element_parts;
}

}  // namespace sennit::sem
