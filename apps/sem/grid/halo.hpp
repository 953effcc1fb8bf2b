#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sem/grid/numbering.hpp"

namespace sennit::sem {

/// The points of one medium that this rank shares with others. All of them are boundary points.
///
/// In an exchange, a rank has a list of *shares*: first its own for each of `sent_points`, and then what the
/// peers sent for those points, each in its own order. Every rank adds a point's shares in the order of the
/// ranks, so all get the same bits, and their copies of a point cannot drift apart.
struct Halo {
  struct Peer {
    int rank = 0;
    std::size_t count = 0;  ///< Of its run of `sent_points`.
  };

  Ranks* ranks = nullptr;
  std::vector<std::int32_t> points;       ///< In rising order.
  std::vector<Peer> peers;                ///< In rising order of rank.
  std::vector<std::int32_t> sent_points;  ///< For each peer, in rising order.
  std::vector<std::int32_t>
      term_starts;                  ///< The first of `terms` for each of `points`, and last their number.
  std::vector<std::int32_t> terms;  ///< The places of the shares to add up.

  /// The points that a lower rank has too, and which that rank counts in sums over the whole mesh.
  std::vector<std::int32_t> borrowed_points() const;
  /// Begins to swap the two halves of a list of shares, of any type, with the peers.
  void start_swaps(std::span<const std::byte> outgoing, std::span<std::byte> incoming) const;
};

/// Marks the corner nodes of the medium's elements that belong to other ranks.
std::vector<bool> foreign_nodes(const Mesh& mesh, Medium medium);

/// All ranks that have elements of the medium call this together.
Halo find_halo(const Mesh& mesh, const Topology& topology, const Schedule& schedule,
               const Numbering& numbering, int points_per_edge);

/// Throws if the partition does not fit the mesh, or cuts along the sea floor.
void check_partition(const Mesh& mesh, const Topology& topology);

/// A whole exchange on the host, for an array with `width` values for each point from `first_point` on.
void sum_over_halo(const Halo& halo, std::span<double> array, std::int32_t first_point, int width);
/// The same for the least of one value, in an array for all points.
void least_over_halo(const Halo& halo, std::span<double> array);

}  // namespace sennit::sem
