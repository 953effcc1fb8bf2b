#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/parallel_array.hpp"
#include "sem/grid/schedule.hpp"

namespace sennit::sem {

/// The numbers of one medium's distinct points, which all of its classes share. They come in three runs:
///
/// 1. for each chunk, the points whose sums are complete when it ends, and which it moves itself;
/// 2. *deferred* points, which several chunks of one launch add to, or whose last chunk keeps no lagged field
///    although another needs it;
/// 3. *boundary* points, which need more than the sum of the elements' forces before they can move.
///
/// Within a run, points follow the order in which items load them.
struct Numbering {
  int per_element = 0;
  app::ParallelArray<std::int32_t> points;  ///< `per_element` numbers for each slot, in tensor order.
  std::vector<std::int32_t>
      chunk_starts;  ///< The first point of each chunk, and last the first deferred one.
  /// For each chunk whose class has `waves::RodSums`: a bit for each element that is joined to the next, and
  /// how many of its first points are sole.
  std::vector<Vec<std::int32_t, 2>> rods;
  /// The points from here on get a lagged field, and the deferred ones before it need none.
  std::int32_t first_lagged = 0;
  std::int32_t first_boundary = 0;
  std::int32_t count = 0;

  std::int32_t first_deferred() const { return chunk_starts.back(); }
  std::span<const std::int32_t> of_slot(std::size_t slot) const {
    return std::span(points).subspan(slot * per_element, per_element);
  }
};

/// Takes linear time, on all threads. Every vertex, edge and face between nodes that are
/// `on_boundary` gets boundary points.
Numbering number_points(const Mesh& mesh, const Topology& topology, const Schedule& schedule,
                        std::vector<bool> on_boundary);

}  // namespace sennit::sem
