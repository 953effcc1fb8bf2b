#pragma once

#include "sennit/kernel.hpp"
#include "sennit/traits.hpp"

namespace sennit::sums {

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
  /// Adds floats in shared memory by exchanges: slower when items seldom meet, and far faster when all do.
  bool adds_by_exchange = false;
  /// Unwanted keys go to a spare cell, which costs a vector of items less than a branch.
  bool has_spare_cell = false;
  /// With many keys and many more rows, this many groups each take a whole copy of the results in device
  /// memory.
  int whole_copies = 0;
};

Tuning keyed_tuning(const Traits& traits);
/// For bins that are found with floats of this size.
Tuning histogram_tuning(const Traits& traits, int real_bytes);
Tuning whole_tuning(const Traits& traits);

}  // namespace sennit::sums
