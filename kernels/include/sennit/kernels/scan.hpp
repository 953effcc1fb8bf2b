#pragma once

#include "sennit/kernels/tiling.hpp"

// Running combinations of a buffer, in one pass over memory where the device allows it. `from` and `to` have
// the same size, and may be the same buffer. Floats may round differently from call to call.
namespace sennit {

namespace detail::tiles {
[[noreturn]] void scan_overflowed(int bits);
}  // namespace detail::tiles

enum class ScanKind : u8 {
  inclusive,  ///< to[i] combines from[0] up to from[i].
  exclusive,  ///< to[i] combines from[0] up to from[i - 1], and to[0] is the identity.
};

/// A scan that converts each `Input` to T first. Make it once, for a device, and call it many times.
template <class T, class Input = T>
class Scan {
public:
  /// It must be associative, and need not commute.
  using Operator = std::function<Val<T>(Val<T>, Val<T>)>;
  /// Says whether `after = op(before, value)` overflowed.
  using Overflows = std::function<Val<bool>(Val<T> before, Val<T> value, Val<T> after)>;

  /// With `overflows`, each call waits for the stream, and throws if a result is wrong for that reason.
  Scan(const Tiling& tiling, ScanKind kind, const detail::Fitting<T>& identity, const Operator& op,
       const Overflows& overflows = {})
      : tiling_(tiling),
        is_checked_(overflows != nullptr),
        apart_(sennit::kernel("scan", tiling.group_size(),
                              [&](Group g, In<Input> from, Out<T> to, Accum<u32> flag) {
                                trace({tiling, kind, identity, op, overflows}, g, from, to, flag);
                              },
                              {.labels = {"from", "to", "overflowed"}})),
        in_place_(sennit::kernel("scan_in_place", tiling.group_size(),
                                 [&](Group g, InOut<T> values, Accum<u32> flag) {
                                   trace({tiling, kind, identity, op, overflows}, g, values, values, flag);
                                 },
                                 {.labels = {"values", "overflowed"}})) {}

  Scan(const Traits& traits, ScanKind kind, const detail::Fitting<T>& identity, const Operator& op,
       const Overflows& overflows = {})
      : Scan(Tiling::for_scan(traits, sizeof(T)), kind, identity, op, overflows) {}

  void operator()(const Stream& stream, const Buffer<Input>& from, const Buffer<T>& to) const {
    detail::tiles::require_size("scan", "the output", to.size(), from.size());
    const Buffer<u32> flag = is_checked_ ? stream.temporary<u32>(1) : Buffer<u32>();
    stream.fill(flag, 0);
    if (std::is_same_v<Input, T> && detail::tiles::is_same(from.region(), to.region())) {
      stream.launch(in_place_, tiling_.tiles(to.size()), to, flag);
    } else {
      stream.launch(apart_, tiling_.tiles(to.size()), from, to, flag);
    }
    if (is_checked_ && detail::tiles::read_one(stream, flag) != 0)
      detail::tiles::scan_overflowed(8 * sizeof(T));
  }

  /// The kernel for separate buffers, for `emit`.
  const Kernel<In<Input>, Out<T>, Accum<u32>>& kernel() const { return apart_; }
  const Kernel<InOut<T>, Accum<u32>>& in_place_kernel() const { return in_place_; }
  const Tiling& tiling() const { return tiling_; }
  bool is_checked() const { return is_checked_; }

private:
  struct Recipe {
    const Tiling& tiling;
    ScanKind kind;
    const T& identity;
    const Operator& op;
    const Overflows& overflows;
  };

