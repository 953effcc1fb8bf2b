#pragma once

#include <optional>

#include "sennit/kernels/ordering.hpp"
#include "sennit/kernels/tiling.hpp"
#include "sennit/sennit.hpp"

// The passes of a radix sort, for sort.hpp. One kernel counts the digits in each *span* of consecutive keys,
// a tile at a time. A scan turns the counts into places, and another kernel moves the keys there.
namespace sennit::detail::radix {

/// The algorithms by which a group finds its keys' places.
enum class Ranking : u8 {
  /// A group has one tile, so groups that run together write neighbouring places. It puts the tile in order
  /// in shared memory, for which runs of 32 items find their equal digits by ballots.
  by_ballots,
  /// The same, but each key first just draws a number from an atomic counter. That is stable only if a run's
  /// items are served in order, which no device promises. So the order is checked, and a tile that fails is
  /// done again by ballots.
  by_atomics,
  /// A group has one span, and takes one key after the other. That suits a group that has one core.
  in_order,
};

inline constexpr int run_width = 32;

/// It changes the speed alone.
struct Layout {
  Ranking ranking = Ranking::in_order;
  int digit_bits = 8;
  /// A tile has `rows` keys for each item. For ballots, the items are whole runs.
  int items = 1;
  int rows = 1;
  /// As in `GroupSize`.
  int resident_groups = 0;
  int max_groups = 1;
  /// Whether tiles learn their places from a `Chain`. The keys are then counted once for all passes.
  bool is_chained = false;
  /// Whether values wait in registers until the keys have left shared memory, if they are of their type.
  bool takes_turns = false;

  /// From the table of tunings. `value_bytes` is 0 for keys alone.
  static Layout tuned(const Traits& traits, int key_bytes, int value_bytes);

  int digits() const { return 1 << digit_bits; }
  int tile() const { return items * rows; }
  GroupSize group_size() const { return {items, resident_groups}; }
  i64 tiles(i64 count) const { return (count + tile() - 1) / tile(); }
  /// How many of `count` keys make a span: whole tiles.
  i64 span(i64 count) const;
  i64 spans(i64 count) const { return (count + span(count) - 1) / span(count); }
};

template <class T>
using Bits = ordering::Key<T>;
/// Devices compute in no fewer than 32 bits.
template <class T>
using Rank = std::conditional_t<sizeof(T) == 8, u64, u32>;

/// The bits of a floating type's infinity; 0 for an integer.
template <class T>
inline constexpr u64 infinity_of = std::is_same_v<T, double>     ? 0x7ff0'0000'0000'0000
                                   : std::is_same_v<T, float>    ? 0x7f80'0000
                                   : std::is_same_v<T, bfloat16> ? 0x7f80
                                   : std::is_same_v<T, half>     ? 0x7c00
                                                                 : 0;
template <class T>
inline constexpr Rank<T> all_ones = std::numeric_limits<Bits<T>>::max();
template <class T>
inline constexpr Rank<T> top_bit = all_ones<T> / 2 + 1;

/// What `rank_of` must flip, so that signed and unsigned keys, and both orders, share their kernels.
template <class T>
Rank<T> flip_for(bool descending) {
  return (std::is_integral_v<T> && std::is_signed_v<T> ? top_bit<T> : 0) ^ (descending ? all_ones<T> : 0);
}

/// An unsigned number that rises in the order wanted. Both zeros of a float have one rank, and so have all
/// NaNs.
template <class T>
Val<Rank<T>> rank_of(Val<Bits<T>> key, Val<Rank<T>> flip) {
  const Val<Rank<T>> bits = cast<Rank<T>>(key);
  if constexpr (infinity_of<T> == 0) {
    return bits ^ flip;
  } else {
    const Val<Rank<T>> size = bits & (top_bit<T> - 1);
    const Val<Rank<T>> number = select(size == bits, top_bit<T> + size, top_bit<T> - size);
    return select(size > infinity_of<T>, all_ones<T>, number) ^ flip;
  }
}

template <class Word>
Val<i32> digit_of(const Layout& layout, Val<Word> rank, Val<i32> shift) {
  return cast<i32>(rank >> (shift & (8 * int{sizeof(Word)} - 1))) & (layout.digits() - 1);
}

struct Tile {
  Val<i64> first;
  /// Only the last tile of all has less than `Layout::tile()`.
  Val<i32> size;
};

/// The tile that starts at `first`, among `count` keys.
Tile tile_from(const Layout& layout, Val<i64> first, Val<i64> count);

/// A loop over the tiles of the group's span, among `count` keys.
void each_tile(Group g, const Layout& layout, Val<i64> span, Val<i64> count,
               const std::function<void(const Tile&)>& body);

/// Calls `count_key(place, counts)` for each key of the group's span, and returns the `cells` counts.
/// `before`, if there is one, sees them as they are before each tile.
Shared<u32> count_span(Group g, const Layout& layout, int cells, Val<i64> span, Val<i64> count,
                       const std::function<void(Val<i64>, Shared<u32>)>& count_key,
                       const std::function<void(const Tile&, Shared<u32>)>& before = {});

/// How the tiles of a pass tell each other how many keys they have with each digit, as in CUB's Onesweep. A
/// tile waits for earlier ones, so a group that has started must go on while others wait.
class Chain {
public:
  /// `cells` has so many, which are zero before the first pass.
  static i64 cells_for(const Layout& layout, i64 tiles, int passes) {
    return tiles * layout.digits() + passes;
  }

