#pragma once

#include "sennit/kernel.hpp"

namespace sennit::waves {

/// A perfectly matched layer stretches a coordinate by s = 1 + d / (alpha + i omega). This applies s to a
/// signal, a step at a time, with a `memory` of one number that each call moves on.
///
/// The trapezoidal rule stands for 1 / (alpha + i omega). It vanishes for a mode that changes sign in every
/// step, so a layer leaves the stable DT as it is.
template <class T>
struct Stretch {
  Val<T> keep;      ///< (1 - alpha DT / 2) / (1 + alpha DT / 2)
  Val<T> strength;  ///< (d DT / 2) / (1 + alpha DT / 2)

  struct Quotient {
    Val<T> value;
    Val<T> integral;  ///< Of that value.
  };

  /// (s - 1) x, over the strength.
  Val<T> integral(const Val<T>& x, Val<T>& memory) const {
    const Val<T> sum = memory + x;
    memory = fma(keep, sum, x);
    return sum;
  }
  /// s x
  Val<T> times(const Val<T>& x, Val<T>& memory) const { return fma(strength, integral(x, memory), x); }
  /// x / s
  Quotient divide(const Val<T>& x, Val<T>& memory) const {
    const Val<T> sum = (memory + x) * (Val<T>(1) / (Val<T>(1) + strength));
    const Val<T> value = fma(-strength, sum, x);
    memory = fma(keep, sum, value);
    return {value, sum};
  }
};

}  // namespace sennit::waves
