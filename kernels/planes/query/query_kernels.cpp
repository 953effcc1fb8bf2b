#include "planes/query/query_kernels.hpp"

#include <algorithm>
#include <array>

#include "planes/query/verdicts.hpp"
#include "sennit/kernels/tunings.hpp"

namespace sennit::planes {
namespace {

/// Each item's share of the sums.
class Tallies {
public:
  explicit Tallies(Group group) : group_(group) {}

  /// Inside a phase.
  void add(int which, Val<u32> amount) const { shares_.at(which)[0] += amount; }

  void clear() const {
    group_.each([&](Val<i32>) {
      for (const PerItem<u32>& share : shares_) share[0] = 0U;
    });
  }

  /// Up to three of them.
  void publish(const Accum<u64>& totals, std::initializer_list<int> wanted) const {
    // One reduction for all takes a third of the barriers.
    const PerItem<uint3> all = group_.per_item<uint3>();
    group_.each([&](Val<i32>) {
      Var<uint3> own;
      int place = 0;
      for (const int which : wanted) own[place++] = shares_.at(which)[0];
      all[0] = own;
    });
    const Val<uint3> sums = group_.reduce(all);
    int place = 0;
    for (const int which : wanted) {
      const Val<u32> sum = sums[place++];
      when(sum != 0, [&] { totals.add(which, sum); });
    }
  }

private:
  Group group_;
  std::array<PerItem<u32>, total::end> shares_{group_.per_item<u32>(), group_.per_item<u32>(),
                                               group_.per_item<u32>(), group_.per_item<u32>()};
};

/// The estimates of a group's words, kept until they are refined.
class Backlog {
public:
  Backlog(Group group, const Shape& shape, int tiles)
      : words_(tiles * tile_words + padding),
        tests_(static_cast<int>(shape.tests.size())),
        masks_(group.shared<u32>("estimates", i64{words_} * (2 + 3 * tests_))),
        queue_(group.shared<i32>("queue", words_)) {}

  /// `tile` counts from the group's first.
  void keep(Val<i32> tile, const Strip& strip, const Estimate& estimate) const {
    for (int k = 0; k < strip.words; ++k) {
      const Val<i32> word = tile * tile_words + strip.word(k);
      at(0, word) = estimate.doubtful[k];
      at(1, word) = estimate.certain[k];
      for (int test = 0; test < tests_; ++test) {
        at(2 + 3 * test, word) = estimate.verdicts[test].certain[k];
        at(3 + 3 * test, word) = estimate.verdicts[test].at_low[k];
        at(4 + 3 * test, word) = estimate.verdicts[test].at_high[k];
      }
    }
  }

  /// Between phases: adds the words in doubt of `tile` to the list, which has `count`, and returns its new
  /// length.
  Val<i32> list(Val<i32> tile, Val<i32> count) const {
    for (int k = 0; k < tile_words; ++k) {
      queue_[count] = tile * tile_words + k;
      count += cast<i32>(at(0, tile * tile_words + k) != 0);
    }
    return count;
  }

  Val<i32> listed(Val<i32> place) const { return queue_[place]; }

  Estimate estimate_of(Val<i32> word) const {
    Estimate estimate{.certain = {at(1, word)}, .doubtful = {at(0, word)}, .verdicts = {}};
    for (int test = 0; test < tests_; ++test)
      estimate.verdicts.push_back(
          {{at(2 + 3 * test, word)}, {at(3 + 3 * test, word)}, {at(4 + 3 * test, word)}});
    return estimate;
  }

private:
  /// Keeps the masks of one word out of one set of the cache.
  static constexpr int padding = 48;

  Ref<u32> at(int kind, Val<i32> word) const { return masks_[kind * words_ + word]; }

  int words_;
  int tests_;
  Shared<u32> masks_;
  Shared<i32> queue_;
};

Masks either(const Masks& a, const Masks& b) {
  Masks both;
  for (std::size_t k = 0; k < a.size(); ++k) both.push_back(a[k] | b[k]);
  return both;
}

void store_if_wanted(const Out<u32>& bitmap, const Strip& strip, const Masks& masks) {
  when(bitmap.size() > 0, [&] { strip.store(bitmap, masks); });
}

/// One group's part of a scan.
class GroupScan {
public:
  GroupScan(Group group, const Shape& shape, const ScanTuning& tuning, QueryInputs inputs, Val<i64> rows,
            Val<i32> tiles_per_group)
      : group_(group),
        shape_(shape),
        tuning_(tuning),
        inputs_(std::move(inputs)),
        rows_(rows),
        first_tile_(group.id() * tiles_per_group),
        tiles_(cast<i32>(min((rows + (tile_rows - 1)) / tile_rows - first_tile_,
                             min(tiles_per_group, tuning.most_tiles())))),
        tallies_(group) {
    tallies_.clear();
    if (tuning.share_bounds && shape.columns > 0) share_bounds();
  }