  /// Takes the next tile. Groups start in any order, and none must wait for one that has not started.
  Chain(const Layout& layout, InOut<u64> cells, Val<i32> pass);

  Val<i64> tile() const { return tile_; }
  void announce(Val<i32> digit, Val<i32> count) const;
  /// How many keys all earlier tiles have with a digit that this one has announced.
  Val<i64> count_before(Val<i32> digit, Val<i32> count) const;

private:
  AtomicRef<u64> cell(Val<i64> tile, Val<i32> digit) const;

  int digits_;
  InOut<u64> cells_;
  Val<u64> stamp_;
  Val<i64> tile_;
};

/// Puts a tile in order by its digits, in shared memory.
class TileOrder {
public:
  using DigitAt = std::function<Val<i32>(Val<i32> offset)>;
  /// Of the key at `offset` in the tile, to the place `to`. Neighbouring items have neighbouring places.
  using Move = std::function<void(Val<i32> offset, Val<i64> to)>;

  /// Where the tile's `count` keys with a digit go. Both are called in phases, `announce` as early as can be.
  struct Places {
    std::function<void(Val<i32> digit, Val<i32> count)> announce;
    std::function<Val<i64>(Val<i32> digit, Val<i32> count)> first;
  };

  TileOrder(Group g, const Layout& layout, const Tile& tile, Places places);

  /// Finds the order, calls `meanwhile`, and moves each key. It may do all that twice; the later moves are
  /// right.
  void find(const DigitAt& digit_at, const std::function<void()>& meanwhile, const Move& move) const;
  /// A phase that makes the same moves again.
  void repeat(const Move& move) const;

private:
  void rank(Ranking ranking, const DigitAt& digit_at, const std::function<void()>& meanwhile) const;
  void place_runs() const;
  void move_slot(Val<i32> slot, const Move& move) const;

  Group g_;
  Layout layout_;
  Tile tile_;
  Places places_;
  Shared<i32> counts_;
  /// For each digit, what turns the *slot* of such a key, its place in the ordered tile, into its place.
  Shared<i64> shifts_;
  /// It has counters first, and then an *entry* for each slot: the key's digit above its offset.
  Shared<i32> cells_;
};

/// Turns counts into starts.
void scan_counts(const Stream& stream, const Buffer<i64>& counts);

/// Stands for the values of a sort that has none.
struct NoValue {
  u8 unused;
};

/// The kernels that sort keys of type T, or of an integer type of its size.
template <class T, class Value>
class Sorter {
public:
  static constexpr bool has_values = !std::is_same_v<Value, NoValue>;
  using Moved = std::conditional_t<has_values, Value, u8>;

  explicit Sorter(const Traits& traits) : Sorter(layout_for(traits)) {}

  explicit Sorter(const Layout& layout)
      : layout_(layout),
        count_(sennit::kernel("sort_count", GroupSize{layout.items},
                              [&](Group g, const Pass& pass, const Counts& to) {
                                layout_.is_chained ? count_all(g, pass, to) : count(g, pass, to);
                              })),
        move_(sennit::kernel("sort_move", layout.group_size(),
                             [&](Group g, const Pass& pass, const Moves& moves) {
                               is_tiled() ? move_one_tile(g, pass, moves) : move_span(g, pass, moves);
                             })) {}

