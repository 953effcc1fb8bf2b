#pragma once

#include "sennit/kernels/hexahedra.hpp"
#include "sennit/traits.hpp"
#include "waves/physics.hpp"

namespace sennit::waves {

/// How the elements of one medium are spread over a device. No choice here changes the mathematics.
///
/// A group works through a *chunk* of neighbouring elements, one *batch* at a time.
struct Tuning {
  BatchLayout layout{};
  /// The items of one column run together, and the columns one after another, as on a CPU.
  bool columns_in_turn = false;
  int row_alignment = 1;  ///< In arrays with a value for each item, rows are padded to a multiple of this.
  int most_chunk_batches = 1;  ///< A power of two.
  int fewest_chunks = 1;       ///< Chunks shrink until there are this many.
  /// Chunks that share a point run in different launches, so that their sums need no atomic instructions.
  bool coloured = false;
  /// Elements, not chunks, are coloured, by the input alone: the sum at a point then has one order
  /// everywhere.
  bool fixed_order = false;
  /// A fluid's mobilities have an array of their own. A step then moves fewer bytes, but gathers twice.
  bool mobility_apart = false;
  /// A batch is a line of elements where it can be, and no block of them.
  bool rods = false;
  bool rod_sums = false;  ///< See `sums_rods`.
  /// The increments that a chunk will sweep are asked for at its start, well before it adds to them.
  bool prefetch_increments = false;
  /// The points that no chunk sweeps are swept from last to first, so that the first come from the cache.
  bool finish_backwards = false;
  /// How many of those an item loads before it moves the first.
  int finish_run = 1;
  int sweep_run = 1;  ///< The same for the points that a chunk sweeps.
  /// In the force kernel, unless the order is fixed. Atomic sums already make the last bits vary.
  bool fast_math = false;
  /// A batch's points are asked for while the one before it is worked on.
  bool prefetch = false;
  /// A kernel that differentiates two wavefields takes one after the other, in half of the shared memory.
  bool fields_in_turn = false;
  int resident_groups = 0;  ///< As in `GroupSize`.

  /// Arrays with `width` values at each point hold a batch as [k][value][item], so that neighbouring items
  /// reach neighbouring memory. Where the columns take turns, as a vector's lanes are elements, they hold it
  /// as [column][k][value][element], which is read from start to end. This is the distance between values.
  int row() const {
    return columns_in_turn ? layout.elements
                           : (layout.items() + row_alignment - 1) / row_alignment * row_alignment;
  }
  int column_size(int width) const { return layout.points_per_edge * width * row(); }
  int batch_size(int width) const { return column_size(width) * (columns_in_turn ? layout.columns() : 1); }
  /// Where in its batch an item has the first value of point k. `Index` is `int` or `Val<i32>`.
  template <class Index>
  Index place(const Index& item, int width, int k) const {
    if (!columns_in_turn) return item + k * width * row();
    return layout.column_of(item) * column_size(width) + layout.element_of(item) + k * width * row();
  }
  /// Whether the force kernel has `RodSums`.
  bool sums_rods() const {
    return rod_sums && !coloured && most_chunk_batches == 1 && !fields_in_turn && layout.elements < 32;
  }
  Scope assembly_scope() const { return coloured ? Scope::group : Scope::device; }
};

/// Those of a batch that no other has, and a few more, if it is a rod.
inline int points_inside_rod(const BatchLayout& layout) {
  const int n = layout.points_per_edge;
  return layout.elements * (n - 1) * (n - 2) * (n - 2);
}

/// From the table of tunings. Batches shrink until they fit the device; throws if one element does not.
Tuning tuning_for(const Traits& traits, const Physics& physics, bool double_precision);

}  // namespace sennit::waves
