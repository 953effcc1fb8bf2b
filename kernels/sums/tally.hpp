#pragma once

#include <limits>

#include "sums/staging.hpp"

namespace sennit::sums {

enum class Combine : u8 { add, min, max };

/// What combines with any value to give that value.
template <class T>
T identity_of(Combine combine) {
  using Limits = std::numeric_limits<T>;
  if (combine == Combine::add) return 0;
  if (Limits::has_quiet_NaN) return Limits::quiet_NaN();
  return combine == Combine::min ? Limits::max() : Limits::lowest();
}

/// One group's share of a reduction that has one `Cell` a key in shared memory, and one `Result` in
/// `results`.
template <class Cell, class Result = Cell>
class Tally {
public:
  Tally(Group g, const StagingDesign& design, Val<uint4> shape, Combine combine, InOut<Result> results)
      : staging_(g, design, shape),
        combine_(combine),
        by_exchange_(design.tuning.adds_by_exchange && combine == Combine::add &&
                     std::is_floating_point_v<Cell>),
        cells_(staging_.make_cells(identity_of<Cell>(combine))),
        results_(results) {}

  Reader reader(Val<i32> item) const { return staging_.reader(item); }
  Val<u32> copy_for(Val<i32> item) const { return staging_.copy_for(item); }

  void update(Val<u32> key, Val<u32> copy, Val<Cell> value) const {
    when(staging_.is_wanted(key), [&] {
      staging_.route(
          key, copy, [&](Val<u32> cell) { apply_in_group(cells_.atomic(cell), value); },
          [&] { apply(results_.atomic(key), cast<Result>(value)); });
    });
  }

  /// A phase that passes on what the group has gathered.
  void drain() const {
    staging_.drain([&](Val<u32> key, Val<u32>, const Staging::Copies& copies) {
      const auto identity = identity_of<Result>(combine_);
      Var<Result> result = identity;
      copies([&](Val<u32> cell) { result = combined(result, cast<Result>(Val<Cell>(cells_[cell]))); });
      when(result != identity, [&] { apply(results_.atomic(key), Val<Result>(result)); });
    });
  }

private:
  Val<Result> combined(Val<Result> a, Val<Result> b) const {
    if (combine_ == Combine::add) return a + b;
    return combine_ == Combine::min ? min(a, b) : max(a, b);
  }

  /// Few values are a new extreme, and a load is cheaper than an update.
  template <class T>
  void apply(const AtomicRef<T>& cell, Val<T> value) const {
    switch (combine_) {
      case Combine::add: cell.add(value); break;
      case Combine::min: when(!(cell.load() < value), [&] { cell.min(value); }); break;
      case Combine::max: when(!(cell.load() > value), [&] { cell.max(value); }); break;
    }
  }

  /// A compare-and-swap loop lets one item through a round trip. Here items that meet at a cell all take what
  /// they find there along, until they can leave it in an empty one.
  void apply_in_group(const AtomicRef<Cell>& cell, Val<Cell> value) const {
    if (!by_exchange_) return apply(cell, value);
    Var<Cell> carried = value;
    loop([&] {
      carried = cell.exchange(carried + cell.exchange(0));
      break_if(carried == 0);
    });
  }

  Staging staging_;
  Combine combine_;
  bool by_exchange_;
  Shared<Cell> cells_;
  InOut<Result> results_;
};

}  // namespace sennit::sums
