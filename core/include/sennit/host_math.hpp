#pragma once

#include <cmath>
#include <limits>

#include "sennit/half.hpp"

// For host numbers, those functions of the language that <cmath> lacks, with the same results.
namespace sennit {

/// Integers wrap; floats go to integers towards zero, saturating, with NaN as 0.
template <class To, class From>
requires(detail::Arithmetic<From> || detail::ShortFloat<From>) To cast(From value) {
  if constexpr (detail::ShortFloat<From>) {
    return static_cast<float>(value);
  } else {
    if constexpr (detail::Float<From> && detail::Integer<To>) {
      using Limits = std::numeric_limits<To>;
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(Limits::min())) return Limits::min();
      if (value >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(value);
  }
}

template <detail::Float T>
T rsqrt(T x) {
  return 1 / std::sqrt(x);
}

template <detail::Float T>
T saturate(T x) {
  return x > 0 ? (x < 1 ? x : 1) : 0;
}

template <detail::Integer T>
T popcount(T x) {
  return std::popcount(static_cast<std::make_unsigned_t<T>>(x));
}

template <detail::Integer T>
T leading_zeros(T x) {
  return std::countl_zero(static_cast<std::make_unsigned_t<T>>(x));
}

template <detail::Integer T>
T trailing_zeros(T x) {
  return std::countr_zero(static_cast<std::make_unsigned_t<T>>(x));
}

template <detail::Integer T>
T mul_high(T a, T b) {
  return static_cast<T>(static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b) >> 8 * sizeof(T));
}

namespace detail {

template <class T, int N, class Combine>
constexpr Vec<T, N> zip(const Vec<T, N>& a, const Vec<T, N>& b, Combine combine) {
  auto result = std::bit_cast<std::array<T, N>>(a);
  for (int i = 0; i < N; ++i)
    result[i] = static_cast<T>(combine(result[i], std::bit_cast<std::array<T, N>>(b)[i]));
  return std::bit_cast<Vec<T, N>>(result);
}

/// These let one template serve host numbers and traced values.
template <class T>
T choose(bool condition, T a, T b) {
  return condition ? a : b;
}
template <class T>
Val<T> choose(Val<bool> condition, Val<T> a, Val<T> b) {
  return select(condition, a, b);
}

template <class To, Arithmetic From>
To reinterpret_as(From value) {
  return std::bit_cast<To>(value);
}
template <class To, class From>
Val<To> reinterpret_as(Val<From> value) {
  return bit_cast<To>(value);
}

template <class X>
struct Unwrap : std::type_identity<X> {};
template <Traced X>
struct Unwrap<X> : std::type_identity<typename X::Type> {};

/// T for both T and Val<T>.
template <class X>
using TypeOf = typename Unwrap<X>::type;

/// T if X is a host number, and Val<T> if it is traced.
template <class X, class T>
using Like = std::conditional_t<Traced<X>, Val<T>, T>;

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator
#define SENNIT_BY_COMPONENT(op)                                                    \
  template <class T, int N>                                                        \
  constexpr Vec<T, N> operator op(const Vec<T, N>& a, const Vec<T, N>& b) {        \
    return detail::zip(a, b, [](T x, T y) { return x op y; });                     \
  }                                                                                \
  template <class T, int N>                                                        \
  constexpr Vec<T, N> operator op(const Vec<T, N>& a, std::type_identity_t<T> b) { \
    return detail::zip(a, a, [b](T x, T) { return x op b; });                      \
  }                                                                                \
  template <class T, int N>                                                        \
  constexpr Vec<T, N> operator op(std::type_identity_t<T> a, const Vec<T, N>& b) { \
    return detail::zip(b, b, [a](T, T y) { return a op y; });                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
SENNIT_BY_COMPONENT(+)
SENNIT_BY_COMPONENT(-)
SENNIT_BY_COMPONENT(*)
SENNIT_BY_COMPONENT(/)
#undef SENNIT_BY_COMPONENT

}  // namespace sennit