  void operator()(const Stream& stream, const Buffer<Bits<T>>& keys, const Buffer<Moved>& values,
                  Rank<T> flip) const {
    if (keys.size() < 2) return;
    const i64 spans = layout_.spans(keys.size()), digits = layout_.digits();
    const i64 tiles = is_tiled() ? layout_.tiles(keys.size()) : 0;
    const bool is_chained = layout_.is_chained;
    const Buffer<i64> starts = stream.temporary<i64>((is_chained ? passes() : spans) * digits);
    const typename Counts::Arguments counts{starts, stream.temporary<u32>(is_chained ? 0 : tiles * digits)};
    typename Pass::Arguments pass{.keys = keys, .flip = flip, .shift = 0, .span = layout_.span(keys.size())};
    typename Moves::Arguments moves{
        .starts = starts,
        .before_tile = counts.before_tile,
        .chain = stream.temporary<u64>(is_chained ? Chain::cells_for(layout_, tiles, passes()) : 0),
        .to_keys = stream.temporary<Bits<T>>(keys.size()),
        .values = values,
        .to_values = has_values ? stream.temporary<Moved>(keys.size()) : values};
    if (is_chained) {
      stream.fill(starts, 0);
      stream.fill(moves.chain, 0);
    }
    for (int shift = 0; shift < 8 * int{sizeof(T)}; shift += layout_.digit_bits) {
      pass.shift = shift;
      if (!is_chained || shift == 0) {
        stream.launch(count_, spans, pass, counts);
        scan_counts(stream, starts);
      }
      stream.launch(move_, is_tiled() ? tiles : spans, pass, moves);
      std::swap(pass.keys, moves.to_keys);
      std::swap(moves.values, moves.to_values);
    }
    if (tiles::is_same(pass.keys.region(), keys.region())) return;
    stream.copy(pass.keys, keys);
    if (has_values) stream.copy(moves.values, values);
  }

  std::vector<AnyKernel> kernels() const { return {count_, move_}; }

private:
  struct Pass {
    SENNIT_PARAMETERS((In<Bits<T>>)keys, (Val<Rank<T>>)flip, (Val<i32>)shift, (Val<i64>)span);
  };
  /// `totals` goes by digit, then by span; with a chain, by pass, then by digit. `before_tile` goes by tile,
  /// then by digit, and counts the keys of the span's earlier tiles.
  struct Counts {
    SENNIT_PARAMETERS((InOut<i64>)totals, (Out<u32>)before_tile);
  };
  struct Moves {
    SENNIT_PARAMETERS((In<i64>)starts, (In<u32>)before_tile, (InOut<u64>)chain, (InOut<Bits<T>>)to_keys, (In<Moved>)values,
                      (InOut<Moved>)to_values);
  };

  static constexpr bool is_alike = has_values && std::is_same_v<Moved, Bits<T>>;

  static Layout layout_for(const Traits& traits) {
    Layout layout = Layout::tuned(traits, sizeof(T), has_values ? sizeof(Value) : 0);
    // Values that cannot take turns need room of their own: up to two thirds more.
    if (layout.takes_turns && !is_alike) layout.rows = std::max(layout.rows * 3 / 5, 1);
    return layout;
  }

  int passes() const { return (8 * int{sizeof(T)} + layout_.digit_bits - 1) / layout_.digit_bits; }
  bool is_tiled() const { return layout_.ranking != Ranking::in_order; }

  Val<i32> digit(const Pass& pass, Val<Bits<T>> key) const {
    return digit_of(layout_, rank_of<T>(key, pass.flip), pass.shift);
  }

  void count(Group g, const Pass& pass, const Counts& counts) const {
    const auto note = [&](const Tile& tile, Shared<u32> so_far) {
      if (!is_tiled()) return;
      const Val<i64> first = tile.first / layout_.tile() * layout_.digits();
      g.each(layout_.digits(), [&](Val<i32> d) { counts.before_tile[first + d] = so_far[d]; });
    };
    const Shared<u32> own = count_span(
        g, layout_, layout_.digits(), pass.span, pass.keys.size(),
        [&](Val<i64> place, Shared<u32> tally) { tally.atomic(digit(pass, pass.keys[place])).add(1); }, note);
    g.each(layout_.digits(), [&](Val<i32> d) { counts.totals[d * g.count() + g.id()] = cast<i64>(own[d]); });
  }

  void count_all(Group g, const Pass& pass, const Counts& counts) const {
    const int cells = passes() * layout_.digits();
    const Shared<u32> own =
        count_span(g, layout_, cells, pass.span, pass.keys.size(), [&](Val<i64> place, Shared<u32> tally) {
          const Val<Rank<T>> rank = rank_of<T>(pass.keys[place], pass.flip);
          for (int i = 0; i < passes(); ++i)
            tally.atomic(i * layout_.digits() + digit_of(layout_, rank, i * layout_.digit_bits)).add(1);
        });
    g.each(cells, [&](Val<i32> cell) { counts.totals.atomic(cell).add(cast<i64>(own[cell])); });
  }

  void move_span(Group g, const Pass& pass, const Moves& moves) const {
    const auto next = g.shared<i64>("next", layout_.digits());
    g.each(layout_.digits(), [&](Val<i32> d) { next[d] = moves.starts[d * g.count() + g.id()]; });
    each_tile(g, layout_, pass.span, pass.keys.size(),
              [&](const Tile& tile) { move_in_order(pass, moves, tile, next); });
  }

