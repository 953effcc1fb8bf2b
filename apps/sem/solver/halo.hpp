#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sem/solver/numbering.hpp"

namespace sennit::sem {

/// The points of one medium that this rank shares with others. All of them are boundary points.
struct Halo {
  struct Peer {
    int rank = 0;
    std::vector<std::int32_t> places;  ///< In `points`, in an order on which both ranks agree.
  };

  Ranks* ranks = nullptr;
  std::vector<std::int32_t> points;  ///< In rising order.
  std::vector<Peer> peers;           ///< In rising order of rank.

  /// The points that a lower rank has too, and which that rank counts in sums over the whole mesh.
  std::vector<std::int32_t> borrowed_points() const;
};

/// Marks the corner nodes of the medium's elements that belong to other ranks.
std::vector<bool> foreign_nodes(const Mesh& mesh, Medium medium, const Partition& partition);

Halo find_halo(const Mesh& mesh, const Topology& topology, const Schedule& schedule,
               const Numbering& numbering, const Partition& partition, int points_per_edge);

/// Throws if the partition does not fit the mesh, or cuts along the sea floor.
void check_partition(const Mesh& mesh, const Topology& topology, const Partition& partition);

/// Adds up what each rank has for the points of a halo. Every rank adds in the order of the ranks, so all get
/// the same bits, and their copies of a point cannot drift apart.
template <class Real>
class HaloSum {
public:
  /// Each point has `width` values, of which the first `used` are summed.
  HaloSum(const Halo& halo, int width, int used);

  /// Sends this rank's shares.
  void start(std::span<const Real> values);
  /// May be called between the two, to help the messages along.
  void keep_moving();
  /// Turns the same shares into totals.
  void finish(std::span<Real> values);

private:
  const Halo& halo_;
  std::size_t width_;
  std::size_t used_;
  /// Where two lower ranks or more have a share, which must be added before this rank's. With one, the order
  /// makes no difference.
  std::vector<std::int32_t> crowded_;
  std::vector<Real> own_;  ///< At those places.
  std::vector<std::vector<Real>> outgoing_;
  std::vector<std::vector<Real>> incoming_;
};

/// The same at once, for an array with `width` values for each point from `first_point` on.
void sum_over_halo(const Halo& halo, std::span<double> array, std::int32_t first_point, int width);

}  // namespace sennit::sem