  void approximate(const Accum<u64>& totals, const Out<u32>& certain, const Out<u32>& candidates) const {
    each_strip([&](Judge& judge, Val<i32>, const Strip& strip, const Estimate& estimate) {
      tallies_.add(total::matches, count_rows(estimate.certain));
      tallies_.add(total::doubtful, count_rows(estimate.doubtful));
      tallies_.add(total::plane_words, judge.plane_words_read());
      store_if_wanted(certain, strip, estimate.certain);
      store_if_wanted(candidates, strip, either(estimate.certain, estimate.doubtful));
    });
    tallies_.publish(totals, {total::matches, total::doubtful, total::plane_words});
  }

  void exact(const Accum<u64>& totals, const Out<u32>& matches) const {
    if (tuning_.refining == Refining::afterwards) {
      refine_afterwards(matches);
    } else {
      each_strip([&](Judge& judge, Val<i32>, const Strip& strip, const Estimate& estimate) {
        const Masks found =
            either(estimate.certain, judge.refine(strip, estimate.verdicts, estimate.doubtful));
        tallies_.add(total::matches, count_rows(found));
        tallies_.add(total::residual_bits, judge.residual_bits_read());
        store_if_wanted(matches, strip, found);
      });
    }
    tallies_.publish(totals, {total::matches, total::residual_bits});
  }

private:
  void share_bounds() {
    const int tiles = tuning_.most_tiles();
    const Shared<u32> bounds = group_.shared<u32>("bounds", i64{tiles} * shape_.columns);
    group_.each(tiles_, [&](Val<i32> tile) {
      for (int column = 0; column < shape_.columns; ++column)
        bounds[column * tiles + tile] = inputs_.tile_bounds[column][first_tile_ + tile];
    });
    inputs_.nearer_bounds = [=, this](int column, Val<i64> tile) -> Val<u32> {
      return bounds[column * tiles + cast<i32>(tile - first_tile_)];
    };
  }

  /// Calls `use(judge, tile in the group, strip, estimate)` inside a phase, for the round that starts at tile
  /// `first`.
  template <class Use>
  void scan_round(Val<i32> first, const Use& use) const {
    const int strips_per_tile = tile_words / tuning_.words_per_item;
    group_.each([&](Val<i32> item) {
      const Val<i32> tile = first + item / strips_per_tile;
      when(tile < tiles_, [&] {
        const Strip strip{first_tile_ + tile, item % strips_per_tile, tuning_.words_per_item,
                          tuning_.adjacent_words};
        Judge judge(shape_, inputs_, tuning_.planes_per_step);
        use(judge, tile, strip, judge.estimate(strip, strip.rows_below(rows_)));
      });
    });
  }

  template <class Use>
  void each_strip(const Use& use) const {
    loop(0, tiles_, tuning_.tiles_per_round, [&](Val<i32> first) { scan_round(first, use); });
  }

  /// One of the group's words.
  Strip strip_of(Val<i32> word) const { return {first_tile_ + (word >> 5), word & (tile_words - 1)}; }

  void refine_afterwards(const Out<u32>& matches) const {
    const Backlog backlog(group_, shape_, tuning_.most_tiles());
    Var<i32> listed;
    loop(0, tiles_, [&](Val<i32> tile) {
      scan_round(tile, [&](Judge&, Val<i32>, const Strip& strip, const Estimate& estimate) {
        backlog.keep(tile, strip, estimate);
        tallies_.add(total::matches, count_rows(estimate.certain));
        store_if_wanted(matches, strip, estimate.certain);
      });
      // The residuals arrive while the next tiles are scanned.
      const Val<i32> before = listed;
      listed = backlog.list(tile, before);
      loop(before, listed, [&](Val<i32> place) {
        const Val<i32> word = backlog.listed(place);
        Judge(shape_, inputs_, 1).prefetch_residuals(strip_of(word), backlog.estimate_of(word).doubtful);
      });
    });

    group_.each(1, [&](Val<i32>) {
      loop(0, listed, [&](Val<i32> place) {
        const Val<i32> word = backlog.listed(place);
        const Estimate estimate = backlog.estimate_of(word);
        Judge judge(shape_, inputs_, 1);
        const Masks found = judge.refine(strip_of(word), estimate.verdicts, estimate.doubtful);
        tallies_.add(total::matches, count_rows(found));
        tallies_.add(total::residual_bits, judge.residual_bits_read());
        store_if_wanted(matches, strip_of(word), either(estimate.certain, found));
      });
    });
  }

