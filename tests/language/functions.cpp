// The language's functions against higher precision, and each device's bits against the interpreter's.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <set>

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
  if (std::isnan(found) || std::isnan(rounded))
    return std::isnan(found) && std::isnan(rounded) ? 0 : HUGE_VAL;
  if (std::signbit(found) != std::signbit(rounded)) return HUGE_VAL;
  if (found == rounded) return 0;
  if (exact == 0) return HUGE_VAL;
  const long double beyond = std::ldexp(1.0L, Limits::max_exponent);  // what stands for an overflow
  exact = std::min(std::abs(exact), beyond);
  const long double error = std::min<long double>(std::abs(found), beyond) - exact;
  const int exponent = std::clamp(std::ilogb(exact) + 1, Limits::min_exponent, Limits::max_exponent);
  return static_cast<double>(std::ldexp(std::abs(error), Limits::digits - exponent));
}

template <class T>
bool is_same_number(T a, T b) {
  return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
}

template <class T>
struct Arguments {
  std::vector<T> x;
  std::vector<T> y;

  void add(T a, T b) {
    x.push_back(a);
    y.push_back(b);
  }
};

/// Each pair of the values at which C has a rule, a format ends, or an algorithm changes its way.
template <class T>
Arguments<T> special_arguments() {
  using Limits = std::numeric_limits<T>;
  const T epsilon = Limits::epsilon();
  const T overflow = std::log(Limits::max());
  // Of all numbers, this is the nearest to a multiple of pi / 2.
  const auto near_axis = static_cast<T>(sizeof(T) == 4 ? 16367173 * 0x1p72 : 6381956970095103 * 0x1p797);
  std::vector<T> values{0,
                        1,
                        2,
                        3,
                        0.5,
                        2.5,
                        INFINITY,
                        NAN,
                        Limits::max(),
                        Limits::min(),
                        Limits::denorm_min(),
                        1 + epsilon,
                        1 - epsilon / 2,
                        1 / epsilon + 1,
                        2 / epsilon,
                        overflow,
                        overflow + T{0.69},
                        std::log(Limits::denorm_min()),
                        Limits::max_exponent,
                        near_axis};
  for (std::size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  Arguments<T> all;
  for (const T a : values) {
    for (const T b : values) all.add(a, b);
  }
  return all;
}

template <class T>
Arguments<T> hard_arguments() {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 random(1);
  const auto scaled = [&](int low, int high) {
    const int exponent = std::uniform_int_distribution(low, high)(random);
    return std::ldexp(std::uniform_real_distribution<T>(-1, 1)(random), exponent);
  };
  const auto some = [&]() -> T {
    switch (random() % 6) {
      case 0: return scaled(Limits::min_exponent - Limits::digits, Limits::max_exponent);
      case 1: return scaled(-20, 45);
      case 2: return scaled(3, 10);
      case 3: return 1 + scaled(-20, -1);
      case 4: return std::rint(scaled(1, 45)) * std::numbers::pi_v<long double> / 2;
      default: return scaled(0, 2);
    }
  };
  Arguments<T> all = special_arguments<T>();
  while (all.x.size() < 10000) {
    const T x = some();
    // Some powers reach the ends of the range, where an error in the logarithm counts most.
    all.add(x, random() % 4 == 0 ? scaled(0, 0) * Limits::max_exponent / std::log2(std::abs(x)) : some());
  }
  return all;
}

template <class T>
auto kernel_of(const std::vector<Function<T>>& all, bool fast_math = false) {
  const auto apply_all = [&](Val<i64> i, In<T> a, In<T> b, Out<T> results) {
    for (int f = 0; f < std::ssize(all); ++f) results[f * a.size() + i] = all[f].traced(a[i], b[i]);
  };
  return for_each("apply_all", apply_all, {.fast_math = fast_math});
}

template <class T>
std::vector<T> run_all(const Device& device, const Kernel<In<T>, In<T>, Out<T>>& kernel, i64 functions,
                       const Arguments<T>& given) {
  const Buffer<T> results(device, functions * std::ssize(given.x));
  device.launch(kernel, std::ssize(given.x), Buffer(device, given.x), Buffer(device, given.y), results);
  return results.read();
}

/// Checks that `error(function, argument)` is at most `allowed(function)`, and names the worst argument.
template <class T, class Error, class Allowed>
void check_each(const std::vector<Function<T>>& all, const Arguments<T>& given, const Error& error,
                const Allowed& allowed) {
  for (std::size_t f = 0; f < all.size(); ++f) {
    std::pair<double, std::size_t> worst;
    for (std::size_t i = 0; i < given.x.size(); ++i)
      worst = std::max(worst, {error(all[f], i, f * given.x.size() + i), i});
    CHECK_MESSAGE(worst.first <= allowed(all[f]), all[f].name, " at ", given.x[worst.second], ", ",
                  given.y[worst.second]);
  }
}

}  // namespace