  template <class From, class To>
  static void trace(const Recipe& recipe, Group g, From from, To to, Accum<u32> flag) {
    using detail::tiles::Run;
    const Tiling& tiling = recipe.tiling;
    const auto held = g.per_item<T>(tiling.rows * tiling.run);
    const auto totals = g.per_item<T>(tiling.rows);
    detail::tiles::each_run(g, tiling, from.size(), [&](const Run& run) {
      const auto values = run.load(from);
      Val<T> total;
      for (int i = 0; i < run.length; ++i) {
        const Val<T> value = detail::tiles::converted<T>(values[i]);
        held[run.row * run.length + i] = value;
        total = i == 0 ? value : recipe.op(total, value);
      }
      totals[run.row] = total;
    });
    const Val<T> identity(recipe.identity);
    const Val<T> earlier = g.prefix(g.exclusive_scan(totals, identity, recipe.op), identity, recipe.op);

    const bool is_inclusive = recipe.kind == ScanKind::inclusive;
    detail::tiles::each_run(g, tiling, from.size(), [&](const Run& run) {
      Val<T> before = recipe.op(earlier, totals[run.row]);
      Val<bool> overflowed = false;
      std::vector<Val<T>> results;
      for (int i = 0; i < run.length; ++i) {
        const Val<T> value = held[run.row * run.length + i];
        const Val<T> after = recipe.op(before, value);
        if (recipe.overflows) {
          const Val<bool> is_result = run.place(is_inclusive ? i : i + 1) < from.size();
          const bool surely_is = run.is_whole && (is_inclusive || i + 1 < run.length);
          overflowed |= recipe.overflows(before, value, after) & (surely_is ? Val<bool>(true) : is_result);
        }
        results.push_back(is_inclusive ? after : before);
        before = after;
      }
      run.store(to, results);
      if (recipe.overflows) when(overflowed, [&] { flag.bit_or(0, 1); });
    });
  }

  Tiling tiling_;
  bool is_checked_;
  Kernel<In<Input>, Out<T>, Accum<u32>> apart_;
  Kernel<InOut<T>, Accum<u32>> in_place_;
};

namespace detail::tiles {

template <class T, class Input>
const auto& running_sum(const Device& device, ScanKind kind) {
  static_assert(std::is_same_v<T, Input> || Widens<Input, T>,
                "the output's type must hold every value of the input");
  return device.cached(kind == ScanKind::inclusive ? "inclusive" : "exclusive", [&] {
    typename Scan<T, Input>::Overflows overflows;
    if constexpr (Integer<T>) {
      overflows = [](Val<T> before, Val<T> value, Val<T> after) {
        return std::is_signed_v<T> ? ((before ^ after) & (value ^ after)) < 0 : after < before;
      };
    }
    return Scan<T, Input>(device.traits(), kind, T{}, Plus{}, overflows);
  });
}

}  // namespace detail::tiles

/// Running sums. `to` may have a wider type. For integers these wait for the stream, and throw if a sum does
/// not fit; a `Scan` with `Plus` wraps instead, and does not wait.
template <class Input, class T>
void inclusive_scan(const Stream& stream, const Buffer<Input>& from, const Buffer<T>& to) {
  detail::tiles::running_sum<T, Input>(stream.device(), ScanKind::inclusive)(stream, from, to);
}

template <class Input, class T>
void exclusive_scan(const Stream& stream, const Buffer<Input>& from, const Buffer<T>& to) {
  detail::tiles::running_sum<T, Input>(stream.device(), ScanKind::exclusive)(stream, from, to);
}

/// These two trace their kernels on every call; a `Scan` keeps them.
template <class Input, class T, class Operator>
void inclusive_scan(const Stream& stream, const Buffer<Input>& from, const Buffer<T>& to,
                    const detail::Fitting<T>& identity, const Operator& op) {
  Scan<T, Input>(stream.device().traits(), ScanKind::inclusive, identity, op)(stream, from, to);
}

template <class Input, class T, class Operator>
void exclusive_scan(const Stream& stream, const Buffer<Input>& from, const Buffer<T>& to,
                    const detail::Fitting<T>& identity, const Operator& op) {
  Scan<T, Input>(stream.device().traits(), ScanKind::exclusive, identity, op)(stream, from, to);
}

}  // namespace sennit
