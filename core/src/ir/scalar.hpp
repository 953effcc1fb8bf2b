#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <string_view>

#include "sennit/detail/layout.hpp"

namespace sennit::ir {

using detail::Scalar;

/// A scalar's value: an integer extended to 64 bits by its signedness, a float's bits, or 0 or 1.
using Bits = u64;

constexpr bool is_float(Scalar type) { return type == Scalar::f32 || type == Scalar::f64; }
constexpr bool is_integer(Scalar type) { return type != Scalar::boolean && !is_float(type); }
constexpr bool is_signed(Scalar type) { return is_integer(type) && static_cast<int>(type) % 2 == 1; }

constexpr int bytes_of(Scalar type) {
  constexpr std::array sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return sizes[static_cast<int>(type)];
}
constexpr int bits_of(Scalar type) { return 8 * bytes_of(type); }

/// Also the type's name in generated source.
constexpr std::string_view name_of(Scalar type) {
  constexpr std::array names{"bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};
  return names[static_cast<int>(type)];
}

constexpr Scalar signed_of_size(int bytes) {
  return static_cast<Scalar>(1 + 2 * std::countr_zero(static_cast<unsigned>(bytes)));
}
constexpr Scalar unsigned_of_size(int bytes) {
  return static_cast<Scalar>(static_cast<int>(signed_of_size(bytes)) + 1);
}
constexpr Scalar unsigned_like(Scalar type) { return unsigned_of_size(bytes_of(type)); }

/// Keeps the low bits that `type` has, and extends them again.
constexpr Bits wrap(Scalar type, u64 bits) {
  if (type == Scalar::boolean) return bits & 1;
  const int spare = 64 - bits_of(type);
  return is_signed(type) ? static_cast<u64>(static_cast<i64>(bits << spare) >> spare)
                         : bits << spare >> spare;
}

constexpr Bits float_bits(Scalar type, double value) {
  return type == Scalar::f32 ? std::bit_cast<u32>(static_cast<float>(value)) : std::bit_cast<u64>(value);
}
constexpr double float_value(Scalar type, Bits bits) {
  return type == Scalar::f32 ? std::bit_cast<float>(static_cast<u32>(bits)) : std::bit_cast<double>(bits);
}

/// Holds every integer of every type, and their sums.
using Wide = __int128_t;

constexpr Wide integer_value(Scalar type, Bits bits) {
  return is_signed(type) ? Wide{static_cast<i64>(bits)} : Wide{bits};
}
constexpr Wide lowest(Scalar type) { return is_signed(type) ? -(Wide{1} << (bits_of(type) - 1)) : 0; }
constexpr Wide highest(Scalar type) {
  return type == Scalar::boolean ? 1 : (Wide{1} << (bits_of(type) - is_signed(type))) - 1;
}

/// Whether a host number keeps its meaning in `type`. A float may be rounded, but not to zero or infinity.
inline bool holds(Scalar type, long double value) {
  if (!is_float(type)) {
    return value == std::trunc(value) && value >= static_cast<long double>(lowest(type)) &&
           value <= static_cast<long double>(highest(type));
  }
  const double rounded = type == Scalar::f32 ? static_cast<float>(value) : static_cast<double>(value);
  return std::isinf(rounded) == std::isinf(value) && (rounded == 0) == (value == 0);
}

}  // namespace sennit::ir
