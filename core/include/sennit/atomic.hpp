#pragma once

#include "sennit/val.hpp"

namespace sennit {

/// One cell, as `array.atomic(i)` gives it. Operations are indivisible, return the old value, and order
/// nothing else.
template <class T>
class AtomicRef {
public:
  AtomicRef(const detail::Cell& cell, Scope scope) : cell_(cell), scope_(scope) {}

  /// Vectors and complex numbers are added by component, and return nothing.
  auto add(Val<T> value) const {
    if constexpr (detail::Arithmetic<T>) {
      return update(detail::Atomic::add, value);
    } else {
      detail::atomic(cell_, detail::Atomic::add, scope_, value.parts());
    }
  }
  Val<T> min(Val<T> value) const { return update(detail::Atomic::min, value); }
  Val<T> max(Val<T> value) const { return update(detail::Atomic::max, value); }
  Val<T> bit_and(Val<T> value) const requires detail::Integer<T> {
    return update(detail::Atomic::bit_and, value);
  }
  Val<T> bit_or(Val<T> value) const requires detail::Integer<T> {
    return update(detail::Atomic::bit_or, value);
  }
  Val<T> bit_xor(Val<T> value) const requires detail::Integer<T> {
    return update(detail::Atomic::bit_xor, value);
  }
  Val<T> exchange(Val<T> value) const { return update(detail::Atomic::exchange, value); }
  /// Writes `desired` if the cell holds the very bits of `expected`, so a NaN can match and -0.0 is not +0.0.
  Val<T> compare_exchange(Val<T> expected, Val<T> desired) const {
    return update(detail::Atomic::compare_exchange, expected, desired);
  }
  Val<T> load() const { return update(detail::Atomic::load); }
  void store(Val<T> value) const { update(detail::Atomic::store, value); }

private:
  template <class... Operands>
  Val<T> update(detail::Atomic kind, Operands... operands) const {
    static_assert(detail::Integer<T> || detail::Float<T>, "this atomic operation needs a scalar number");
    const std::array<detail::Node*, sizeof...(Operands)> nodes{operands.parts()[0]...};
    return Val<T>(detail::atomic(cell_, kind, scope_, nodes));
  }

  detail::Cell cell_;
  Scope scope_;
};

}  // namespace sennit
