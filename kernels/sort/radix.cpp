#include "sennit/kernels/radix.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sennit/error.hpp"
#include "sennit/kernels/scan.hpp"
#include "sennit/kernels/sort.hpp"
#include "sennit/kernels/tunings.hpp"

namespace sennit::detail::radix {
namespace {

/// For each item, the items of its run that have the same digit, as a mask. `padding` is 0, or the
/// last digit where that is the item's. To test it as well lets a GPU get each flag in one instruction, where
/// a lone bit takes three.
PerItem<u32> match_digits(Group g, const Layout& layout, PerItem<i32> digit, PerItem<i32> padding) {
  const auto bits = g.per_item<bool>(layout.digit_bits);
  g.each([&](Val<i32>) {
    for (int bit = 0; bit < layout.digit_bits; ++bit) bits[bit] = ((digit[0] & (1 << bit)) | padding[0]) != 0;
  });
  const PerItem<u64> ballots = g.ballot(bits, run_width);
  auto peers = g.per_item<u32>();
  g.each([&](Val<i32>) {
    Val<u32> same = ~0U;
    for (int bit = 0; bit < layout.digit_bits; ++bit)
      same &= cast<u32>(ballots[bit]) ^ select(bits[bit], 0U, ~0U);
    peers[0] = same;
  });
  return peers;
}

/// `counters` has one for each run and digit.
Val<i32> counter_of(const Layout& layout, Val<i32> item, Val<i32> digit) {
  return item / run_width * layout.digits() + digit;
}

/// Where in its tile an item has its key of a row. A run of items has consecutive keys, row after row.
Val<i32> offset_of(const Layout& layout, Val<i32> item, int row) {
  return item / run_width * (run_width * layout.rows) + item % run_width + row * run_width;
}

/// What lies past the end sorts last, and so stays there.
Val<i32> padding_at(const Layout& layout, const Tile& tile, Val<i32> offset) {
  return select(offset < tile.size, 0, layout.digits() - 1);
}

using DigitAt = TileOrder::DigitAt;
constexpr int offset_bits = 16;

/// Counts each run's digits. For each key it returns how many of the run's earlier keys have its digit, and
/// in the low bits that digit: one register holds both.
PerItem<i32> rank_by_ballots(Group g, const Layout& layout, const Tile& tile, Shared<i32> counters,
                             const DigitAt& digit_at) {
  auto ranks = g.per_item<i32>(layout.rows);
  for (int row = 0; row < layout.rows; ++row) {
    const auto digit = g.per_item<i32>();
    const auto padding = g.per_item<i32>();
    g.each([&](Val<i32> item) {
      padding[0] = padding_at(layout, tile, offset_of(layout, item, row));
      digit[0] = digit_at(offset_of(layout, item, row)) | padding[0];
    });
    const PerItem<u32> peers = match_digits(g, layout, digit, padding);
    const auto leader = [&](Val<i32>) { return run_width - 1 - cast<i32>(leading_zeros<u32>(peers[0])); };
    const auto counted = g.per_item<i32>();
    g.each([&](Val<i32> item) {
      counted[0] = 0;
      when(item % run_width == leader(item), [&] {
        counted[0] =
            counters.atomic(counter_of(layout, item, digit[0])).add(cast<i32>(popcount<u32>(peers[0])));
      });
    });
    const PerItem<i32> in_earlier_rows = g.shuffle(counted, run_width, leader);
    g.each([&](Val<i32> item) {
      const Val<u32> earlier_peers = peers[0] & ((Val<u32>(1) << item % run_width) - 1);
      ranks[row] = (in_earlier_rows[0] + cast<i32>(popcount(earlier_peers))) << layout.digit_bits | digit[0];
    });
  }
  return ranks;
}

/// The same for a full tile, except that a run's keys with one digit may be numbered in any order.
PerItem<i32> rank_by_atomics(Group g, const Layout& layout, Shared<i32> counters, const DigitAt& digit_at) {
  auto ranks = g.per_item<i32>(layout.rows);
  g.each([&](Val<i32> item) {
    for (int row = 0; row < layout.rows; ++row) ranks[row] = digit_at(offset_of(layout, item, row));
    for (int row = 0; row < layout.rows; ++row)
      ranks[row] |= counters.atomic(counter_of(layout, item, ranks[row])).add(1) << layout.digit_bits;
  });
  return ranks;
}

}  // namespace

Layout Layout::tuned(const Traits& traits, int key_bytes, int value_bytes) {
  const Tuning settings = tunings::sort(traits, key_bytes, value_bytes).in_force();
  Layout layout;
  tunings::read(settings, "ranking", layout.ranking);
  tunings::read(settings, "digit_bits", layout.digit_bits);
  tunings::read(settings, "items", layout.items);
  tunings::read(settings, "rows", layout.rows);
  tunings::read(settings, "resident_groups", layout.resident_groups);
  tunings::read(settings, "is_chained", layout.is_chained);
  tunings::read(settings, "takes_turns", layout.takes_turns);
  layout.max_groups = settings.at("groups_per_unit") * traits.compute_units;
  return layout;
}

i64 Layout::span(i64 count) const {
  constexpr i64 most_keys = i64{1} << 31;  // a span's counts have 32 bits
  return std::clamp<i64>((tiles(count) + max_groups - 1) / max_groups, 1, most_keys / tile()) * tile();
}

Tile tile_from(const Layout& layout, Val<i64> first, Val<i64> count) {
  return {first, cast<i32>(clamp(count - first, 1, layout.tile()))};
}

void each_tile(Group g, const Layout& layout, Val<i64> span, Val<i64> count,
               const std::function<void(const Tile&)>& body) {
  loop(g.id() * span, min((g.id() + 1) * span, count), layout.tile(),
       [&](Val<i64> first) { body(tile_from(layout, first, count)); });
}

Shared<u32> count_span(Group g, const Layout& layout, int cells, Val<i64> span, Val<i64> count,
                       const std::function<void(Val<i64>, Shared<u32>)>& count_key,
                       const std::function<void(const Tile&, Shared<u32>)>& before) {
  auto counts = g.shared<u32>("counts", cells);
  g.each(cells, [&](Val<i32> cell) { counts[cell] = 0; });
  each_tile(g, layout, span, count, [&](const Tile& tile) {
    if (before) before(tile, counts);
    g.each(tile.size, [&](Val<i32> offset) { count_key(tile.first + offset, counts); });
  });
  return counts;
}

TileOrder::TileOrder(Group g, const Layout& layout, const Tile& tile, Places places)
    : g_(g),
      layout_(layout),
      tile_(tile),
      places_(std::move(places)),
      counts_(g.shared<i32>("counts", layout.digits())),
      shifts_(g.shared<i64>("shifts", layout.digits())),
      cells_(g.shared<i32>("cells", std::max(layout.items / run_width * layout.digits(), layout.tile()))) {}

/// Replaces each run's count of a digit by the slot of the first key that it counts.
void TileOrder::place_runs() const {
  const int runs = layout_.items / run_width, digits = layout_.digits();
  const int rounds = (digits + layout_.items - 1) / layout_.items;
  const auto slots = g_.per_item<i32>(rounds);
  const auto each_digit = [&](const auto& body) {
    g_.each([&](Val<i32> item) {
      for (int round = 0; round < rounds; ++round) {
        const Val<i32> digit = round * layout_.items + item;
        when(digit < digits, [&] { body(round, digit); });
      }
    });
  };
  g_.each([&](Val<i32>) {
    for (int round = 0; round < rounds; ++round) slots[round] = 0;
  });
  each_digit([&](int round, Val<i32> digit) {
    for (int run = 0; run < runs; ++run) slots[round] += cells_[run * digits + digit];
    counts_[digit] = slots[round];
    places_.announce(digit, slots[round]);
  });
  g_.exclusive_scan(slots, 0);
  each_digit([&](int round, Val<i32> digit) {
    Val<i32> slot = slots[round];
    shifts_[digit] = cast<i64>(-slot);
    for (int run = 0; run < runs; ++run) {
      const Val<i32> count = cells_[run * digits + digit];
      cells_[run * digits + digit] = slot;
      slot += count;
    }
  });
}

void TileOrder::rank(Ranking ranking, const DigitAt& digit_at, const std::function<void()>& meanwhile) const {
  g_.each(layout_.items / run_width * layout_.digits(), [&](Val<i32> counter) { cells_[counter] = 0; });
  const PerItem<i32> ranks = ranking == Ranking::by_atomics
                                 ? rank_by_atomics(g_, layout_, cells_, digit_at)
                                 : rank_by_ballots(g_, layout_, tile_, cells_, digit_at);
  place_runs();
  const auto digit_in = [&](int row) { return ranks[row] & (layout_.digits() - 1); };
  g_.each([&](Val<i32> item) {  // From here on, `ranks` has slots.
    for (int row = 0; row < layout_.rows; ++row)
      ranks[row] += cells_[counter_of(layout_, item, digit_in(row))] << layout_.digit_bits;
  });
  g_.each([&](Val<i32> item) {
    for (int row = 0; row < layout_.rows; ++row)
      cells_[ranks[row] >> layout_.digit_bits] = digit_in(row) << offset_bits | offset_of(layout_, item, row);
  });
  g_.each(layout_.digits(), [&](Val<i32> digit) { shifts_[digit] += places_.first(digit, counts_[digit]); });
  meanwhile();
}

void TileOrder::move_slot(Val<i32> slot, const Move& move) const {
  const Val<i32> entry = cells_[slot];
  move(entry & ((1 << offset_bits) - 1), shifts_[entry >> offset_bits] + slot);
}

void TileOrder::repeat(const Move& move) const {
  g_.each(tile_.size, [&](Val<i32> slot) { move_slot(slot, move); });
}

void TileOrder::find(const DigitAt& digit_at, const std::function<void()>& meanwhile,
                     const Move& move) const {
  Var<bool> is_done = false;
  const auto try_atomics = [&] {
    rank(Ranking::by_atomics, digit_at, meanwhile);
    // The order is stable just if the entries rise.
    const auto falls = g_.per_item<u32>();
    g_.each([&](Val<i32> item) {
      Val<bool> has_fallen = false;
      for (int row = 0; row < layout_.rows; ++row) {
        const Val<i32> slot = row * layout_.items + item;
        has_fallen = has_fallen | (cells_[slot] < cells_[row == 0 ? max(slot - 1, 0) : slot - 1]);
        move_slot(slot, move);
      }
      falls[0] = cast<u32>(has_fallen);
    });
    is_done = g_.reduce(falls, Maximum{}) == 0U;
  };
  if (layout_.ranking == Ranking::by_atomics) when(tile_.size == layout_.tile(), try_atomics);
  when(!is_done, [&] {
    rank(Ranking::by_ballots, digit_at, meanwhile);
    repeat(move);
  });
}

void scan_counts(const Stream& stream, const Buffer<i64>& counts) {
  const Device device = stream.device();
  device.cached("", [&] { return Scan<i64>(device.traits(), ScanKind::exclusive, 0, Plus{}); })(
      stream, counts, counts);
}

Cut find_cut(i64 count, i64 k, int key_bits, int digit_bits,
             const std::function<std::vector<i64>(u64 lowest, int shift)>& count_digits) {
  if (k < 0) throw Error(fmt::format("top_k: k is {}; it must be 0 or more", k));
  Cut cut{~u64{0} >> (64 - key_bits), k == 0 ? 0 : count};
  u64 lowest = 0;  // the k-th key has these high digits
  i64 below = 0;
  // To sort a key costs about as much as to count this many.
  constexpr i64 sorting_cost = 16;
  for (int shift = key_bits; shift > 0 && cut.keys - k > count / sorting_cost;) {
    shift = std::max(shift - digit_bits, 0);
    const std::vector<i64> counts = count_digits(lowest, shift);
    u64 digit = 0;
    while (below + counts[digit] < k) below += counts[digit++];
    lowest += digit << shift;
    cut = {lowest + ((u64{1} << shift) - 1), below + counts[digit]};
  }
  return cut;
}

}  // namespace sennit::detail::radix
