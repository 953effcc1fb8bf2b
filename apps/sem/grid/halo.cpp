#include "sem/grid/halo.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <stdexcept>

#include "sem/geometry/shape.hpp"

namespace sennit::sem {
namespace {

/// Names a point alike on all ranks: by the first element of the medium that has it, and its number there.
using PointName = std::pair<std::int32_t, int>;
using SharedPoints = std::map<int, std::map<PointName, std::int32_t>>;

void add_shared_points(const Mesh& mesh, std::int32_t element, std::span<const Neighbour> neighbours,
                       std::span<const std::int32_t> points, int n, SharedPoints& by_rank) {
  for (int point = 0; point < std::ssize(points); ++point) {
    const Corners corners = corners_of_part(part_of_point(point, n));
    std::int32_t first = element;
    std::vector<int> ranks;
    for (const Neighbour& neighbour : neighbours) {
      if (!neighbour.shares(corners)) continue;
      first = std::min(first, neighbour.element);
      if (!mesh.owns(neighbour.element)) ranks.push_back(mesh.element_ranks[neighbour.element]);
    }
    if (ranks.empty()) continue;
    const PointName name{first, PointMap(mesh, element, first, corners, n)(lattice_indices(point, n))};
    for (const int rank : ranks) by_rank[rank][name] = points[point];
  }
}

/// Each rank sends its shares in the order of its own points, so as to read its arrays from end to end. Sorts
/// `sent_points` so, from the order of their names, and returns where the peer's share for each will come.
std::vector<std::int32_t> agree_on_order(Halo& halo) {
  const std::vector<std::int32_t> by_name = halo.sent_points;
  std::vector<std::int32_t> own_places(by_name.size());
  auto first = halo.sent_points.begin();
  std::size_t i = 0;
  for (const Halo::Peer& peer : halo.peers) {
    const auto end = first + static_cast<std::ptrdiff_t>(peer.count);
    std::sort(first, end);
    for (auto point = first; point != end; ++point, ++i)
      own_places[i] = static_cast<std::int32_t>(std::lower_bound(first, end, by_name[i]) - first);
    first = end;
  }
  std::vector<std::int32_t> their_places(by_name.size());
  halo.start_swaps(std::as_bytes(std::span(own_places)), std::as_writable_bytes(std::span(their_places)));
  halo.ranks->finish();

  std::vector<std::int32_t> places(by_name.size());
  std::size_t start = 0;
  for (const Halo::Peer& peer : halo.peers) {
    for (i = start; i < start + peer.count; ++i)
      places[start + own_places[i]] = static_cast<std::int32_t>(by_name.size() + start) + their_places[i];
    start += peer.count;
  }
  return places;
}

Halo halo_of(const SharedPoints& by_rank, Ranks& ranks) {
  Halo halo{.ranks = &ranks};
  for (const auto& shared : by_rank) {
    halo.peers.push_back({shared.first, shared.second.size()});
    for (const auto& named : shared.second) halo.sent_points.push_back(named.second);
  }
  if (halo.peers.empty()) return halo;
  const std::vector<std::int32_t> their_places = agree_on_order(halo);

  std::vector<std::array<std::int32_t, 3>> shares;  // The point, the rank, and the place.
  std::int32_t place = 0;
  for (const Halo::Peer& peer : halo.peers) {
    for (std::size_t i = 0; i < peer.count; ++i, ++place) {
      shares.push_back({halo.sent_points[place], ranks.rank(), place});
      shares.push_back({halo.sent_points[place], peer.rank, their_places[place]});
    }
  }
  std::sort(shares.begin(), shares.end());
  // A point that goes to several peers has this rank's share once for each.
  const auto is_repeat = [](const auto& a, const auto& b) { return a[0] == b[0] && a[1] == b[1]; };
  shares.erase(std::unique(shares.begin(), shares.end(), is_repeat), shares.end());
  for (const auto& share : shares) {
    if (halo.points.empty() || halo.points.back() != share[0]) {
      halo.points.push_back(share[0]);
      halo.term_starts.push_back(static_cast<std::int32_t>(halo.terms.size()));
    }
    halo.terms.push_back(share[2]);
  }
  halo.term_starts.push_back(static_cast<std::int32_t>(halo.terms.size()));
  return halo;
}

template <class Combine>
void combine_over_halo(const Halo& halo, std::span<double> array, std::int32_t first_point, int width,
                       double none, const Combine& combine) {
  if (halo.points.empty()) return;
  const auto values_of = [&](std::int32_t point) {
    return &array[static_cast<std::size_t>(point - first_point) * width];
  };
  const std::size_t half = halo.sent_points.size() * width;
  std::vector<double> shares(2 * half);
  for (std::size_t i = 0; i < halo.sent_points.size(); ++i)
    std::copy_n(values_of(halo.sent_points[i]), width, &shares[i * width]);
  halo.start_swaps(std::as_bytes(std::span(shares).first(half)),
                   std::as_writable_bytes(std::span(shares).last(half)));
  halo.ranks->finish();
  for (std::size_t i = 0; i < halo.points.size(); ++i) {
    double* const total = values_of(halo.points[i]);
    std::fill_n(total, width, none);
    for (std::int32_t term = halo.term_starts[i]; term < halo.term_starts[i + 1]; ++term) {
      for (int c = 0; c < width; ++c)
        total[c] = combine(total[c], shares[static_cast<std::size_t>(halo.terms[term]) * width + c]);
    }
  }
}

}  // namespace

std::vector<std::int32_t> Halo::borrowed_points() const {
  std::vector<std::int32_t> borrowed;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (terms[term_starts[i]] >= std::ssize(sent_points)) borrowed.push_back(points[i]);
  }
  return borrowed;
}

