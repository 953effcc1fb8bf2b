#include "sem/division/migration.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

struct SentElement {
  std::int64_t number = 0;
  std::int32_t material = 0;
  std::int32_t rank = 0;
};

struct SentNode {
  std::int64_t number = 0;
  Point position{};
};

struct SentFace {
  std::int64_t number = 0;
  std::int64_t element = 0;
  std::int32_t side = 0;
  std::int32_t list = 0;
};

/// With room for the widest crack, and for a curved element's bulge.
Bounds reach_of(const Mesh& mesh, std::size_t element) {
  const auto [low, high] = box_around(mesh, mesh.nodes_of(element));
  const Point margin =
      (mesh.nodes_per_edge == 2 ? 0.02 : 0.25) * (high - low) + 0.01 * length(high - low) * Point{1, 1, 1};
  return {low - margin, high + margin};
}

bool overlap(const Bounds& a, const Bounds& b) {
  for (int axis = 0; axis < 3; ++axis) {
    if (a.low[axis] > b.high[axis] || b.low[axis] > a.high[axis]) return false;
  }
  return true;
}

/// Finds the ranks that are to hold an element.
class Addresses {
public:
  Addresses(const Mesh& mesh, std::span<const std::int32_t> destinations)
      : mesh_(mesh), destinations_(destinations), boxes_(mesh.ranks->size(), empty_bounds) {
    for (const std::int32_t element : own_elements(mesh)) {
      include(boxes_[destinations[element]], reach_of(mesh, element));
      near_[destinations[element]];
    }
    include_over_ranks(*mesh.ranks, boxes_);
    for (auto& [rank, others] : near_) {
      for (int other = 0; other < std::ssize(boxes_); ++other) {
        if (overlap(boxes_[rank], boxes_[other])) others.push_back(other);
      }
    }
  }

  template <class Visit>
  void for_each(std::size_t element, const Visit& visit) const {
    if (!mesh_.owns(element)) return;
    const Bounds reach = reach_of(mesh_, element);
    for (const int rank : near_.at(destinations_[element])) {
      if (overlap(reach, boxes_[rank])) visit(rank);
    }
  }

private:
  const Mesh& mesh_;
  std::span<const std::int32_t> destinations_;
  std::vector<Bounds> boxes_;  ///< Around the elements of each rank.
  std::map<int, std::vector<int>> near_;
};

/// Sorts the elements by number, and gives each of their nodes one place.
void unpack_elements(const std::vector<SentElement>& elements, const std::vector<SentNode>& nodes, Mesh& mesh,
                     Excerpt& excerpt) {
  std::vector<std::size_t> order(elements.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::sort(order, {}, [&](std::size_t i) { return elements[i].number; });
  const std::size_t each = mesh.nodes_per_element();
  const auto node_at = [&](std::size_t place) -> const SentNode& {
    return nodes[order[place / each] * each + place % each];
  };

  std::vector<std::int64_t> numbers(nodes.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = node_at(i).number;
  excerpt.nodes = renumber(numbers, mesh.connectivity);
  mesh.nodes = std::vector<Point>(excerpt.nodes.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) mesh.nodes[mesh.connectivity[i]] = node_at(i).position;
  mesh.element_material.clear();
  mesh.element_ranks.clear();
  excerpt.elements.clear();
  for (const std::size_t i : order) {
    excerpt.elements.push_back(elements[i].number);
    mesh.element_material.push_back(elements[i].material);
    mesh.element_ranks.push_back(elements[i].rank);
  }
}

}  // namespace

void migrate(Mesh& mesh, std::span<const std::int32_t> destinations) {
  if (!mesh.excerpt) return;
  Ranks& ranks = *mesh.ranks;
  Excerpt& excerpt = *mesh.excerpt;
  const Addresses addresses(mesh, destinations);
  Mail<SentElement> elements(ranks.size());
  Mail<SentNode> nodes(ranks.size());
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    addresses.for_each(element, [&](int rank) {
      elements[rank].push_back(
          {excerpt.elements[element], mesh.element_material[element], destinations[element]});
      for (const std::int32_t node : mesh.nodes_of(element))
        nodes[rank].push_back({excerpt.nodes[node], mesh.nodes[node]});
    });
  }
  Mail<SentFace> faces(ranks.size());
  for (int list = 0; list < std::ssize(Mesh::face_lists); ++list) {
    const std::vector<Face> listed = std::exchange(mesh.*Mesh::face_lists[list], {});
    const std::vector<std::int64_t> numbers = std::exchange(excerpt.faces[list], {});
    for (std::size_t i = 0; i < listed.size(); ++i) {
      addresses.for_each(listed[i].element, [&](int rank) {
        faces[rank].push_back({numbers[i], excerpt.elements[listed[i].element], listed[i].side, list});
      });
    }
  }

  const std::vector<SentElement> held = joined(deliver(ranks, std::move(elements)));
  unpack_elements(held, joined(deliver(ranks, std::move(nodes))), mesh, excerpt);
  std::vector<SentFace> listed = joined(deliver(ranks, std::move(faces)));
  std::ranges::sort(listed, {}, &SentFace::number);
  for (const SentFace& face : listed) {
    (mesh.*Mesh::face_lists[face.list]).push_back({mesh.element_numbered(face.element), face.side});
    excerpt.faces[face.list].push_back(face.number);
  }
}

std::vector<std::int64_t> renumber(std::span<const std::int64_t> numbers, std::vector<std::int32_t>& places) {
  std::vector<std::pair<std::int64_t, std::size_t>> sorted(numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) sorted[i] = {numbers[i], i};
  std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.first; });
  std::vector<std::int64_t> distinct;
  places.resize(numbers.size());
  for (const auto& [number, i] : sorted) {
    if (distinct.empty() || distinct.back() != number) distinct.push_back(number);
    places[i] = static_cast<std::int32_t>(distinct.size() - 1);
  }
  return distinct;
}

}  // namespace sennit::sem
