#pragma once

#include "sennit/kernels/radix.hpp"
#include "sennit/kernels/select.hpp"
#include "sennit/kernels/tunings.hpp"

// Stable radix sorts, and the top k. A key is any integer or float. -0.0 equals 0, and NaNs equal each other
// and lie above every number. Keys keep their bits.
namespace sennit {

enum class SortOrder : u8 { ascending, descending };

template <class T>
struct TopK {
  Buffer<T> keys;
  /// Where each was, from 0.
  Buffer<i64> rows;
};

namespace detail::radix {

/// The type whose kernels serve keys of type T.
template <class T>
using Served = std::conditional_t<infinity_of<T> == 0, Bits<T>, T>;

template <class T, class Value>
const Sorter<T, Value>& sorter(const Device& device) {
  return tunings::cached(device, "", [&] { return Sorter<T, Value>(device.traits()); });
}

template <class Value, class T, class Moved>
void sort_with(const Stream& stream, const Buffer<T>& keys, const Buffer<Moved>& values, SortOrder order) {
  static_assert(std::is_integral_v<T> || infinity_of<T> != 0, "a sort's keys are integers or floats");
  if (keys.empty()) return;
  sorter<Served<T>, Value>(stream.device())(stream, keys.template as<Bits<T>>(), values,
                                            flip_for<T>(order == SortOrder::descending));
}

/// So many keys have a rank up to `highest`.
struct Cut {
  u64 highest;
  i64 keys;
};

/// A cut that keeps the first k of `count` keys, and few more unless they are equal. It is narrowed from the
/// highest digit down: `count_digits` counts the keys by `(rank - lowest) >> shift`.
Cut find_cut(i64 count, i64 k, int key_bits, int digit_bits,
             const std::function<std::vector<i64>(u64 lowest, int shift)>& count_digits);

/// Finds the keys that may be among the first k, in the order of their rows.
template <class T>
class Candidates {
public:
  explicit Candidates(const Traits& traits)
      : layout_(Layout::tuned(traits, sizeof(T), 0)),
        tiling_(Tiling::for_select(traits, sizeof(T))),
        count_(make_count(layout_)),
        keep_(make_keep(tiling_)) {}

  TopK<Bits<T>> operator()(const Stream& stream, const Buffer<Bits<T>>& keys, i64 k, Rank<T> flip) const {
    const auto count_digits = [&](u64 lowest, int shift) {
      std::vector<i64> found(layout_.digits());
      const Buffer<i64> counts = stream.temporary<i64>(layout_.digits());
      stream.fill(counts, 0);
      stream.launch(count_, layout_.spans(keys.size()), keys, flip, static_cast<Rank<T>>(lowest), shift,
                    layout_.span(keys.size()), counts);
      stream.copy(counts, std::span(found));
      stream.synchronize();
      return found;
    };
    const Cut cut = find_cut(keys.size(), k, 8 * sizeof(T), layout_.digit_bits, count_digits);
    if (cut.keys == 0) return {};
    TopK<Bits<T>> kept{stream.temporary<Bits<T>>(cut.keys), stream.temporary<i64>(cut.keys)};
    stream.launch(keep_, tiling_.tiles(keys.size()), keys, flip, static_cast<Rank<T>>(cut.highest), kept.keys,
                  kept.rows, stream.temporary<i64>(1));
    return kept;
  }

private:
  using Keys = In<Bits<T>>;
  using Word = Val<Rank<T>>;
  using Count = Kernel<Keys, Word, Word, Val<i32>, Val<i64>, Accum<i64>>;
  using Keep = Kernel<Keys, Word, Word, Out<Bits<T>>, Out<i64>, Out<i64>>;