  void move_in_order(const Pass& pass, const Moves& moves, const Tile& tile, Shared<i64> next) const {
    constexpr int line_bytes = 64;
    loop(tile.first, tile.first + tile.size, [&](Val<i64> from) {
      const Val<Bits<T>> key = pass.keys[from];
      const Val<i32> d = digit(pass, key);
      const Val<i64> to = next[d];
      next[d] = to + 1;
      // There are more streams of stores than a core foresees.
      moves.to_keys.prefetch(to + line_bytes / int{sizeof(T)});
      moves.to_keys[to] = key;
      if constexpr (has_values) {
        moves.to_values.prefetch(to + std::max(line_bytes / int{sizeof(Value)}, 1));
        moves.to_values[to] = moves.values[from];
      }
    });
  }

  void move_one_tile(Group g, const Pass& pass, const Moves& moves) const {
    std::optional<Chain> chain;
    if (layout_.is_chained) chain.emplace(layout_, moves.chain, pass.shift / layout_.digit_bits);
    const Tile tile = tile_from(layout_, (chain ? chain->tile() : g.id()) * layout_.tile(), pass.keys.size());
    const auto each_row = [&](const auto& body) {
      g.each([&](Val<i32> item) {
        for (int row = 0; row < layout_.rows; ++row) body(row, row * layout_.items + item);
      });
    };
    // In a full tile, an item's addresses differ by constants, and so take no registers.
    const auto load = [&](const auto& from, const auto& to) {
      when(
          tile.size == layout_.tile(),
          [&] { each_row([&](int row, Val<i32> offset) { to[row] = from[tile.first + offset]; }); },
          [&] {
            each_row(
                [&](int row, Val<i32> offset) { to[row] = from[tile.first + min(offset, tile.size - 1)]; });
          });
    };
    const bool takes_turns = is_alike && layout_.takes_turns;
    const auto keys = g.shared<Bits<T>>("keys", layout_.tile());
    const auto values = g.shared<Moved>("values", has_values && !takes_turns ? layout_.tile() : 1);
    const auto held_keys = g.per_item<Bits<T>>(layout_.rows);
    const auto held = g.per_item<Moved>(layout_.rows);

    // All loads start before any is waited for.
    load(pass.keys, held_keys);
    if (has_values && !takes_turns) load(moves.values, held);
    const TileOrder order(g, layout_, tile,
                          chain ? places_in(*chain, pass, moves) : counted_places(g, pass, moves));
    each_row([&](int row, Val<i32> offset) {
      keys[offset] = held_keys[row];
      if (has_values && !takes_turns) values[offset] = held[row];
    });
    order.find([&](Val<i32> offset) { return digit(pass, keys[offset]); },
               [&] {
                 if (takes_turns) load(moves.values, held);
               },
               [&](Val<i32> offset, Val<i64> to) {
                 moves.to_keys[to] = keys[offset];
                 if (has_values && !takes_turns) moves.to_values[to] = values[offset];
               });
    if constexpr (is_alike) {
      if (!takes_turns) return;
      each_row([&](int row, Val<i32> offset) { keys[offset] = held[row]; });
      order.repeat([&](Val<i32> offset, Val<i64> to) { moves.to_values[to] = keys[offset]; });
    }
  }

  TileOrder::Places counted_places(Group g, const Pass& pass, const Moves& moves) const {
    const auto starts = g.shared<i64>("starts", layout_.digits());
    const Val<i64> span = cast<u32>(g.id()) / cast<u32>(pass.span / layout_.tile());
    g.each(layout_.digits(), [&](Val<i32> d) {
      starts[d] = moves.starts[d * (moves.starts.size() / layout_.digits()) + span] +
                  moves.before_tile[g.id() * layout_.digits() + d];
    });
    return {[](Val<i32>, Val<i32>) {}, [=](Val<i32> d, Val<i32>) -> Val<i64> { return starts[d]; }};
  }

  TileOrder::Places places_in(const Chain& chain, const Pass& pass, const Moves& moves) const {
    return {[&](Val<i32> d, Val<i32> count) { chain.announce(d, count); },
            [&](Val<i32> d, Val<i32> count) {
              const Val<i32> number =
                  pass.shift / layout_.digit_bits;  // Each earlier pass has counted all keys.
              const Val<i64> start = moves.starts[number * layout_.digits() + d] - number * pass.keys.size();
              return start + chain.count_before(d, count);
            }};
  }

  Layout layout_;
  Kernel<Pass, Counts> count_;
  Kernel<Pass, Moves> move_;
};

}  // namespace sennit::detail::radix
