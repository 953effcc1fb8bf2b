#pragma once

#include <limits>
#include <optional>

#include "sennit/kernels/tiling.hpp"

// The values that pass a test, or their row numbers, in their order.
namespace sennit {
namespace detail::tiles {

/// Traces a selection among `size` rows: `test` gives a run's flags, and `write(place, row)` is called for
/// each chosen row whose place in the output is below `capacity`.
void trace_selection(Group g, const Tiling& tiling, Val<i64> size, Val<i64> capacity, Out<i64> count,
                     const std::function<std::vector<Val<bool>>(const Run&)>& test,
                     const std::function<void(Val<i64> place, Val<i64> row)>& write);

/// Checks a selection's `count`, and sets it if there are no rows to launch on.
void prepare_count(const Stream& stream, i64 rows, const Buffer<i64>& count);
void require_numbered(i64 rows, u64 highest_number);

}  // namespace detail::tiles

/// Chooses rows by a test on their keys. Make it once, for a device, and call it many times. It gives values
/// of type T, or row numbers of type T from `rows`.
///
/// Each call finds how many rows pass, and writes as many of them as `chosen` can hold; the rest of `chosen`
/// is left alone. A call that returns the count waits for the stream; one that is given a buffer for it does
/// not.
template <class Key, class T = Key>
class Selection {
public:
  using Predicate = std::function<Val<bool>(Val<Key>)>;

  /// Chosen values are read a second time. With `staged`, values that are their own keys take that tiling
  /// instead, and wait in shared memory.
  Selection(const Tiling& tiling, const Predicate& passes, const std::optional<Tiling>& staged = {})
      : tiling_(tiling), values_(make_values(tiling, passes)) {
    if constexpr (detail::Integer<T>) rows_ = make_rows(tiling, passes);
    if constexpr (std::is_same_v<Key, T>) {
      if (staged) staged_ = Staged{*staged, make_staged(*staged, passes)};
    }
  }

  Selection(const Traits& traits, const Predicate& passes)
      : Selection(Tiling::for_select(traits, sizeof(Key)), passes,
                  Tiling::for_staged_select(traits, sizeof(Key))) {}

  /// The values beside the keys that pass. `keys` and `from` may be the same buffer.
  void values(const Stream& stream, const Buffer<Key>& keys, const Buffer<T>& from, const Buffer<T>& chosen,
              const Buffer<i64>& count) const {
    detail::tiles::require_size("select", "the buffer of values", from.size(), keys.size());
    detail::tiles::prepare_count(stream, keys.size(), count);
    if (staged_ && detail::tiles::is_same(keys.region(), from.region())) {
      return stream.launch(staged_->kernel, staged_->tiling.tiles(keys.size()), keys, chosen, count);
    }
    stream.launch(values_, tiling_.tiles(keys.size()), keys, from, chosen, count);
  }

  i64 values(const Stream& stream, const Buffer<Key>& keys, const Buffer<T>& from,
             const Buffer<T>& chosen) const {
    const Buffer<i64> count = stream.temporary<i64>(1);
    values(stream, keys, from, chosen, count);
    return detail::tiles::read_one(stream, count);
  }

  /// Counts first, and returns a new buffer of just that size.
  Buffer<T> values(const Stream& stream, const Buffer<Key>& keys, const Buffer<T>& from) const {
    Buffer<T> chosen(stream.device(), values(stream, keys, from, {}), "chosen values");
    values(stream, keys, from, chosen);
    return chosen;
  }

  /// The numbers, from 0, of the keys that pass. Throws if T cannot number all rows.
  void rows(const Stream& stream, const Buffer<Key>& keys, const Buffer<T>& chosen,
            const Buffer<i64>& count) const {
    static_assert(detail::Integer<T>, "row numbers are integers: use a Selection<Key, i64>");
    detail::tiles::require_numbered(keys.size(), std::numeric_limits<T>::max());
    detail::tiles::prepare_count(stream, keys.size(), count);
    stream.launch(*rows_, tiling_.tiles(keys.size()), keys, chosen, count);
  }

  i64 rows(const Stream& stream, const Buffer<Key>& keys, const Buffer<T>& chosen) const {
    const Buffer<i64> count = stream.temporary<i64>(1);
    rows(stream, keys, chosen, count);
    return detail::tiles::read_one(stream, count);
  }