  Group group_;
  const Shape& shape_;
  ScanTuning tuning_;
  QueryInputs inputs_;
  Val<i64> rows_;
  Val<i64> first_tile_;
  Val<i32> tiles_;
  Tallies tallies_;
};

KernelOptions options_for(const Shape& shape, std::initializer_list<std::string> last_labels) {
  KernelOptions options{.labels = {"constants", "planes", "bounds", "residuals", "rows"},
                        .lengths = {shape.columns, shape.columns, shape.columns}};
  options.labels.insert(options.labels.end(), last_labels);
  return options;
}

}  // namespace

int ScanTuning::tiles_per_group(const Traits& traits, i64 tiles) const {
  constexpr i64 groups_per_unit = 8;
  const i64 filling = tiles / (groups_per_unit * traits.compute_units * tiles_per_round);
  return static_cast<int>(std::clamp<i64>(filling, 1, rounds)) * tiles_per_round;
}

ScanTuning scan_tuning(const Traits& traits, const Shape& shape) {
  const i64 tests = std::ssize(shape.tests);
  const Tuning settings =
      tunings::packed_query(traits, tests <= 4 && shape.count(Test::Kind::set) == 0).in_force();
  ScanTuning tuning{.tiles_per_round = settings.at("tiles_per_round"),
                    .words_per_item = settings.at("words_per_item"),
                    .adjacent_words = settings.at("adjacent_words") != 0,
                    .rounds = settings.at("rounds"),
                    .planes_per_step = settings.at("planes_per_step"),
                    .refining = static_cast<Refining>(settings.at("refining")),
                    .share_bounds = settings.at("share_bounds") != 0};
  if (tests == 1) tuning.resident_groups = settings.at("resident_items") / tuning.group_items();
  if (tuning.refining != Refining::afterwards) return tuning;
  const i64 backlog_bytes_per_tile = (3 + 3 * tests) * tile_words * 4;
  const i64 tiles_that_fit = traits.shared_bytes / 2 / backlog_bytes_per_tile;
  tuning.rounds = static_cast<int>(std::max<i64>(std::min<i64>(tiles_that_fit, tuning.rounds), 1));
  if (tiles_that_fit == 0) tuning.refining = Refining::as_met;
  return tuning;
}

ScanKernel scan_kernel(const Shape& shape, const ScanTuning& tuning, bool exact) {
  return kernel(
      exact ? "planes_scan_exact" : "planes_scan", GroupSize{tuning.group_items(), tuning.resident_groups},
      [&](Group group, In<u32> constants, const std::vector<In<u32>>& planes,
          const std::vector<In<u32>>& bounds, const std::vector<In<u64>>& residuals, Val<i64> rows,
          Val<i32> tiles, Accum<u64> totals, Out<u32> matches, Out<u32> candidates) {
        const GroupScan scan(group, shape, tuning, {constants, planes, bounds, residuals}, rows, tiles);
        if (exact) {
          scan.exact(totals, matches);
        } else {
          scan.approximate(totals, matches, candidates);
        }
      },
      options_for(shape, {"tiles", "totals", "matches", "candidates"}));
}

RefineKernel refine_kernel(const Shape& shape) {
  return kernel(
      "planes_refine", GroupSize{refine_group_items},
      [&](Group group, In<u32> constants, const std::vector<In<u32>>& planes,
          const std::vector<In<u32>>& bounds, const std::vector<In<u64>>& residuals, In<i64> rows,
          Accum<u64> totals, Accum<u32> matches) {
        const Tallies tallies(group);
        tallies.clear();
        const Val<i64> first = group.id() * group.size();
        group.each(cast<i32>(min(rows.size() - first, group.size())), [&](Val<i32> item) {
          const Val<i64> row = rows[first + item];
          const Strip strip{row >> 10, cast<i32>(row >> 5) & (tile_words - 1)};
          Judge judge(shape, {constants, planes, bounds, residuals}, 1);
          const Estimate estimate = judge.estimate(strip, {Val<u32>(1) << cast<i32>(row & (word_rows - 1))});
          const Masks found = judge.refine(strip, estimate.verdicts, estimate.doubtful, first + item);
          when(found[0] != 0, [&] { matches.bit_or(row >> 5, found[0]); });
          tallies.add(total::matches, count_rows(found));
          tallies.add(total::residual_bits, judge.residual_bits_read());
        });
        tallies.publish(totals, {total::matches, total::residual_bits});
      },
      options_for(shape, {"totals", "matches"}));
}

}  // namespace sennit::planes
