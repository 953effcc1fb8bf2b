#pragma once

#include <utility>

#include "sennit/val.hpp"

// Arithmetic on traced values. Unlike C++, 8- and 16-bit integers are not promoted, and nothing is undefined:
// docs/language.md has the rules. Vectors work by component.
namespace sennit {
namespace detail {

template <class... X>
concept AnyTraced = (Traced<X> || ...);

template <class Candidate, class... All>
concept Absorbs = Traced<Candidate> &&(std::is_convertible_v<const All&, Val<typename Candidate::Type>>&&...);

template <class A, class B, class C = A>
consteval auto common() {
  if constexpr (Absorbs<A, A, B, C>) {
    return std::type_identity<typename A::Type>{};
  } else if constexpr (Absorbs<B, A, B, C>) {
    return std::type_identity<typename B::Type>{};
  } else {
    static_assert(Absorbs<C, A, B, C>,
                  "neither operand's type holds every value of the other: use cast<T>()");
    return std::type_identity<typename C::Type>{};
  }
}

/// The type in which operands are combined: that of the one to which the others convert.
template <class... X>
using Common = typename decltype(common<X...>())::type;

template <class T, class... Rest>
Val<T> by_component(Op op, Val<T> first, Rest... rest) {
  static_assert(Numeric<T>,
                "there is no arithmetic on this type: use a struct's members, and cast a half to float");
  Val<T> result;
  const auto parts = result.parts();
  for (std::size_t i = 0; i < parts.size(); ++i)
    *parts[i] = apply(op, {*first.parts()[i], *rest.parts()[i]...});
  return result;
}

/// What complex.hpp does otherwise.
template <class T>
struct Algebra {
  static constexpr bool is_by_component = true;
  static Val<T> pow(Val<T> a, Val<T> b) { return by_component(Op::pow, a, b); }
  static Val<T> mul(Val<T> a, Val<T> b) { return by_component(Op::mul, a, b); }
  static Val<T> div(Val<T> a, Val<T> b) { return by_component(Op::div, a, b); }
};

template <class T>
Val<bool> compare(Op op, Val<T> a, Val<T> b) {
  static_assert(Arithmetic<T>, "only scalars are compared: compare the components");
  return Val<bool>(apply(op, {a.node(), b.node()}));
}

template <class T, class Count>
Val<T> shift(Op op, Val<T> value, const Count& count) {
  if constexpr (Traced<Count>) {
    return by_component(op, value,
                        Val<T>(Val<Component<T>>(shift_count(scalar_of<Component<T>>(), count.node()))));
  } else {
    return shift(op, value, Val<Count>(count));
  }
}

/// What is shifted by a `Count`. A host number takes the count's type if that is the wider.
template <class Count, class X>
auto shifted(const X& x) {
  if constexpr (Traced<X>) {
    return Val<typename X::Type>(x);
  } else {
    using Beside = typename Count::Type;
    return Val<std::conditional_t<Integer<Beside> && (sizeof(Beside) > sizeof(X)), Beside, X>>(x);
  }
}

/// The value that a variable or an element has now.
template <class T>
Val<T> present(Val<T>& target) {
  Val<T> value;
  read_again(target.parts(), value.parts());
  return value;
}
template <class T>
Val<T> present(const Val<T>& value) {
  return value;
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators
#define SENNIT_BINARY(name, expression)      \
  template <class A, class B>                \
  requires detail::AnyTraced<A, B>           \
  auto name(const A& left, const B& right) { \
    using T = detail::Common<A, B>;          \
    const Val<T> a = left;                   \
    const Val<T> b = right;                  \
    return expression;                       \
  }
SENNIT_BINARY(operator+, detail::by_component(detail::Op::add, a, b))
SENNIT_BINARY(operator-, detail::by_component(detail::Op::sub, a, b))
SENNIT_BINARY(operator*, detail::Algebra<T>::mul(a, b))
SENNIT_BINARY(operator/, detail::Algebra<T>::div(a, b))
SENNIT_BINARY(operator%, detail::by_component(detail::Op::rem, a, b))
SENNIT_BINARY(operator&, detail::by_component(detail::Op::bit_and, a, b))
SENNIT_BINARY(operator|, detail::by_component(detail::Op::bit_or, a, b))
SENNIT_BINARY(operator^, detail::by_component(detail::Op::bit_xor, a, b))
SENNIT_BINARY(operator==, detail::compare(detail::Op::eq, a, b))
SENNIT_BINARY(operator!=, detail::compare(detail::Op::ne, a, b))
SENNIT_BINARY(operator<, detail::compare(detail::Op::lt, a, b))
SENNIT_BINARY(operator<=, detail::compare(detail::Op::le, a, b))
SENNIT_BINARY(operator>, detail::compare(detail::Op::lt, b, a))
SENNIT_BINARY(operator>=, detail::compare(detail::Op::le, b, a))
#undef SENNIT_BINARY

template <class A, class B>
requires detail::AnyTraced<A, B>
auto operator<<(const A& value, const B& count) requires(detail::Traced<A> || detail::Integer<A>) {
  return detail::shift(detail::Op::shl, detail::shifted<B>(value), count);
}

template <class A, class B>
requires detail::AnyTraced<A, B>
auto operator>>(const A& value, const B& count) requires(detail::Traced<A> || detail::Integer<A>) {
  return detail::shift(detail::Op::shr, detail::shifted<B>(value), count);
}

#define SENNIT_COMPOUND_OPERATORS(X) \
  X(+, +=) X(-, -=) X(*, *=) X(/, /=) X(%, %=) X(&, &=) X(|, |=) X(^, ^=) X(<<, <<=) X(>>, >>=)
#define SENNIT_COMPOUND(plain, compound)                                                                \
  template <class T, class B>                                                                           \
  Val<T>& operator compound(Val<T>& target, const B& by) {                                              \
    return target = detail::assignable<T>(detail::present(target) plain by);                            \
  }                                                                                                     \
  template <class T, class B>                                                                           \
  void operator compound(const Val<T>&, const B&) {                                                     \
    static_assert(detail::never<T>,                                                                     \
                  "this cannot be updated. To update a buffer, declare it InOut; to change a Var in a " \
                  "lambda, capture it by [&]");                                                         \
  }
SENNIT_COMPOUND_OPERATORS(SENNIT_COMPOUND)
#undef SENNIT_COMPOUND

#define SENNIT_STEP(twice, compound)                                                \
  template <class X>                                                                \
  requires detail::Traced<std::remove_cvref_t<X>> X && operator twice(X&& target) { \
    std::forward<X>(target) compound 1;                                             \
    return std::forward<X>(target);                                                 \
  }                                                                                 \
  template <class X>                                                                \
  requires detail::Traced<std::remove_cvref_t<X>>                                   \
  auto operator twice(X&& target, int) {                                            \
    const auto old = detail::present(target);                                       \
    std::forward<X>(target) compound 1;                                             \
    return old;                                                                     \
  }
SENNIT_STEP(++, +=)
SENNIT_STEP(--, -=)
#undef SENNIT_STEP
// NOLINTEND(bugprone-macro-parentheses)

template <class T>
Val<T> operator-(Val<T> a) {
  return detail::by_component(detail::Op::neg, a);
}

template <class T>
requires detail::Integer<detail::Component<T>> Val<T>
operator~(Val<T> a) { return detail::by_component(detail::Op::bit_not, a); }

inline Val<bool> operator!(Val<bool> a) { return detail::by_component(detail::Op::bit_not, a); }

/// `condition ? a : b`. Both sides are computed, loads included.
template <class A, class B>
auto select(Val<bool> condition, const A& a, const B& b) {
  if constexpr (detail::AnyTraced<A, B>) {
    using T = detail::Common<A, B>;
    Val<T> chosen = a;
    Val<T> other = b;
    const auto parts = chosen.parts();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      *parts[i] = detail::apply(detail::Op::select, {condition.node(), *parts[i], *other.parts()[i]});
    }
    return chosen;
  } else {
    return select(condition, Val<std::common_type_t<A, B>>(a), b);
  }
}

/// Converts by component. Integers wrap; floats go to integers towards zero, saturating, with NaN as 0.
template <detail::Numeric To, detail::Numeric From>
Val<To> cast(Val<From> value) {
  static_assert(detail::Layout<To>::fields.size() == detail::Layout<From>::fields.size());
  Val<To> result;
  const auto parts = result.parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    *parts[i] = detail::convert(detail::Op::cast, detail::Layout<To>::fields[i].type, *value.parts()[i]);
  }
  return result;
}

/// The same bits as another scalar type of the same size.
template <detail::Arithmetic To, detail::Arithmetic From>
requires(sizeof(To) == sizeof(From)) Val<To> bit_cast(Val<From> value) {
  return Val<To>(detail::convert(detail::Op::bit_cast, detail::scalar_of<To>(), value.node()));
}

}  // namespace sennit