TEST_CASE_TEMPLATE("functions keep their error bounds, with the same bits on every device", T, float,
                   double) {
  const std::vector<Function<T>> all = functions<T>();
  const Arguments<T> given = hard_arguments<T>();
  const auto apply_all = kernel_of(all);
  const std::vector<T> defined = run_all(Device::open("check"), apply_all, std::ssize(all), given);
  check_each(
      all, given,
      [&](const Function<T>& f, auto i, auto place) {
        return ulps_from(f.exact(given.x[i], given.y[i]), defined[place]);
      },
      [](const Function<T>& f) { return f.ulps; });

  test::on_each_real_device([&](const Device& device) {
    if (sizeof(T) == 4 && !device.traits().has_exact_floats) return;
    const std::vector<T> found = run_all(device, apply_all, std::ssize(all), given);
    check_each(
        all, given,
        [&](const auto&, auto, auto place) { return !is_same_number(found[place], defined[place]); },
        [](const auto&) { return 0; });
  });
}

TEST_CASE_TEMPLATE("fast math on a CPU keeps the bounds, but for tiny results", T, float, double) {
  using Limits = std::numeric_limits<T>;
  std::vector<Function<T>> all = functions<T>();
  std::erase_if(all, [](const Function<T>& f) {
    return !std::set<std::string>{"exp", "log2", "log10", "sin", "pow"}.contains(f.name);
  });
  const Arguments<T> given = hard_arguments<T>();
  test::on_each_real_device([&](const Device& device) {
    if (device.traits().kind != Traits::Kind::cpu) return;
    const std::vector<T> found = run_all(device, kernel_of(all, /*fast_math=*/true), std::ssize(all), given);
    const auto error = [&](const Function<T>& f, auto i, auto place) {
      const long double exact = f.exact(given.x[i], given.y[i]);
      return std::abs(found[place] - exact) <= 2 * Limits::min() ? 0 : ulps_from(exact, found[place]);
    };
    check_each(all, given, error, [](const Function<T>& f) { return f.ulps; });
  });
}

TEST_CASE_TEMPLATE("a function of constants has the bits that it has at run time", T, float, double) {
  const std::vector<Function<T>> all = functions<T>();
  const Arguments<T> given{{0.3, 1.7, 1e30}, {-2.5, 0.9, 0.1}};
  const auto folded = for_each("folded", [&](Val<i64>, In<T>, In<T>, Out<T> results) {
    for (std::size_t k = 0; k < 3 * all.size(); ++k)
      results[k] = all[k / 3].traced(given.x[k % 3], given.y[k % 3]);
  });
  const Device device = Device::open("check");
  const Buffer<T> results(device, 3 * std::ssize(all));
  device.launch(folded, 1, Buffer(device, given.x), Buffer(device, given.y), results);
  CHECK(std::ranges::equal(results.read(), run_all(device, kernel_of(all), std::ssize(all), given),
                           is_same_number<T>));
}

TEST_CASE_TEMPLATE("round results are exact", T, float, double) {
  const auto round_results = for_each("round_results", [](Val<i64> i, In<T> tens, Out<T> errors) {
    const Val<T> n = cast<T>(i);
    const Val<T> two_to_n = cast<T>(Val<i64>(1) << i);
    const Val<T> zero = n * 0;
    const Val<T> far = 50 + n;
    const std::array<Val<T>, 14> each{exp2(n) - two_to_n,
                                      log2(two_to_n) - n,
                                      pow(2 + zero, n) - two_to_n,
                                      log10(tens[i]) - n,
                                      pow(10 + zero, n) - tens[i],
                                      cbrt(n * n * n) - n,
                                      hypot(3 * n, 4 * n) - 5 * n,
                                      exp(zero) - 1,
                                      cos(zero) - 1,
                                      cosh(zero) - 1,
                                      erfc(-far) - 2,
                                      erf(far) - 1,
                                      tanh(far) - 1,
                                      expm1(-far) + 1};
    for (int k = 0; k < std::ssize(each); ++k) errors[14 * i + k] = each[k];
  });
  std::vector<T> tens{1};
  while (tens.size() < 11) tens.push_back(10 * tens.back());
  const Device device = Device::open("check");
  const Buffer<T> errors(device, 14 * std::ssize(tens));
  device.launch(round_results, std::ssize(tens), Buffer(device, tens), errors);
  const std::vector<T> found = errors.read();
  for (std::size_t k = 0; k < found.size(); ++k)
    CHECK_MESSAGE(found[k] == 0, "result ", k % 14, " for ", k / 14);
}

TEST_CASE("a power with a small constant exponent keeps the bound and the special cases") {
  std::vector<Function<float>> all;
#define POWER(n)                                                             \
  all.push_back({#n, 16, [](Val<float> x, Val<float>) { return pow(x, n); }, \
                 [](long double x, long double) { return std::pow(x, n); }})
  POWER(-1);
  POWER(0);
  POWER(2);
  POWER(3);
  POWER(7);
  POWER(8);
#undef POWER
  const Arguments<float> given = hard_arguments<float>();
  on_each_device([&](const Device& device) {
    if (!device.traits().has_exact_floats) return;
    const std::vector<float> found = run_all(device, kernel_of(all), std::ssize(all), given);
    check_each(
        all, given,
        [&](const auto& f, auto i, auto place) { return ulps_from(f.exact(given.x[i], 0), found[place]); },
        [](const auto& f) { return f.ulps; });
  });
}
