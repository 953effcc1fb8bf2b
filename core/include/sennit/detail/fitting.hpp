#pragma once

#include "sennit/detail/layout.hpp"

namespace sennit::detail {

/// Throws an Error if `value` would wrap, lose a fraction, or become infinite or zero in `type`.
void require_fit(Scalar type, long double value);

template <Arithmetic T>
class FittingNumber {
public:
  FittingNumber() = default;
  template <class Host>
  requires std::is_convertible_v<const Host&, T> FittingNumber(const Host& host) {
    if constexpr (std::is_scalar_v<Host> && !std::is_same_v<Host, T>)
      require_fit(scalar_of<T>(), static_cast<long double>(host));
    value_ = static_cast<T>(host);
  }
  operator const T&() const { return value_; }

private:
  T value_{};
};

template <class T>
struct FittingOf : std::type_identity<T> {};
template <Arithmetic T>
struct FittingOf<T> : std::type_identity<FittingNumber<T>> {};

/// A parameter that is a T, and refuses a number that C++ would narrow to one unseen.
template <class T>
using Fitting = typename FittingOf<T>::type;

}  // namespace sennit::detail
