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
  int row_alignment = 1;  ///< In arrays with a value for each item, rows are padded to a multiple of this.
  int most_chunk_batches = 1;  ///< A power of two.
  int fewest_chunks = 1;       ///< Chunks shrink until there are this many.
  /// Chunks that share a point run in different launches, so that their sums need no atomic instructions.
  bool coloured = false;
  /// Elements, not chunks, are coloured, by the input alone: the sum at a point then has one order
  /// everywhere.
  bool fixed_order = false;
  /// A batch is a line of elements where it can be, and no block of them.
  bool rods = false;
  /// The increments that a chunk will sweep are asked for at its start, well before it adds to them.
  bool prefetch_increments = false;
  /// The points that no chunk sweeps are swept from last to first, so that the first come from the cache.
  bool finish_backwards = false;
  /// How many of those an item loads before it moves the first.
  int finish_run = 1;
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
    return layout.elements_adjacent ? layout.elements
                                    : (layout.items() + row_alignment - 1) / row_alignment * row_alignment;
  }
  int column_size(int width) const { return layout.points_per_edge * width * row(); }
  int batch_size(int width) const {
    return column_size(width) * (layout.elements_adjacent ? layout.columns() : 1);
  }
  /// Where in its batch an item has the first value of point k. `Index` is `int` or `Val<i32>`.
  template <class Index>
  Index place(const Index& item, int width, int k) const {
    if (!layout.elements_adjacent) return item + k * width * row();
    return layout.column_of(item) * column_size(width) + layout.element_of(item) + k * width * row();
  }
  Scope assembly_scope() const { return coloured ? Scope::group : Scope::device; }
};

/// From the table of tunings. Batches shrink until they fit the device; throws if one element does not.
Tuning tuning_for(const Traits& traits, const Physics& physics, bool double_precision);

}  // namespace sennit::waves
