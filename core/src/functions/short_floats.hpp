#pragma once

#include "functions/number.hpp"

// Conversions between the bits of a float and those of a 16-bit float, for what has no instruction.
namespace sennit::functions {

inline constexpr u32 float_infinity = 0x7f800000;
/// The difference between the exponent biases of a float and a half, in place in a float.
inline constexpr u32 half_rebias = (127 - 15) << 23;

/// `bits >> count`, rounded to nearest with ties to even.
template <class Word>
Word shift_to_nearest(Word bits, u32 count) {
  return (bits + ((1u << (count - 1)) - 1) + (bits >> count & 1)) >> count;
}

// The last digit of 0.5f is worth as much as that of a subnormal half.

template <class Word, class R = Number<float, typename Word::Machine>>
Word to_half(Word bits) {
  const Word size = bits & 0x7fffffff;
  const Word subnormal = to_word(from_word<R>(size) + 0.5f) - 0x3f000000;
  Word result = choose(size < 0x38800000, subnormal, shift_to_nearest(size - half_rebias, 13));
  result = choose(size >= 0x47800000, Word(0x7c00), result);
  result = choose(size > float_infinity, Word(0x7e00), result);
  return result | (bits >> 16 & 0x8000);
}

template <class Word, class R = Number<float, typename Word::Machine>>
Word from_half(Word bits) {
  const Word size = bits & 0x7fff;
  const Word subnormal = to_word(from_word<R>(size | 0x3f000000) - 0.5f);
  const Word shifted = size << 13;
  const Word result = choose(size < 0x7c00, shifted + half_rebias, shifted | float_infinity);
  const Word magnitude = choose(size < 0x400, subnormal, result);
  return magnitude | (bits & 0x8000) << 16;
}

template <class Word>
Word to_bfloat16(Word bits) {
  const Word quiet_nan = bits >> 16 | 0x40;
  const Word nearest = shift_to_nearest(bits, 16);
  return choose((bits & 0x7fffffff) > float_infinity, quiet_nan, nearest);
}

template <class Word>
Word convert_short(detail::Op op, Word bits) {
  return op == detail::Op::to_half     ? to_half(bits)
         : op == detail::Op::from_half ? from_half(bits)
                                       : to_bfloat16(bits);
}

}  // namespace sennit::functions