void Halo::start_swaps(std::span<const std::byte> outgoing, std::span<std::byte> incoming) const {
  const std::size_t point_bytes = outgoing.size() / sent_points.size();
  std::vector<Swap> swaps;
  std::size_t first = 0;
  for (const Peer& peer : peers) {
    const std::size_t bytes = peer.count * point_bytes;
    swaps.push_back({peer.rank, outgoing.subspan(first, bytes), incoming.subspan(first, bytes)});
    first += bytes;
  }
  ranks->start(swaps);
}

std::vector<bool> foreign_nodes(const Mesh& mesh, Medium medium) {
  std::vector<bool> marks(mesh.nodes.size());
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (mesh.owns(element) || mesh.material_of(element).medium != medium) continue;
    for (int corner = 0; corner < 8; ++corner) marks[mesh.corner(element, corner)] = true;
  }
  return marks;
}

Halo find_halo(const Mesh& mesh, const Topology& topology, const Schedule& schedule,
               const Numbering& numbering, int points_per_edge) {
  SharedPoints by_rank;
  for (std::size_t slot = 0; slot < schedule.elements.size(); ++slot) {
    const std::int32_t element = schedule.elements[slot];
    if (element == Schedule::none || schedule.chunks[schedule.chunk_of(slot)].pass >= schedule.halo_passes)
      continue;
    std::vector<Neighbour> neighbours = topology.neighbours(element);
    std::erase_if(neighbours, [&](const Neighbour& other) {
      return mesh.material_of(other.element).medium != mesh.material_of(element).medium;
    });
    const auto is_own = [&](const Neighbour& other) { return mesh.owns(other.element); };
    if (std::all_of(neighbours.begin(), neighbours.end(), is_own)) continue;
    add_shared_points(mesh, element, neighbours, numbering.of_slot(slot), points_per_edge, by_rank);
  }
  return halo_of(by_rank, *mesh.ranks);
}

void check_partition(const Mesh& mesh, const Topology& topology) {
  if (mesh.ranks->size() == 1) return;
  const std::vector<std::int32_t>& ranks = mesh.element_ranks;
  if (ranks.size() != mesh.element_count()) {
    throw std::invalid_argument(fmt::format("the partition has {} elements, but the mesh has {}",
                                            ranks.size(), mesh.element_count()));
  }
  for (std::int32_t element = 0; element < std::ssize(ranks); ++element) {
    if (mesh.material_of(element).medium != Medium::fluid) continue;
    for (const Neighbour& other : topology.neighbours(element)) {
      const bool is_contact =
          mesh.material_of(other.element).medium == Medium::solid && std::popcount(other.shared) >= 4;
      if (!is_contact || ranks[other.element] == ranks[element]) continue;
      throw std::invalid_argument(
          fmt::format("fluid element {} and solid element {} share a face, and so must be on one rank",
                      mesh.number_of(element) + 1, mesh.number_of(other.element) + 1));
    }
  }
}

void sum_over_halo(const Halo& halo, std::span<double> array, std::int32_t first_point, int width) {
  combine_over_halo(halo, array, first_point, width, 0, std::plus());
}

void least_over_halo(const Halo& halo, std::span<double> array) {
  combine_over_halo(halo, array, 0, 1, HUGE_VAL, std::ranges::min);
}

}  // namespace sennit::sem
