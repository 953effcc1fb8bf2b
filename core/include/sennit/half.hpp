#pragma once

#include <compare>

#include "sennit/math.hpp"

// 16-bit floats. An operation on them is that on floats, rounded to their type. For + - * / and sqrt this is
// the correctly rounded result, as a float has more than twice their digits.
namespace sennit {

/// IEEE 754's binary16.
struct half {
  half() = default;
  /// Rounds to nearest, ties to even.
  explicit half(float value);
  explicit operator float() const;

  u16 bits;
};

/// The upper half of a float: its range, with 8 bits of precision.
struct bfloat16 {
  bfloat16() = default;
  /// Rounds to nearest, ties to even.
  explicit bfloat16(float value);
  explicit operator float() const;

  u16 bits;
};

namespace detail {

template <class T>
concept ShortFloat = std::is_same_v<T, half> || std::is_same_v<T, bfloat16>;

template <ShortFloat T>
struct Layout<T> {
  static constexpr std::array fields{Field{Scalar::u16, 0, true}};
};

Val<u16> shorten(std::type_identity<half>, Val<float> value);
Val<u16> shorten(std::type_identity<bfloat16>, Val<float> value);
Val<float> widen(std::type_identity<half>, Val<u16> bits);
Val<float> widen(std::type_identity<bfloat16>, Val<u16> bits);
/// Throws if a host number has been rounded to zero or to infinity.
void check_short_constant(double given, float rounded);

}  // namespace detail

template <detail::ShortFloat T>
class Val<T> {
public:
  using Type = T;

  Val() = default;
  Val(T host) : bits(host.bits) {}
  template <detail::Literal<float> Host>
  Val(Host host) : Val(T(static_cast<float>(host))) {
    detail::check_short_constant(static_cast<double>(host), static_cast<float>(T(static_cast<float>(host))));
  }
  Val(const Val&) = default;
  Val& operator=(const Val&) & = default;

  /// Exact.
  template <detail::Float Wide>
  operator Val<Wide>() const {
    return detail::widen(std::type_identity<T>{}, bits);
  }

  std::array<detail::Node*, 1> parts() { return bits.parts(); }

  Val<u16> bits;
};

/// Rounds to nearest, ties to even.
template <detail::ShortFloat To>
Val<To> cast(Val<float> value) {
  Val<To> result;
  result.bits = detail::shorten(std::type_identity<To>{}, value);
  return result;
}

template <class To, detail::ShortFloat From>
Val<To> cast(Val<From> value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else {
    return cast<To>(detail::widen(std::type_identity<From>{}, value.bits));
  }
}

namespace detail {

template <class X>
concept TracedShort = Traced<X> && ShortFloat<typename X::Type>;

/// Whether A is a traced 16-bit float, and B is of its type or a host number.
template <class A, class B>
concept ShortBeside = TracedShort<A> && std::is_convertible_v<const B&, Val<typename A::Type>>;

template <class A, class B>
concept ShortOperands = AnyTraced<A, B> &&(ShortBeside<A, B> || ShortBeside<B, A>);

template <class T>
Val<T> rounded_to(Val<float> value) {
  return cast<T>(value);
}
template <class T>
Val<bool> rounded_to(Val<bool> value) {
  return value;
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators
#define SENNIT_SHORT_BINARY(name)                                      \
  template <class A, class B>                                          \
  requires detail::ShortOperands<A, B>                                 \
  auto name(const A& left, const B& right) {                           \
    using T = detail::Common<A, B>;                                    \
    const Val<float> a = cast<float>(Val<T>(left));                    \
    return detail::rounded_to<T>(name(a, cast<float>(Val<T>(right)))); \
  }
#define SENNIT_SHORT_UNARY(name)          \
  template <detail::ShortFloat T>         \
  Val<T> name(Val<T> x) {                 \
    return cast<T>(name(cast<float>(x))); \
  }
#define SENNIT_SHORT_ARITHMETIC(op)                           \
  SENNIT_SHORT_BINARY(operator op)                            \
  template <detail::ShortFloat T>                             \
  T operator op(T a, T b) {                                   \
    return T(static_cast<float>(a) op static_cast<float>(b)); \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format off
SENNIT_SHORT_ARITHMETIC(+) SENNIT_SHORT_ARITHMETIC(-) SENNIT_SHORT_ARITHMETIC(*) SENNIT_SHORT_ARITHMETIC(/)
SENNIT_SHORT_BINARY(operator==) SENNIT_SHORT_BINARY(operator!=) SENNIT_SHORT_BINARY(operator<)
SENNIT_SHORT_BINARY(operator<=) SENNIT_SHORT_BINARY(operator>) SENNIT_SHORT_BINARY(operator>=)
SENNIT_SHORT_BINARY(min) SENNIT_SHORT_BINARY(max) SENNIT_SHORT_BINARY(copysign)
SENNIT_BINARY_LIBRARY_FUNCTIONS(SENNIT_SHORT_BINARY)
SENNIT_SHORT_UNARY(operator-) SENNIT_SHORT_UNARY(abs) SENNIT_SHORT_UNARY(sqrt) SENNIT_SHORT_UNARY(rsqrt)
SENNIT_SHORT_UNARY(floor) SENNIT_SHORT_UNARY(ceil) SENNIT_SHORT_UNARY(trunc) SENNIT_SHORT_UNARY(rint)
SENNIT_SHORT_UNARY(round) SENNIT_UNARY_LIBRARY_FUNCTIONS(SENNIT_SHORT_UNARY)
#undef SENNIT_SHORT_BINARY
#undef SENNIT_SHORT_UNARY
#undef SENNIT_SHORT_ARITHMETIC

template <detail::ShortFloat T>
T operator-(T a) { return T(-static_cast<float>(a)); }
template <detail::ShortFloat T>
bool operator==(T a, T b) { return static_cast<float>(a) == static_cast<float>(b); }
template <detail::ShortFloat T>
std::partial_ordering operator<=>(T a, T b) { return static_cast<float>(a) <=> static_cast<float>(b); }
// clang-format on

}  // namespace sennit
