#pragma once

#include "sennit/kernel.hpp"
#include "sennit/kernels/tunings.hpp"

namespace sennit::sums {

/// The algorithms by which a histogram goes from values to counts.
enum class Binning : u8 {
  /// Each item finds the bins of its own values, and counts them.
  by_items,
  /// A group of one item finds the bins of a block of values in vectors, and then counts them one by one. On
  /// a CPU
  /// that costs less than taking each bin out of its vector. Values outside count in a spare cell, with no
  /// branch.
  in_blocks,
};

/// How a kernel of this folder spreads its rows over groups and items, and how much it keeps to itself.
struct Tuning {
  GroupSize group{1};
  /// The widest load of one item. A CPU has none: its vectors run across items.
  int chunk_bytes = 0;
  /// How many loads an item starts before it uses the first.
  int chunks = 1;
  /// How far ahead a histogram asks for its values, if it does.
  int prefetch_rows = 0;
  int groups = 1;
  /// Fewer rows than this do not repay the start of a group.
  i64 min_group_rows = 1;
  i64 shared_bytes = 0;
  /// The most copies that a key has in shared memory when all keys fit, and its copies when they do not.
  int max_copies = 1;
  int cache_copies = 1;
  int cache_places = 0;
  /// How many groups may read the same rows, each for a slice of the keys.
  int max_slices = 1;
  /// Where exact sums have more keys than that: how many scalars each item may queue for device memory.
  int queued_rows = 0;
  /// They then read the rows up to this many times, each for as many keys as have `cached_bytes`.
  int max_passes = 1;
  i64 cached_bytes = 0;
  Binning binning = Binning::by_items;
  /// Whether a histogram finds bins by `ExactProduct` where it can. That needs a fused multiply-add in
  /// hardware.
  bool multiplies = false;
  /// With many keys and many more rows, this many groups each take a whole copy of the results in device
  /// memory.
  int whole_copies = 0;
};

Tuning tuning_of(const tunings::Entry& entry, const Traits& traits);

/// Those in force, which the device keeps.
const Tuning& keyed_tuning(const Device& device);
const Tuning& histogram_tuning(const Device& device, int real_bytes);
const Tuning& whole_tuning(const Device& device);

}  // namespace sennit::sums