  static Count make_count(const Layout& layout) {
    const auto body = [&](Group g, Keys keys, Word flip, Word lowest, Val<i32> shift, Val<i64> span,
                          Accum<i64> counts) {
      const Shared<u32> own =
          count_span(g, layout, layout.digits(), span, keys.size(), [&](Val<i64> place, Shared<u32> tally) {
            const Word rank = rank_of<T>(keys[place], flip);
            const Word digit = (rank - lowest) >> shift;
            when((rank >= lowest) & (digit < layout.digits()),
                 [&] { tally.atomic(cast<i32>(digit)).add(1); });
          });
      g.each(layout.digits(), [&](Val<i32> digit) { counts.add(digit, cast<i64>(own[digit])); });
    };
    return sennit::kernel("top_k_count", layout.group_size(), body,
                          {.labels = {"keys", "flip", "lowest", "shift", "span", "counts"}});
  }

  static Keep make_keep(const Tiling& tiling) {
    const auto body = [&](Group g, Keys keys, Word flip, Word highest, Out<Bits<T>> kept, Out<i64> rows,
                          Out<i64> count) {
      const auto test = [&](const tiles::Run& run) {
        std::vector<Val<bool>> flags;
        flags.reserve(run.length);
        for (const auto& key : run.load(keys)) flags.push_back(rank_of<T>(key, flip) <= highest);
        return flags;
      };
      tiles::trace_selection(g, tiling, keys.size(), kept.size(), count, test,
                             [&](Val<i64> place, Val<i64> row) {
                               kept[place] = keys[row];
                               rows[place] = row;
                             });
    };
    return sennit::kernel("top_k_keep", tiling.group_size(), body,
                          {.labels = {"keys", "flip", "highest", "kept", "rows", "count"}});
  }

  Layout layout_;
  Tiling tiling_;
  Count count_;
  Keep keep_;
};

}  // namespace detail::radix

/// Sorts in place, without waiting. It borrows as much memory again from the stream.
template <class T>
void sort(const Stream& stream, const Buffer<T>& keys, SortOrder order = SortOrder::ascending) {
  detail::radix::sort_with<detail::radix::NoValue>(stream, keys, Buffer<u8>(), order);
}

/// The same, and each value moves with its key. Equal keys keep their order.
template <class T, class Value>
void sort_by_key(const Stream& stream, const Buffer<T>& keys, const Buffer<Value>& values,
                 SortOrder order = SortOrder::ascending) {
  static_assert(sizeof(Value) <= 64, "these values are too large to move in each pass: sort row numbers");
  detail::tiles::require_size("sort_by_key", "the buffer of values", values.size(), keys.size());
  if constexpr (std::is_arithmetic_v<Value> && sizeof(Value) <= 8) {
    using Bits = detail::radix::Bits<Value>;
    detail::radix::sort_with<Bits>(stream, keys, values.template as<Bits>(), order);
  } else {
    detail::radix::sort_with<Value>(stream, keys, values, order);
  }
}

/// The first k that a stable sort would give, or all if there are fewer: by default the greatest. It waits
/// for the stream, and leaves `keys` as they are.
template <class T>
TopK<T> top_k(const Stream& stream, const Buffer<T>& keys, i64 k, SortOrder order = SortOrder::descending) {
  using namespace detail::radix;
  const Device device = stream.device();
  const auto& candidates =
      tunings::cached(device, "", [&] { return Candidates<Served<T>>(device.traits()); });
  const auto kept =
      candidates(stream, keys.template as<Bits<T>>(), k, flip_for<T>(order == SortOrder::descending));
  if (kept.rows.empty()) return {};
  const Buffer<T> sorted = kept.keys.template as<T>();
  sort_by_key(stream, sorted, kept.rows, order);
  k = std::min(k, keys.size());
  TopK<T> top{Buffer<T>(device, k, "top keys"), Buffer<i64>(device, k, "top rows")};
  stream.copy(sorted.slice(0, k), top.keys);
  stream.copy(kept.rows.slice(0, k), top.rows);
  stream.synchronize();
  return top;
}

}  // namespace sennit
