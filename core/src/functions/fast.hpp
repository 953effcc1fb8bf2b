#pragma once

#include "functions/functions.hpp"

// Shorter forms, for fast math on a target without functions of its own. They keep the error bounds of normal
// results, but round results may not be exact.
namespace sennit::functions::fast {

template <class T, std::size_t N>
std::array<T, N> times(std::type_identity_t<T> factor, std::array<T, N> terms) {
  for (T& term : terms) term *= factor;
  return terms;
}

/// With a single factor for 2^n, here and in `exp2`, results below twice the least normal number become zero.
template <class R, class T = typename R::Type>
R exp(R x) {
  using F = Format<R>;
  constexpr T ln2 = std::numbers::ln2_v<T>;
  const Octaves<R> halved =
      in_octaves(at_most(at_least(x, (1 - F::bias) * ln2), (F::bias + 2) * ln2), F::bias - 1);
  return fma(fma(polynomial(halved.r, times(2, expm1_terms<T>)), halved.r, 2), halved.r, 2) *
         halved.as_exponent();
}

template <class R, class T = typename R::Type>
R exp2(R x) {
  using F = Format<R>;
  constexpr T rounder = F::rounder + (F::bias - 1);
  x = at_most(at_least(x, 1 - F::bias), F::bias + 2);
  const R count = x + rounder;
  const Octaves<R> halved{count, x - (count - rounder)};
  return fma(polynomial(halved.r, times(2, exp2_terms<T>)), halved.r, 2) * halved.as_exponent();
}

template <class R, class T = typename R::Type>
R scaled_log(R x, T of_two, T of_e) {
  const auto [e, f] = binade_of(x);
  const R whole = of_two == 1 ? e : e * of_two;
  if constexpr (sizeof(T) == 4) {
    return fma(fma(polynomial(f, times(of_e, log1p_terms)), f, of_e), f, whole);
  } else {
    const auto [a, b] = log_tail(f);
    return fma(fma(a, b, f), of_e, whole);
  }
}

template <class R, class T = typename R::Type>
R elementary(detail::Op op, R a, R b) {
  switch (op) {
    case detail::Op::exp: return fast::exp(a);
    case detail::Op::exp2: return fast::exp2(a);
    case detail::Op::log2: return scaled_log<R, T>(a, 1, std::numbers::log2e_v<T>);
    case detail::Op::log10: return scaled_log(a, log10_2_parts<T>[0], std::numbers::log10e_v<T>);
    default: return functions::elementary(op, a, b);
  }
}

}  // namespace sennit::functions::fast
