#pragma once

#include "planes/query/plan.hpp"

namespace sennit::planes {

/// The algorithms by which an exact scan decides the rows that the planes leave in doubt.
enum class Refining : u8 {
  /// Each item reads the residuals of its own words at once. Other items hide the wait, if there are many.
  as_met,
  /// The group lists the words in doubt, and refines them when all its tiles are scanned. That keeps a
  /// vectorised
  /// scan free of branches, and lets the reads of residuals overlap. A round must be one tile.
  afterwards,
};

/// How a scan spreads words over items.
struct ScanTuning {
  /// In a round, each item takes one strip of these tiles.
  int tiles_per_round;
  /// The words of a strip, and whether they lie side by side.
  int words_per_item;
  bool adjacent_words;
  int rounds;  ///< of a group, at most
  /// The planes that are read between two chances to stop.
  int planes_per_step;
  Refining refining;
  /// Copy the bounds of all a group's tiles to shared memory first, so that no round waits for its own.
  bool share_bounds;
  /// How many groups a compute unit should hold, or 0. Left to itself, a compiler may save registers by
  /// keeping fewer loads in flight.
  int resident_groups = 0;

  int group_items() const { return tiles_per_round * tile_words / words_per_item; }
  int most_tiles() const { return rounds * tiles_per_round; }
  /// Fewer than the most, if the device would else lack groups.
  int tiles_per_group(const Traits& traits, i64 tiles) const;
};

ScanTuning scan_tuning(const Traits& traits, const Shape& shape);

/// The places of the sums that the kernels add to.
namespace total {
enum : int { matches, doubtful, plane_words, residual_bits, end };
}

/// (constants, planes, tile bounds, residuals, rows, tiles of a group, totals, matches, candidates), over
/// groups. The bitmaps hold whole tiles, or are empty if they are not wanted. An `exact` scan refines, and
/// leaves `candidates` alone; for the other, `matches` are the certain ones.
using ScanKernel = Kernel<In<u32>, std::vector<In<u32>>, std::vector<In<u32>>, std::vector<In<u64>>, Val<i64>,
                          Val<i32>, Accum<u64>, Out<u32>, Out<u32>>;
ScanKernel scan_kernel(const Shape& shape, const ScanTuning& tuning, bool exact);

inline constexpr int refine_group_items = 128;

/// (constants, planes, tile bounds, residuals, rows, totals, matches), over groups of the listed `rows`: adds
/// those that match to the bitmap.
using RefineKernel = Kernel<In<u32>, std::vector<In<u32>>, std::vector<In<u32>>, std::vector<In<u64>>,
                            In<i64>, Accum<u64>, Accum<u32>>;
RefineKernel refine_kernel(const Shape& shape);

}  // namespace sennit::planes
