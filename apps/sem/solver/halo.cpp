#include "sem/solver/halo.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>
#include <utility>

#include "sem/solver/shape.hpp"

namespace sennit::sem {
namespace {

/// Names a point alike on all ranks: by the first element of the medium that has it, and its number there.
using PointName = std::pair<std::int32_t, int>;
using SharedPoints = std::map<int, std::map<PointName, std::int32_t>>;

void add_shared_points(const Mesh& mesh, const Partition& partition, std::int32_t element,
                       std::span<const Neighbour> neighbours, std::span<const std::int32_t> points, int n,
                       SharedPoints& by_rank) {
  for (int point = 0; point < std::ssize(points); ++point) {
    const Corners corners = corners_of_part(part_of_point(point, n));
    std::int32_t first = element;
    std::vector<int> ranks;
    for (const Neighbour& neighbour : neighbours) {
      if (!neighbour.shares(corners)) continue;
      first = std::min(first, neighbour.element);
      if (!partition.owns(neighbour.element)) ranks.push_back(partition.element_ranks[neighbour.element]);
    }
    if (ranks.empty()) continue;
    const PointName name{first, PointMap(mesh, element, first, corners, n)(lattice_indices(point, n))};
    for (const int rank : ranks) by_rank[rank][name] = points[point];
  }
}

void sort_without_repeats(std::vector<std::int32_t>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

std::vector<std::int32_t> Halo::borrowed_points() const {
  std::vector<std::int32_t> borrowed;
  for (const Peer& peer : peers) {
    if (peer.rank > ranks->rank()) break;
    for (const std::int32_t place : peer.places) borrowed.push_back(points[place]);
  }
  sort_without_repeats(borrowed);
  return borrowed;
}

std::vector<bool> foreign_nodes(const Mesh& mesh, Medium medium, const Partition& partition) {
  std::vector<bool> marks(mesh.nodes.size());
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (partition.owns(element) || mesh.material_of(element).medium != medium) continue;
    for (int corner = 0; corner < 8; ++corner) marks[mesh.corner(element, corner)] = true;
  }
  return marks;
}

Halo find_halo(const Mesh& mesh, const Topology& topology, const Schedule& schedule,
               const Numbering& numbering, const Partition& partition, int points_per_edge) {
  SharedPoints by_rank;
  const std::size_t early_slots = schedule.pass_starts[schedule.halo_passes] * schedule.chunk_slots();
  for (std::size_t slot = 0; slot < early_slots; ++slot) {
    const std::int32_t element = schedule.elements[slot];
    if (element == Schedule::none) continue;
    std::vector<Neighbour> neighbours = topology.neighbours(element);
    std::erase_if(neighbours, [&](const Neighbour& other) {
      return mesh.material_of(other.element).medium != mesh.material_of(element).medium;
    });
    const auto is_own = [&](const Neighbour& other) { return partition.owns(other.element); };
    if (std::all_of(neighbours.begin(), neighbours.end(), is_own)) continue;
    add_shared_points(mesh, partition, element, neighbours, numbering.of_slot(slot), points_per_edge,
                      by_rank);
  }

  Halo halo{.ranks = partition.ranks};
  for (const auto& shared : by_rank) {
    for (const auto& named : shared.second) halo.points.push_back(named.second);
  }
  sort_without_repeats(halo.points);
  for (const auto& shared : by_rank) {
    Halo::Peer& peer = halo.peers.emplace_back(Halo::Peer{.rank = shared.first});
    for (const auto& named : shared.second) {
      const auto found = std::lower_bound(halo.points.begin(), halo.points.end(), named.second);
      peer.places.push_back(static_cast<std::int32_t>(found - halo.points.begin()));
    }
  }
  return halo;
}

void check_partition(const Mesh& mesh, const Topology& topology, const Partition& partition) {
  if (partition.ranks == nullptr) return;
  const auto ranks = partition.element_ranks;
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
                      element + 1, other.element + 1));
    }
  }
}

template <class Real>
HaloSum<Real>::HaloSum(const Halo& halo, int width, int used) : halo_(halo), width_(width), used_(used) {
  for (const Halo::Peer& peer : halo.peers) outgoing_.emplace_back(peer.places.size() * used);
  incoming_ = outgoing_;
  std::vector<int> lower_ranks(halo.points.size());
  for (const Halo::Peer& peer : halo.peers) {
    if (peer.rank > halo.ranks->rank()) break;
    for (const std::int32_t place : peer.places) {
      if (++lower_ranks[place] == 2) crowded_.push_back(place);
    }
  }
}

template <class Real>
void HaloSum<Real>::start(std::span<const Real> values) {
  std::vector<Swap> swaps;
  for (std::size_t i = 0; i < halo_.peers.size(); ++i) {
    Real* next = outgoing_[i].data();
    for (const std::int32_t place : halo_.peers[i].places) {
      for (std::size_t c = 0; c < used_; ++c) *next++ = values[place * width_ + c];
    }
    swaps.push_back({halo_.peers[i].rank, std::as_bytes(std::span(outgoing_[i])),
                     std::as_writable_bytes(std::span(incoming_[i]))});
  }
  if (!swaps.empty()) halo_.ranks->start(swaps);
}

template <class Real>
void HaloSum<Real>::keep_moving() {
  if (!halo_.peers.empty()) halo_.ranks->keep_moving();
}

template <class Real>
void HaloSum<Real>::finish(std::span<Real> values) {
  if (halo_.peers.empty()) return;
  own_.clear();
  for (const std::int32_t place : crowded_) {
    for (std::size_t c = 0; c < used_; ++c) own_.push_back(std::exchange(values[place * width_ + c], 0));
  }
  halo_.ranks->finish();
  const auto add = [&](std::span<const std::int32_t> places, const Real* shares) {
    for (const std::int32_t place : places) {
      for (std::size_t c = 0; c < used_; ++c) values[place * width_ + c] += *shares++;
    }
  };
  const auto add_peers = [&](bool lower) {
    for (std::size_t i = 0; i < halo_.peers.size(); ++i) {
      if ((halo_.peers[i].rank < halo_.ranks->rank()) != lower) continue;
      add(halo_.peers[i].places, incoming_[i].data());
    }
  };
  add_peers(true);
  add(crowded_, own_.data());
  add_peers(false);
}

template class HaloSum<float>;
template class HaloSum<double>;

void sum_over_halo(const Halo& halo, std::span<double> array, std::int32_t first_point, int width) {
  HaloSum<double> sum(halo, width, width);
  std::vector<double> values(halo.points.size() * width);
  const auto in_array = [&](std::size_t i) {
    return &array[static_cast<std::size_t>(halo.points[i] - first_point) * width];
  };
  for (std::size_t i = 0; i < halo.points.size(); ++i) std::copy_n(in_array(i), width, &values[i * width]);
  sum.start(values);
  sum.finish(values);
  for (std::size_t i = 0; i < halo.points.size(); ++i) std::copy_n(&values[i * width], width, in_array(i));
}

}  // namespace sennit::sem
