// The language's functions against higher precision, and the cases that C leaves undefined.

#include <cfenv>
#include <cmath>
#include <random>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"

using namespace sennit;
using test::on_each_device;

namespace {

template <class T>
struct Function {
  std::string name;
  /// The bound that docs/language.md gives, in units in the last place.
  double ulps;
  Val<T> (*traced)(Val<T>, Val<T>);
  long double (*exact)(long double, long double);
};

template <class T>
std::vector<Function<T>> functions() {
#define ONE(name, ulps)                                                                                     \
  {                                                                                                         \
#name, ulps,                                                                                            \
        [](Val <T> x, Val <T>) { return name(x); }, [](long double x, long double) { return std::name(x); } \
  }
#define TWO(name, ulps)                                                                                      \
  {                                                                                                          \
#name, ulps, [](Val <T> x, Val <T> y) { return name(x, y); },                                            \
                                                               [](long double x,                             \
                                                                  long double y) { return std::name(x, y); } \
  }
  return {ONE(sqrt, 0.501),
          ONE(floor, 0),
          ONE(ceil, 0),
          ONE(trunc, 0),
          ONE(rint, 0),
          ONE(round, 0),
          ONE(abs, 0),
          TWO(copysign, 0),
          TWO(fmod, 0),
          ONE(exp, 3),
          ONE(exp2, 3),
          ONE(expm1, 3),
          ONE(log, 3),
          ONE(log2, 3),
          ONE(log10, 3),
          ONE(log1p, 3),
          ONE(cbrt, 4),
          TWO(hypot, 4),
          ONE(sin, 4),
          ONE(cos, 4),
          ONE(asin, 4),
          ONE(acos, 4),
          ONE(sinh, 4),
          ONE(cosh, 4),
          ONE(asinh, 4),
          ONE(acosh, 4),
          ONE(tan, 5),
          ONE(atan, 5),
          ONE(tanh, 5),
          ONE(atanh, 5),
          TWO(atan2, 6),
          TWO(pow, 16),
          ONE(erf, 16),
          ONE(erfc, 16),
          {"rsqrt", 2, [](Val<T> x, Val<T>) { return rsqrt(x); },
           [](long double x, long double) { return 1 / std::sqrt(x); }},
          {"saturate", 0, [](Val<T> x, Val<T>) { return saturate(x); },
           [](long double x, long double) { return std::fmin(std::fmax(x, 0.0L), 1.0L); }}};
#undef ONE
#undef TWO
}

template <class T>
double ulps_from(long double exact, T found) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (found == rounded || (std::isnan(found) && std::isnan(rounded))) return 0;
  if (!std::isfinite(found) || !std::isfinite(rounded)) return HUGE_VAL;
  const int exponent =
      std::max(exact == 0 ? Limits::min_exponent : std::ilogb(exact) + 1, Limits::min_exponent);
  return static_cast<double>(std::ldexp(std::abs(found - exact), Limits::digits - exponent));
}

template <class T>
std::vector<T> arguments(u64 seed) {
  std::mt19937_64 random(seed);
  std::vector<T> values{0, -T{0}, 1, -1, T{0.5}, T{2.5}, T{-3.5}, INFINITY, -INFINITY, NAN};
  std::shuffle(values.begin(), values.end(), random);
  std::uniform_real_distribution<T> unit(-1, 1);
  while (values.size() < 1000)
    values.push_back(std::ldexp(
        unit(random),
        static_cast<int>(random() % 2 == 0 ? random() % 4 : random() % 30) - (random() % 3 == 0 ? 20 : 0)));
  return values;
}

/// The conversion that the processor itself makes in that rounding mode.
template <class To, class From>
To hardware_cast(From value, Rounding mode) {
  constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
  std::fesetround(modes[static_cast<int>(mode)]);
  const volatile From given = value;
  const volatile To result =
      std::is_integral_v<To> ? static_cast<To>(std::nearbyint(given)) : static_cast<To>(given);
  std::fesetround(FE_TONEAREST);
  return result;
}

