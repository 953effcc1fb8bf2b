#pragma once

#include "functions/exponentials.hpp"
#include "functions/logarithms.hpp"

// Powers and roots.
namespace sennit::functions {

/// log(x) as the sum of two floats. The exponential multiplies its error by up to 745.
template <class R, class T = typename R::Type>
std::array<R, 2> long_log(R x) {
  const auto [e, f] = binade_of(x);
  // log(1 + f) is s + s^3 P(s^2), where s is f / (1 + f / 2). Each `_low` is what rounding has lost.
  const R half = f * 0.5;
  const R inverse = 1 / (half + 1);
  const R s = f * inverse;
  const R s_low = fma(-s, half, f - s) * inverse;
  const R z = s * s;
  const R cube = z * s;
  const R cube_low = fma(fma(s, s, -z), s, fma(z, s, -cube));
  const R p = polynomial(z, long_log_terms<T>);
  const R part = fma(cube, p, s);
  const R part_low = fma(cube, p, s - part) + fma(cube_low, p, fma(z * 0.25, s_low, s_low));

  const R sum = fma(e, ln2_parts<T>[0], part);
  return {sum, fma(e, ln2_parts<T>[0], -sum) + part + fma(e, ln2_parts<T>[1], part_low)};
}

/// C's rules, given e^(y log|x|).
template <class R>
R special_power(R x, R y, R power) {
  using F = Format<R>;
  const auto is_whole = rint(y) == y;
  const auto is_odd = is_whole & (rint(y * 0.5) != y * 0.5);
  power = choose((y == 0) | (x == 1) | ((x == -1) & is_whole), 1, power);
  power = choose(has_sign_bit(x) & is_odd, -power, power);
  return choose((x < 0) & (x > -F::infinity()) & !is_whole, F::quiet_NaN(), power);
}

template <class R, class T = typename R::Type>
R pow(R x, R y) {
  const auto [high, low] = long_log(abs(x));
  const R product = y * high;
  const R exponent = at_most(at_least(product, least_exponent<T>), greatest_exponent<T>);
  const R exponent_low = choose(exponent == product, fma(y, low, fma(y, high, -product)), 0);
  const Octaves<R> octaves = in_octaves(exponent, exponent_low, for_two_factors<R>);
  R power = times_octaves(1 + small_expm1(octaves.r), octaves);
  const auto follow_c = [&] { power = special_power(x, y, power); };
  rarely((x <= 0) | (power != power), follow_c, power);  // NOLINT(misc-redundant-expression)
  return power;
}

template <class R>
R rsqrt(R x) {
  return 1 / sqrt(x);
}

/// a^(-1/3) within 3.5%: a float's bits are nearly its logarithm. The float unit divides them by three.
template <class R>
R rough_inverse_cbrt(R a) {
  using F = Format<R>;
  constexpr int shift = F::width - F::fraction_bits;
  constexpr double octave = F::two_to(F::fraction_bits - shift);
  constexpr double for_zero = (F::bias - 0.0497) * octave * 4 / 3;
  const R logarithm = from_word<R>(to_word(a) >> shift | F::bits(F::first_whole));
  return from_word<R>(to_word(fma(logarithm, -1.0 / 3, F::first_whole * (4.0 / 3) + for_zero)) << shift);
}

template <class R, class T = typename R::Type>
R cbrt(R x) {
  using F = Format<R>;
  R a = abs(x);
  R factor = copysign(1, x);
  const auto rescale = [&] {
    const auto is_number = (a > 0) & (a <= F::max());
    const R root = choose(a < 1, R(F::two_to(-F::bias / 4)), F::two_to(F::bias / 4));
    const R cube = choose(a < 1, R(F::two_to(F::bias / 4 * 3)), F::two_to(-F::bias / 4 * 3));
    factor = choose(is_number, factor * root, x);
    a = choose(is_number, a * cube, 1);
  };
  rarely(!((a > F::two_to(-F::bias / 2)) & (a < F::two_to(F::bias / 2))), rescale, a, factor);

  // With h = 1 - a y^3, the inverse root is y (1 - h)^(-1/3).
  const auto refine = [&](R y, const auto& series) {
    const R h = fma(-(a * y), y * y, 1);
    return fma(y * h, polynomial(h, series), y);
  };
  R y = refine(rough_inverse_cbrt(a), std::array<T, 3>{1.0 / 3, 2.0 / 9, 14.0 / 81});
  if constexpr (sizeof(T) == 8) y = refine(y, std::array<T, 1>{1.0 / 3});
  const R square = y * y;
  const R root = a * square;
  return fma(fma(-(root * root), root, a), square * (1.0 / 3), root) * factor;
}

/// The root of a normal double, by Newton's method, which takes half the time of a vector unit's own. It is
/// exact for a square, and else errs by less than 0.51 of the last place.
template <class R>
R root_of_double(R a) {
  // A float's bits are nearly its logarithm, so this is a^(-1/2) within 3.5%. The series brings that to 4e-7.
  const R rough = from_word<R>(u64{0x5fe6'eb50'c7b5'37a9} - (to_word(a) >> 1));
  const R h = fma(-(a * rough), rough, 1);
  const R half = rough * polynomial(h, std::array{1.0 / 2, 1.0 / 4, 3.0 / 16, 5.0 / 32, 35.0 / 256});
  R root = a * (half + half);
  for (int step = 0; step < 2; ++step) root = fma(fma(-root, root, a), half, root);
  return root;
}

template <class R, class T = typename R::Type>
R hypot(R x, R y) {
  using F = Format<R>;
  const R square = x * x + y * y;
  R length = square;
  if constexpr (sizeof(T) == 8) {
    length = root_of_double(square);
  } else {
    length = sqrt(square);
  }
  const auto rescale = [&] {
    constexpr int shift = F::bias / 2 + F::digits + 3;
    const R scale = choose(square < 1, R(F::two_to(shift)), F::two_to(-shift));
    const R a = abs(x * scale);
    const R b = abs(y * scale);
    length = choose((a == F::infinity()) | (b == F::infinity()), F::infinity(), sqrt(a * a + b * b) / scale);
  };
  rarely(!((square >= F::min() * F::first_whole) & (square <= F::max())), rescale, length);
  return length;
}

}  // namespace sennit::functions
