#pragma once

#include <limits>

#include "sums/rows.hpp"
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

template <class T>
Val<T> combined(Combine combine, Val<T> a, Val<T> b) {
  if (combine == Combine::add) return a + b;
  return combine == Combine::min ? min(a, b) : max(a, b);
}

/// One group's share of a reduction that has one `Cell` a key in shared memory, and one `Result` in
/// `results`.
template <class Cell, class Result = Cell>
class Tally {
public:
  Tally(Group g, const StagingDesign& design, Val<uint4> shape, Combine combine, InOut<Result> results)
      : staging_(g, design, shape),
        combine_(combine),
        adding_(design.adding),
        cells_(staging_.make_cells(identity_of<Cell>(combine))),
        results_(results) {
    if (design.gathering != Gathering::direct) return;
    own_results_ = g.id() * staging_.key_count();
    g.each(select(g.count() > 1, cast<i32>(staging_.key_count()), 0),
           [&](Val<i32> key) { results_[*own_results_ + key] = identity_of<Result>(combine); });
  }

  void share_out(In<u32> keys, int parts) { staging_.share_out(keys, parts); }
  Reader reader(Val<i32> item) const { return staging_.reader(item); }
  Val<u32> copy_for(Val<i32> item) const { return staging_.copy_for(item); }

  /// What `update` takes for a key. An item does this for several rows at once, since an update may loop.
  Val<u32> located(Val<u32> key, Val<u32> copy) const {
    return staging_.is_by_shares() ? staging_.cell_by_share(key, copy) : key;
  }

  /// Where there is a spare cell, no key may be above the count of keys.
  void update(Val<u32> key, Val<u32> copy, Val<Cell> value) const {
    if (staging_.spare_cells() > 0) return apply_in_group(cells_.atomic(key), value);
    if (staging_.is_by_shares())
      return when(key != Staging::no_cell, [&] { apply_in_group(cells_.atomic(key), value); });
    when(staging_.is_wanted(key), [&] {
      if (own_results_) return apply(results_.atomic(*own_results_ + key, Scope::group), cast<Result>(value));
      staging_.route(
          key, copy, [&](Val<u32> cell) { apply_in_group(cells_.atomic(cell), value); },
          [&] { apply(results_.atomic(key), cast<Result>(value)); });
    });
  }

  /// A direct design waits for memory at most rows, so it asks early for the results of rows that are to
  /// come.
  void look_ahead(In<u32> keys, const Reach& reach, int parts) const {
    constexpr int distance = 32;
    if (!own_results_) return;
    for (int k = 0; k < reach.chunks; ++k) {
      const Val<u32> key = keys[min(reach.first_chunk + k + distance, cast<i32>(keys.size()) - 1)];
      results_.prefetch(*own_results_ + key_of_part(key, 0, parts));
    }
  }

  /// A phase that passes on what the group has gathered.
  void drain() const {
    if (own_results_) return;
    staging_.drain([&](Val<u32> key, Val<u32>, const Staging::Copies& copies) {
      const auto identity = identity_of<Result>(combine_);
      Var<Result> result = identity;
      copies([&](Val<u32> cell) {
        result = combined<Result>(combine_, result, cast<Result>(Val<Cell>(cells_[cell])));
      });
      when(result != identity, [&] { apply(results_.atomic(key), Val<Result>(result)); });
    });
  }

private:
  /// Few values are a new extreme, and a load is cheaper than an update.
  template <class T>
  void apply(const AtomicRef<T>& cell, Val<T> value) const {
    switch (combine_) {
      case Combine::add: cell.add(value); break;
      case Combine::min: when(!(cell.load() < value), [&] { cell.min(value); }); break;
      case Combine::max: when(!(cell.load() > value), [&] { cell.max(value); }); break;
    }
  }

  void apply_in_group(const AtomicRef<Cell>& cell, Val<Cell> value) const {
    adding_ == Adding::by_exchange ? add_by_exchange(cell, value) : apply(cell, value);
  }

  static void add_by_exchange(const AtomicRef<Cell>& cell, Val<Cell> value) {
    Var<Cell> carried = value;
    loop([&] {
      carried = cell.exchange(carried + cell.exchange(0));
      break_if(carried == 0);
    });
  }

  Staging staging_;
  Combine combine_;
  Adding adding_;
  Shared<Cell> cells_;
  InOut<Result> results_;
  /// In a direct design, where this group's copy starts.
  std::optional<Val<i64>> own_results_;
};

template <class Result>
const auto& merge_copies_kernel(const Device& device, Combine combine) {
  return device.cached(std::to_string(static_cast<int>(combine)), [&] {
    return for_each("merge_copies",
                    [&](Val<i64> key, Val<i64> count, In<Result> copies, InOut<Result> results) {
                      Var<Result> result = results[key];
                      loop(0, count, [&](Val<i64> copy) {
                        result = combined<Result>(combine, result, copies[copy * results.size() + key]);
                      });
                      results[key] = result;
                    });
  });
}

/// Calls `launch(first, count, groups, target)` for each run of rows, which is to launch a kernel with a
/// `Tally` of `target`. That is `results`, or copies of them that are then merged.
template <class Result, class Launch>
void tally_rows(const Stream& stream, const StagingPlan& plan, Combine combine, i64 rows,
                const Buffer<Result>& results, const Launch& launch) {
  for_each_launch(rows, [&](i64 first, i64 count) {
    const i64 groups = plan.groups(count);
    if (plan.design.gathering != Gathering::direct || groups == 1)
      return launch(first, count, groups, results);
    const Buffer<Result> copies = stream.temporary<Result>(groups * results.size());
    launch(first, count, groups, copies);
    stream.launch(merge_copies_kernel<Result>(stream.device(), combine), results.size(), groups, copies,
                  results);
  });
}

}  // namespace sennit::sums
