#pragma once

#include "sennit/host_math.hpp"
#include "sennit/math.hpp"

// Functions that take host numbers and traced values alike.
namespace sennit {

enum class Rounding : u8 { nearest, toward_zero, up, down };

namespace detail {

template <class X>
X round_to_whole(const X& x, Rounding mode) {
  using std::ceil, std::floor, std::rint;
  if (mode == Rounding::toward_zero) return x;  // the cast does that
  return mode == Rounding::nearest ? rint(x) : mode == Rounding::up ? ceil(x) : floor(x);
}

/// Rounds to nearest, then steps to the neighbouring float if that went the wrong way.
template <class To, class X>
Like<X, To> round_to_float(const X& x, Rounding mode) {
  using From = TypeOf<X>;
  using Word = std::conditional_t<sizeof(To) == 8, u64, std::conditional_t<sizeof(To) == 4, u32, u16>>;
  using Bits = Like<X, Word>;
  Like<X, To> result = cast<To>(x);
  if (mode == Rounding::nearest) return result;

  const X back = cast<From>(result);
  Like<X, bool> above = back > x;
  if constexpr (Integer<From>) {  // `back` saturates
    above = above | (result >= std::ldexp(To{1}, std::numeric_limits<From>::digits));
  }
  const Like<X, bool> below = back < x;
  const Like<X, bool> negative = x < From{0};
  const auto step = [&](const Bits& bits) -> Bits {
    const Bits inward = bits - 1;
    const Bits outward = bits + 1;
    if (mode == Rounding::up) return choose(below, choose(negative, inward, outward), bits);
    if (mode == Rounding::down) return choose(above, choose(negative, outward, inward), bits);
    return choose(choose(negative, below, above), inward, bits);
  };
  if constexpr (ShortFloat<To>) {
    result.bits = step(result.bits);
    return result;
  } else {
    return reinterpret_as<To>(step(reinterpret_as<Word>(result)));
  }
}

}  // namespace detail

/// `cast` of a scalar with a rounding mode: from a float to an integer or a shorter float, or from an integer
/// to a float. Correctly rounded.
template <class To, class X>
detail::Like<X, To> cast(const X& value, Rounding mode) {
  const detail::Like<X, detail::TypeOf<X>>& x = value;
  if constexpr (detail::Integer<To>) {
    static_assert(detail::Float<detail::TypeOf<X>>, "nothing is rounded between integers");
    return cast<To>(detail::round_to_whole(x, mode));
  } else {
    static_assert(!detail::ShortFloat<To> || std::is_same_v<detail::TypeOf<X>, float>,
                  "convert to float first");
    return detail::round_to_float<To>(x, mode);
  }
}

/// The upper word of `high:low << count`, for unsigned words. The count is taken modulo their width.
template <class Low, class High, class Count>
auto funnel_shift_left(const Low& low, const High& high, const Count& count) {
  using Word = detail::TypeOf<Low>;
  static_assert(std::is_unsigned_v<Word> && std::is_same_v<Word, detail::TypeOf<High>>);
  constexpr int last = 8 * sizeof(Word) - 1;
  // Two steps, so that no shift is by the whole width.
  return cast<Word>(high << (count & last) | low >> 1 >> (last - (count & last)));
}

/// The lower word of `high:low >> count`.
template <class Low, class High, class Count>
auto funnel_shift_right(const Low& low, const High& high, const Count& count) {
  using Word = detail::TypeOf<Low>;
  static_assert(std::is_unsigned_v<Word> && std::is_same_v<Word, detail::TypeOf<High>>);
  constexpr int last = 8 * sizeof(Word) - 1;
  return cast<Word>(low >> (count & last) | high << 1 << (last - (count & last)));
}

}  // namespace sennit
