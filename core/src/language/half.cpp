// Each conversion is written once, for host numbers and traced values alike.

#include "sennit/host_math.hpp"
#include "sennit/math.hpp"

namespace sennit {
namespace {

using detail::choose;
using detail::Like;
using detail::reinterpret_as;

constexpr u32 float_infinity = 0x7f800000;
/// The difference between the two exponent biases, in place in a float.
constexpr u32 rebias = (127 - 15) << 23;

/// `bits >> count`, rounded to nearest with ties to even.
template <class Word>
Word shift_to_nearest(const Word& bits, int count) {
  return (bits + ((1u << (count - 1)) - 1) + (bits >> count & 1u)) >> count;
}

template <class Float>
Like<Float, u16> to_half(const Float& value) {
  using Word = Like<Float, u32>;
  const Word bits = reinterpret_as<u32>(value);
  const Word size = bits & 0x7fffffffu;
  // Adding 0.5 leaves a subnormal half's digits, rounded, at the bottom of the float.
  const Word subnormal = reinterpret_as<u32>(reinterpret_as<float>(size) + 0.5f) - 0x3f000000u;
  Word result = choose(size < 0x38800000u, subnormal, shift_to_nearest<Word>(size - rebias, 13));
  result = choose(size >= 0x47800000u, Word(0x7c00u), result);
  result = choose(size > float_infinity, Word(0x7e00u), result);
  return cast<u16>(result | (bits >> 16 & 0x8000u));
}

template <class Bits>
Like<Bits, float> from_half(const Bits& half_bits) {
  using Word = Like<Bits, u32>;
  const Word bits = half_bits;
  const Word size = bits & 0x7fffu;
  Word result = choose(size < 0x7c00u, (size << 13) + rebias, size << 13 | float_infinity);
  result = choose(size < 0x400u, reinterpret_as<u32>(cast<float>(cast<i32>(size)) * 0x1p-24f), result);
  return reinterpret_as<float>(result | (bits & 0x8000u) << 16);
}

template <class Float>
Like<Float, u16> to_bfloat16(const Float& value) {
  const Like<Float, u32> bits = reinterpret_as<u32>(value);
  const auto quiet_nan = bits >> 16 | 0x40u;
  return cast<u16>(choose((bits & 0x7fffffffu) > float_infinity, quiet_nan, shift_to_nearest(bits, 16)));
}

template <class Bits>
Like<Bits, float> from_bfloat16(const Bits& bits) {
  return reinterpret_as<float>(cast<u32>(bits) << 16);
}

}  // namespace

half::half(float value) : bits(to_half(value)) {}
half::operator float() const { return from_half(bits); }
bfloat16::bfloat16(float value) : bits(to_bfloat16(value)) {}
bfloat16::operator float() const { return from_bfloat16(bits); }

Val<u16> detail::shorten(std::type_identity<half>, Val<float> value) { return to_half(value); }
Val<u16> detail::shorten(std::type_identity<bfloat16>, Val<float> value) { return to_bfloat16(value); }
Val<float> detail::widen(Val<half> value) { return from_half(value.bits); }
Val<float> detail::widen(Val<bfloat16> value) { return from_bfloat16(value.bits); }

}  // namespace sennit