constexpr std::array all_modes{Rounding::nearest, Rounding::toward_zero, Rounding::up, Rounding::down};

template <class To, class From>
void check_rounding(const std::vector<From>& values) {
  std::vector<To> expected;
  std::vector<To> on_host;
  for (const From value : values) {
    for (const Rounding mode : all_modes) {
      expected.push_back(hardware_cast<To>(value, mode));
      on_host.push_back(cast<To>(value, mode));
    }
  }
  CHECK(on_host == expected);
  const auto convert = for_each("convert", [](Val<i64> i, In<From> x, Out<To> y) {
    for (int k = 0; k < 4; ++k) y[4 * i + k] = cast<To>(x[i], all_modes[k]);
  });
  on_each_device([&](const Device& device) {
    const Buffer<To> found(device, std::ssize(expected));
    device.launch(convert, std::ssize(values), Buffer(device, values), found);
    CHECK(found.read() == expected);
  });
}

/// Collects values with the bits that they must have. Inputs come from memory, so that nothing is folded.
class Expectations {
public:
  Expectations(In<u64> zero, Out<u64> out, Val<i64> i) : zero_(zero[i]), out_(out), i_(i) {}

  template <class T>
  Val<T> operator()(T value) const {
    return bit_cast<T>(cast<Word<T>>(zero_) | std::bit_cast<Word<T>>(value));
  }
  template <class T>
  void expect(Val<T> found, std::type_identity_t<T> wanted, int line = __builtin_LINE()) {
    out_[std::ssize(list) * items + i_] = bit_cast<Word<T>>(found);
    list.emplace_back(std::bit_cast<Word<T>>(wanted), line);
  }

  /// Enough for whole vectors and a remainder.
  static constexpr int items = 67;
  std::vector<std::pair<u64, int>> list;

private:
  template <class T>
  using Word = std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u8>>;

  Val<u64> zero_;
  Out<u64> out_;
  Val<i64> i_;
};

void expect_edge_cases(Expectations& v) {
  v.expect(v(INT32_MAX) + v(1), INT32_MIN);
  v.expect(cast<i32>(v(INT32_MAX) + 1 < v(INT32_MAX)), 1);
  v.expect(v(u8{200}) * v(u8{2}), 144);
  v.expect(abs(v(INT64_MIN)), INT64_MIN);
  v.expect(cast<i32>(-cast<i16>(v(32768))), -32768);
  v.expect(v(7) / v(0), 0);
  v.expect(v(7) % v(0), 7);
  v.expect(v(-7) / v(2), -3);
  v.expect(v(INT32_MIN) / v(-1), INT32_MIN);
  v.expect(v(INT64_MIN) % v(i64{-1}), 0);
  v.expect(v(1u) << v(32), 0);
  v.expect(v(u8{1}) << v(256), 0);
  v.expect(v(-8) >> v(i64{1} << 40), -1);
  v.expect(v(8u) >> v(-1), 0);
  v.expect(cast<i32>(v(3e9f)), INT32_MAX);
  v.expect(cast<u8>(v(-1.5)), 0);
  v.expect(cast<u64>(v(1e30)), UINT64_MAX);
  v.expect(cast<i64>(v(NAN)), 0);
  v.expect(min(v(NAN), v(2.0f)), 2);
  v.expect(max(v(-2.0), v(double{NAN})), -2);
  v.expect(min(v(0.0f), v(-0.0f)), -0.0f);
  v.expect(max(v(0.0), v(-0.0)), 0.0);
  v.expect(max(v(-0.0f), v(0.0f)), 0.0f);
  v.expect(v(0x1.001p0f) * v(0x1.001p0f) - v(0x1.002p0f), 0);  // fused, this would be 2^-24
  v.expect(fma(v(0x1.001p0f), v(0x1.001p0f), -v(0x1.002p0f)), 0x1p-24f);
  v.expect(v(0x1p-126f) / v(8.0f), 0x1p-129f);
  v.expect(popcount(v(i8{-1})), 8);
  v.expect(leading_zeros(v(u8{3})), 6);
  v.expect(leading_zeros(v(u64{0})), 64);
  v.expect(trailing_zeros(v(40)), 3);
  v.expect(mul_high(v(-2), v(3)), -1);
  v.expect(mul_high(v(UINT64_MAX), v(UINT64_MAX)), UINT64_MAX - 1);
  v.expect(funnel_shift_left(v(0xab000000u), v(0x12345678u), v(40)), 0x345678ab);
  v.expect(funnel_shift_right(v(0x12345678u), v(0xabu), v(8)), 0xab123456);
  v.expect(funnel_shift_right(v(5u), v(9u), v(0)), 5);
  v.expect(cast<float>(cast<half>(v(1e9f), Rounding::toward_zero)), 65504);
  v.expect(cast<float>(cast<bfloat16>(v(-1.001f), Rounding::down)), -0x1.02p0f);
}

}  // namespace