  Buffer<T> rows(const Stream& stream, const Buffer<Key>& keys) const {
    Buffer<T> chosen(stream.device(), rows(stream, keys, {}), "chosen rows");
    rows(stream, keys, chosen);
    return chosen;
  }

  /// The kernel of `values`, for `emit`.
  const AnyKernel& kernel() const { return values_; }

private:
  using Run = detail::tiles::Run;
  using OfKeys = Kernel<In<Key>, Out<T>, Out<i64>>;

  struct Staged {
    Tiling tiling;
    OfKeys kernel;
  };

  static void trace(Group g, const Tiling& tiling, const Predicate& passes, In<Key> keys, Out<T> chosen,
                    Out<i64> count, const std::function<Val<T>(Val<i64> row)>& value_of,
                    const Shared<Key>* stage = nullptr) {
    const auto test = [&](const Run& run) {
      const std::vector<Val<Key>> loaded = run.load(keys);
      if (stage != nullptr)
        stage->store_chunk(cast<i32>(run.index - g.id() * (tiling.items * tiling.rows)), loaded);
      std::vector<Val<bool>> flags;
      flags.reserve(loaded.size());
      for (const Val<Key>& key : loaded) flags.push_back(passes(key));
      return flags;
    };
    detail::tiles::trace_selection(g, tiling, keys.size(), chosen.size(), count, test,
                                   [&](Val<i64> place, Val<i64> row) { chosen[place] = value_of(row); });
  }

  static auto make_values(const Tiling& tiling, const Predicate& passes) {
    const auto body = [&](Group g, In<Key> keys, In<T> from, Out<T> chosen, Out<i64> count) {
      trace(g, tiling, passes, keys, chosen, count, [&](Val<i64> row) { return from[row]; });
    };
    return sennit::kernel("select", tiling.group_size(), body,
                          {.labels = {"keys", "values", "chosen", "count"}});
  }

  static OfKeys make_rows(const Tiling& tiling, const Predicate& passes) {
    const auto body = [&](Group g, In<Key> keys, Out<T> chosen, Out<i64> count) {
      trace(g, tiling, passes, keys, chosen, count, [](Val<i64> row) { return cast<T>(row); });
    };
    return sennit::kernel("select_rows", tiling.group_size(), body, {.labels = {"keys", "chosen", "count"}});
  }

  static OfKeys make_staged(const Tiling& tiling, const Predicate& passes) {
    const auto body = [&](Group g, In<Key> keys, Out<T> chosen, Out<i64> count) {
      const auto stage = g.shared<Key>("stage", tiling.tile());
      const auto staged_value = [&](Val<i64> row) -> Val<T> {
        return stage[cast<i32>(row - g.id() * tiling.tile())];
      };
      trace(g, tiling, passes, keys, chosen, count, staged_value, &stage);
    };
    return sennit::kernel("select_staged", tiling.group_size(), body,
                          {.labels = {"values", "chosen", "count"}});
  }

  Tiling tiling_;
  Kernel<In<Key>, In<T>, Out<T>, Out<i64>> values_;
  std::optional<OfKeys> rows_;
  std::optional<Staged> staged_;
};

/// These two trace their kernels on every call; a `Selection` keeps them.
template <class T, class Predicate>
Buffer<T> select_values(const Stream& stream, const Buffer<T>& values, const Predicate& passes) {
  return Selection<T>(stream.device().traits(), passes).values(stream, values, values);
}

template <class T, class Predicate>
Buffer<i64> select_rows(const Stream& stream, const Buffer<T>& values, const Predicate& passes) {
  return Selection<T, i64>(stream.device().traits(), passes).rows(stream, values);
}

/// The selection of the rows whose flag is not zero. The device keeps it.
template <class Flag, class T>
const Selection<Flag, T>& flag_selection(const Device& device) {
  return device.cached("flags", [&] {
    return Selection<Flag, T>(device.traits(), [](Val<Flag> flag) { return flag != Flag{}; });
  });
}

template <class T, class Flag>
Buffer<T> flagged_values(const Stream& stream, const Buffer<T>& values, const Buffer<Flag>& flags) {
  return flag_selection<Flag, T>(stream.device()).values(stream, flags, values);
}

template <class Flag>
Buffer<i64> flagged_rows(const Stream& stream, const Buffer<Flag>& flags) {
  return flag_selection<Flag, i64>(stream.device()).rows(stream, flags);
}

}  // namespace sennit
