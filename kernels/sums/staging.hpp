#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sums/tuning.hpp"

// Updates of hot keys queue up in device memory, so each group gathers its own first. In shared memory a key
// has a place of `width` cells, and as many copies of it as there is room for, which keeps items apart.
namespace sennit::sums {

/// The algorithms by which a group gathers its updates.
enum class Gathering : u8 {
  /// Every key has a place. Where it takes a few groups' memory to hold them all, that many neighbouring
  /// groups
  /// read the same rows, and each keeps a slice of the keys. All but the first to read a row find it in the
  /// device's cache.
  whole,
  /// The same without slices, where keys are too many for each to have many copies. The group looks at a
  /// sample of its rows, and gives the keys copies by their shares of that.
  by_shares,
  /// For still more keys: the places are a cache that keys claim as they come and never leave. A key with a
  /// share
  /// p of the rows wins its place with odds of p to 1 / places, so that whatever the distribution, no key
  /// sends
  /// much more than 1 / places of the rows on to device memory.
  cache,
  /// Each group has all results to itself, in device memory, and they are merged afterwards. That repays only
  /// a
  /// few groups with many rows.
  direct,
};

/// The algorithms by which items add floats to a shared cell.
enum class Adding : u8 {
  /// The device's atomic addition, or its compare-and-swap loop, which lets one item through a round trip.
  atomically,
  /// Items that meet at a cell all take what they find there along, until they can leave it in an empty one.
  /// Slower when items seldom meet, and far faster when all do.
  by_exchange,
};

/// The part of a staging that is compiled into a kernel.
struct StagingDesign {
  Tuning tuning;
  Gathering gathering = Gathering::whole;
  Adding adding = Adding::atomically;
  /// How many updates of exact sums a group queues on their way to device memory; 0 if it has no queue.
  int queue = 0;

  i64 cell_count(int cell_bytes) const;
  /// The most keys of a design by shares.
  i64 lot_count() const { return tuning.shared_bytes / 24; }
  /// Tells apart the designs of one tuning.
  std::string name() const;
};

struct StagingPlan {
  StagingDesign design;
  /// The kernel's argument: key count, width, copies and places.
  uint4 shape;
  int slices = 1;

  i64 groups(i64 rows) const;
};

StagingPlan plan_staging(const Tuning& tuning, i64 key_count, int width, int cell_bytes);

/// The same for one cell a key, but direct where the rows repay the copies.
StagingPlan plan_tally(const Tuning& tuning, i64 key_count, int cell_bytes, i64 rows);

/// `plan`, which has one cell a key, or one by shares if there is room and hot keys would lack copies.
StagingPlan with_shares(const StagingPlan& plan, int cell_bytes);

/// An item, and which of the launch's shares of the rows its group reads.
struct Reader {
  Val<i32> item;
  Val<i32> share;
  Val<i32> shares;
};

/// The places of one group. The cells are the kernel's own, since only it knows their type.
class Staging {
public:
  using CellVisitor = std::function<void(Val<u32> cell)>;
  /// Calls its argument for each copy of one cell.
  using Copies = std::function<void(const CellVisitor&)>;

  Staging(Group g, const StagingDesign& design, Val<uint4> shape);

  template <class Cell>
  Shared<Cell> make_cells(Cell empty) const {
    auto cells = g_.shared<Cell>("cells", design_.cell_count(sizeof(Cell)) + spare_cells());
    g_.each(cast<i32>(width_ * places_) + spare_cells(), [&](Val<i32> cell) { cells[cell] = empty; });
    return cells;
  }

  /// Phases that a design by shares needs first. Each key has `parts` parts.
  void share_out(In<u32> keys, int parts);
  /// Phases that tell from a sample whether a cache would catch most of the group's rows. The answer is the
  /// same each time.
  Val<bool> has_hot_keys(In<u32> keys) const;

  Reader reader(Val<i32> item) const { return {item, share_, shares_}; }
  Val<u32> width() const { return width_; }
  /// How far apart the cells of one place are. Neighbouring places are in neighbouring banks.
  Val<u32> stride() const { return places_; }
  /// If there is one, it follows those of the keys, which have one each.
  int spare_cells() const {
    return design_.tuning.binning == Binning::in_blocks && design_.gathering == Gathering::whole ? 1 : 0;
  }
  Val<u32> key_count() const { return key_count_; }
  Val<u32> copy_for(Val<i32> item) const;
  Val<bool> is_wanted(Val<u32> key) const { return key - first_key_ < key_count_; }

  /// In a design by shares, the cell of a key, or `no_cell` if it is not wanted. It takes the place of
  /// `route`.
  Val<u32> cell_by_share(Val<u32> key, Val<u32> copy) const;
  bool is_by_shares() const { return lots_.has_value(); }
  static constexpr u32 no_cell = ~0U;

  /// Calls `near` with the first cell of a wanted key, or `far` if another key holds its place.
  void route(Val<u32> key, Val<u32> copy, const CellVisitor& near, const std::function<void()>& far) const;
  /// A phase that calls `collect(key, slot, copies)` for each slot below `width` of each key with a place.
  void drain(const std::function<void(Val<u32>, Val<u32>, const Copies&)>& collect) const;

private:
  /// The key of the t-th of `samples` rows, which lie in runs spread over the group's own.
  Val<u32> sampled_key(In<u32> keys, Val<i32> t, int samples, int run) const;
  bool has_copies() const { return design_.tuning.max_copies > 1; }
  /// The first cell of one of this group's keys, counted from its first, where they all fit.
  Val<u32> place_of(Val<u32> entry, Val<u32> copy) const { return entry * copies_ + copy; }

  Group g_;
  StagingDesign design_;
  Val<i32> share_;
  Val<i32> shares_;
  Val<u32> first_key_ = 0;
  Val<u32> key_count_;
  Val<u32> width_;
  Val<u32> copies_;
  Val<u32> places_;
  std::optional<Shared<u32>> owners_;
  /// By shares: each key's first place in the low half, and its copies in the high half.
  std::optional<Shared<u32>> lots_;
  /// If the sample has no key that stands out, the copies of each, and rows need not look up their lots. Else
  /// 0.
  Val<u32> even_copies_ = 0;
};

}  // namespace sennit::sums
