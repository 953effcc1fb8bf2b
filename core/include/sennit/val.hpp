#pragma once

#include <array>
#include <concepts>
#include <type_traits>

#include "sennit/detail/trace.hpp"

namespace sennit {

/// A value of type T inside a kernel. It stands for what the device will compute, so C++ cannot branch on it.
template <class T>
class Val;

namespace detail {

/// A `Val`, or something that reads as one.
template <class X>
concept Traced = requires {
  typename X::Type;
}
&&std::is_base_of_v<Val<typename X::Type>, X>;

template <class From, class To>
concept Widens = sizeof(From) < sizeof(To) &&
                 ((Float<From> && Float<To>) ||
                  (Integer<From> && Integer<To> && (std::is_signed_v<To> || std::is_unsigned_v<From>)));

/// What a subscript of a C array or a `std::vector` converts a `Val<T>` to. For a narrower T, such a
/// conversion would compete with that to `Val<i64>`.
template <class Index, class T>
concept IndexOfHost = std::same_as<T, i64> &&(std::same_as<Index, i64> || std::same_as<Index, u64>);

/// A host number takes the type of the traced value beside it, unless that would drop a fraction.
template <class From, class To>
concept Literal = (Integer<From> && !std::is_same_v<To, bool>) ||
                  (Float<From> && Float<To>) || std::is_same_v<From, To>;

template <class T, class From>
Node constant(From value) {
  if constexpr (Float<T>) {
    return float_constant(scalar_of<T>(), static_cast<long double>(value));
  } else {
    return integer_constant(scalar_of<T>(), static_cast<u64>(value), std::is_signed_v<From>);
  }
}

/// `value` as what a variable or an element of type T can be given.
template <class T, class Value>
Val<T> assignable(const Value& value) {
  if constexpr (std::is_convertible_v<const Value&, Val<T>>) {
    return value;
  } else {
    static_assert(never<T>, "the target's type does not hold every value of this one: use cast<T>()");
    return {};
  }
}

/// The members x, y, z and w of a traced vector.
template <class T, int N>
struct Components;

template <class T>
struct Components<T, 2> {
  Val<T> x, y;
  std::array<Val<T>*, 2> all() { return {&x, &y}; }
};

template <class T>
struct Components<T, 3> {
  Val<T> x, y, z;
  std::array<Val<T>*, 3> all() { return {&x, &y, &z}; }
};

template <class T>
struct Components<T, 4> {
  Val<T> x, y, z, w;
  std::array<Val<T>*, 4> all() { return {&x, &y, &z, &w}; }
};

}  // namespace detail

template <detail::Arithmetic T>
class Val<T> {
public:
  using Type = T;

  Val() = default;
  template <detail::Literal<T> Host>
  Val(Host value) : node_(detail::constant<T>(value)) {}
  template <detail::Widens<T> Narrow>
  Val(const Val<Narrow>& value)
      : node_(detail::convert(detail::Op::cast, detail::scalar_of<T>(), value.node())) {}
  explicit Val(const detail::Node& node) : node_(node) {}
  Val(const Val&) = default;
  Val& operator=(const Val&) & = default;

  // These four exist to say what to write instead.
  explicit operator bool() const {
    static_assert(
        detail::never<T>,
        "C++ cannot branch on a Val. Write when() for if, loop() for for and while, select() for ?:, "
        "& and | for && and ||, and min, max and clamp without std::");
    return false;
  }
  template <detail::IndexOfHost<T> Index>
  operator Index() const {
    static_assert(detail::never<Index>,
                  "a Val cannot index a host array. Use a LocalArray or a ConstantTable");
    return 0;
  }
  template <std::same_as<long double> Host>  // no kernel has that type, and <cmath> has overloads for it
  operator Host() const {
    static_assert(detail::never<Host>, "a Val is no host number. Call sqrt, exp and the like without std::");
    return 0;
  }
  template <class Any = void>
  void operator=(const Val&) const& {
    static_assert(detail::never<Any>,
                  "this cannot be assigned. To write a buffer, declare it Out or InOut; to change a Var in a "
                  "lambda, capture it by [&]");
  }

  const detail::Node& node() const { return node_; }
  std::array<detail::Node*, 1> parts() { return {&node_}; }

private:
  detail::Node node_;
};

template <class T, int N>
class Val<Vec<T, N>> : public detail::Components<T, N> {
public:
  using Type = Vec<T, N>;

  Val() = default;
  template <class... Each>
  requires(sizeof...(Each) == N && (std::is_convertible_v<const Each&, Val<T>> && ...))
      Val(const Each&... each)
      : detail::Components<T, N>{Val<T>(each)...} {}
  /// The same value in every component.
  template <class One>
  requires std::is_convertible_v<const One&, Val<T>> Val(const One& one) {
    const Val<T> value = one;
    for (Val<T>* component : this->all()) *component = value;
  }
  Val(const Type& host) {
    const auto values = std::bit_cast<std::array<T, N>>(host);
    for (int i = 0; i < N; ++i) *this->all()[i] = values[i];
  }
  Val(const Val&) = default;
  Val& operator=(const Val&) & = default;

  /// Component `i`, chosen while tracing.
  Val<T>& operator[](int i) & { return *this->all().at(i); }
  Val<T> operator[](int i) const& { return *Val(*this).all().at(i); }

  std::array<detail::Node*, N> parts() {
    std::array<detail::Node*, N> nodes{};
    for (int i = 0; i < N; ++i) nodes[i] = this->all()[i]->parts()[0];
    return nodes;
  }
};

/// A variable inside a kernel: what is assigned to it in a loop or a branch is still there afterwards.
/// It reads as a `Val`, and starts at zero unless given a value. As in C++, a copy is another variable.
template <class T>
class Var : public Val<T> {
public:
  Var() { declare(); }
  template <class Initial>
  requires(std::is_convertible_v<const Initial&, Val<T>> && !std::is_same_v<Initial, Var>)
      Var(const Initial& initial)
      : Val<T>(initial) {
    declare();
  }
  Var(const Var& other) : Val<T>(other) { declare(); }
  Var& operator=(const Var&) & = default;
  template <class Value>
  Var& operator=(const Value& value) & {
    Val<T>::operator=(detail::assignable<T>(value));
    return *this;
  }
  template <class Value>
  void operator=(const Value&) const& {
    static_assert(detail::never<Value>, "this Var is const. To change one in a lambda, capture it by [&]");
  }

private:
  void declare() {
    const auto nodes = this->parts();
    for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i]->make_variable(detail::Layout<T>::fields[i].type);
  }
};

}  // namespace sennit
