#pragma once

#include <complex>

#include "sennit/half.hpp"

namespace sennit::detail {

/// A type as other libraries and languages name it.
struct ElementType {
  Scalar scalar = Scalar::boolean;
  /// 1 for a number, more for a vector, and 0 for a type that they have no name for.
  int lanes = 0;
  bool is_complex = false;
  int bytes;
  int alignment;
  /// Which 16-bit float a u16 holds, if any.
  enum class Encoding : u8 { none, half, bfloat16 } encoding = Encoding::none;
};

template <class T>
inline constexpr ElementType element_type{.bytes = sizeof(T), .alignment = alignof(T)};
template <Arithmetic T>
inline constexpr ElementType element_type<T>{scalar_of<T>(), 1, false, sizeof(T), alignof(T)};
template <class T, int N>
inline constexpr ElementType element_type<Vec<T, N>>{scalar_of<T>(), N, false, sizeof(Vec<T, N>),
                                                     alignof(Vec<T, N>)};
template <Float T>
inline constexpr ElementType element_type<std::complex<T>>{scalar_of<T>(), 2, true, 2 * sizeof(T),
                                                           alignof(T)};
template <ShortFloat T>
inline constexpr ElementType element_type<T>{
    Scalar::u16, 1, false,
    2,           2, std::is_same_v<T, half> ? ElementType::Encoding::half : ElementType::Encoding::bfloat16};

}  // namespace sennit::detail