TEST_CASE_TEMPLATE("functions keep their error bounds", T, float, double) {
  const std::vector<Function<T>> all = functions<T>();
  const std::vector<T> x = arguments<T>(1);
  const std::vector<T> y = arguments<T>(2);
  const auto apply_all = for_each("apply_all", [&](Val<i64> i, In<T> a, In<T> b, Out<T> results) {
    for (std::size_t f = 0; f < all.size(); ++f) results[f * x.size() + i] = all[f].traced(a[i], b[i]);
  });
  on_each_device([&](const Device& device) {
    const Buffer<T> results(device, std::ssize(all) * std::ssize(x));
    device.launch(apply_all, std::ssize(x), Buffer(device, x), Buffer(device, y), results);
    const std::vector<T> found = results.read();
    for (std::size_t f = 0; f < all.size(); ++f) {
      std::pair<double, std::size_t> worst;
      for (std::size_t i = 0; i < x.size(); ++i)
        worst = std::max(worst, {ulps_from(all[f].exact(x[i], y[i]), found[f * x.size() + i]), i});
      CHECK_MESSAGE(worst.first <= all[f].ulps, all[f].name, " at ", x[worst.second], ", ", y[worst.second]);
    }
  });
}

TEST_CASE("conversions round as the processor does in each mode") {
  check_rounding<i32, float>({0.5f, 1.5f, 2.5f, -0.5f, -2.7f, 1e9f, 0.49999997f});
  check_rounding<float, double>(
      {0.1, -0.1, 1, 1e-50, -1e-50, 1e50, -1e50, 0x1.000001p0, 0x1.8p-149, HUGE_VAL});
  check_rounding<float, i64>({0, 16777217, -16777217, 16777219, INT64_MAX, INT64_MIN, INT64_MIN + 1});
}

TEST_CASE("nothing is left undefined") {
  std::vector<std::pair<u64, int>> expected;
  const auto edges = for_each("edges", [&](Val<i64> i, In<u64> zero, Out<u64> out) {
    Expectations expectations(zero, out, i);
    expect_edge_cases(expectations);
    expected = expectations.list;
  });
  on_each_device([&](const Device& device) {
    constexpr int items = Expectations::items;
    const Buffer<u64> out(device, std::ssize(expected) * items);
    device.launch(edges, items, Buffer(device, std::vector<u64>(items)), out);
    const std::vector<u64> found = out.read();
    for (std::size_t k = 0; k < expected.size(); ++k) {
      for (const int item : {0, items - 1})
        CHECK_MESSAGE(found[k * items + item] == expected[k].first, "line ", expected[k].second);
    }
  });
}

TEST_CASE("the host has the functions that <cmath> lacks") {
  CHECK(cast<i32>(3e9f) == INT32_MAX);
  CHECK(cast<u8>(NAN) == 0);
  CHECK(saturate(NAN) == 0);
  CHECK(rsqrt(0.25f) == 2);
  CHECK(mul_high(-2, 3) == -1);
  CHECK(popcount(i8{-1}) + leading_zeros(u8{3}) + trailing_zeros(40) == 17);
  CHECK(funnel_shift_left(0xab000000u, 0x12345678u, 40) == 0x345678ab);
}
