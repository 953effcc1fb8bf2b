// Derivatives of what one item does: functions, branches, loops and its own memory.

#include <complex>
#include <numbers>
#include <sennit/check.hpp>
#include <sennit/complex.hpp>
#include <sennit/function.hpp>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

using Map = Kernel<In<double>, Out<double>>;

Map map_of(const std::function<Val<double>(Val<double>)>& function) {
  return for_each("map", [&](Val<i64> i, In<double> x, Out<double> y) { y[i] = function(x[i]); });
}

/// By both modes.
void check_slopes(const Map& map, const Numbers& at, const Numbers& expected,
                  const Device& device = Device::open("check")) {
  const auto n = std::ssize(at);
  const Buffer x(device, at), ones(device, Numbers(n, 1)), y = zeros(device, n), slopes = zeros(device, n);
  device.launch(tangent(map), n, Dual(x, ones), Dual(y, slopes));
  check_close(slopes.read(), expected);
  slopes.fill(0);
  device.launch(adjoint(map), n, Dual(x, slopes), Dual(y, ones));
  check_close(slopes.read(), expected);
  CHECK(ones.read() == Numbers(n));
}

TEST_CASE("each function has its analytic derivative") {
  constexpr double at = 0.6;
  // The imaginary part of f(x + ih) / h is f'(x), with no cancellation.
  const auto by_complex_step = [](const auto& f) { return f(std::complex(at, 1e-100)).imag() * 1e100; };
#define ANALYTIC(formula)                                                            \
  {                                                                                  \
    INFO(#formula);                                                                  \
    check_slopes(map_of([](Val<double> x) { return formula; }), {at},                \
                 {by_complex_step([](std::complex<double> x) { return formula; })}); \
  }
  ANALYTIC(exp(x) * log(x) - sqrt(x) / log10(x))
  ANALYTIC(sin(x) * cos(-x) + tan(x))
  ANALYTIC(asin(x) * acos(x) + atan(x))
  ANALYTIC(sinh(x) * cosh(x) + tanh(x))
  ANALYTIC(asinh(x) * acosh(x + 1.0) + atanh(x))
  ANALYTIC(pow(x, x + 1.0))
#undef ANALYTIC
  using std::numbers::ln2;
  const auto check = [&](const std::function<Val<double>(Val<double>)>& f, double slope) {
    check_slopes(map_of(f), {at}, {slope});
  };
  check([](Val<double> x) { return exp2(x) + expm1(x); }, std::exp2(at) * ln2 + std::exp(at));
  check([](Val<double> x) { return log2(x) + log1p(x); }, 1 / (at * ln2) + 1 / (1 + at));
  check([](Val<double> x) { return cbrt(x) + rsqrt(x); },
        std::pow(at, -2.0 / 3) / 3 - std::pow(at, -1.5) / 2);
  check([](Val<double> x) { return 3 * erf(x) + erfc(x); },
        4 * std::numbers::inv_sqrtpi * std::exp(-at * at));
  check([](Val<double> x) { return atan2(x * x, -x); }, -1 / (1 + at * at));
  check([](Val<double> x) { return hypot(3 * x, -4 * x); }, 5);
  check([](Val<double> x) { return fmod(x * x + 4, x); }, 2 * at - 7);
  check([](Val<double> x) { return fma(x, x, x) + floor(x) + round(x) + cast<double>(cast<i32>(x)); },
        2 * at + 1);
  check([](Val<double> x) { return copysign(x, -x) + 4 * abs(-x) + cast<double>(cast<float>(x)); }, 4);
}

TEST_CASE("a kink has the slope of one side") {
  check_slopes(map_of([](Val<double> x) { return abs(x); }), {0.0, -0.0}, {1, -1});
  check_slopes(map_of([](Val<double> x) { return max(x, 0.0) + 2 * min(Val<double>(0), x); }), {0.0}, {1});
  check_slopes(map_of([](Val<double> x) { return max(2 * x, 3 * x - 1); }), {1}, {2});
  check_slopes(map_of([](Val<double> x) { return hypot(x, x) + pow(x, Val<double>(0)) + pow(x, 2.5); }), {0},
               {0});
}

TEST_CASE("a running maximum gives its gradient to the first value that reaches it") {
  const auto in_a_loop = for_each("in_a_loop", [](Val<i64>, In<double> x, Out<double> y) {
    Var<double> top = x[0];
    loop(1, x.size(), [&](Val<i64> k) { top = max(top, x[k]); });
    y[0] = top * top;
  });
  const auto in_a_phase = kernel("in_a_phase", GroupSize{1}, [](Group g, In<double> x, Out<double> y) {
    const auto own = g.per_item<double>();
    g.each([&](Val<i32>) { own[0] = -x[0]; });
    g.each(cast<i32>(x.size()), [&](Val<i32> k) { when(k > 0, [&] { own[0] = min(own[0], -x[k]); }); });
    g.each([&](Val<i32>) { y[0] = own[0] * own[0]; });
  });
  const Device device = Device::open("check");
  const double none = std::nan("");
  for (const auto& [values, expected] : {std::pair<Numbers, Numbers>{{1, 3, none, 3, 2}, {0, 6, 0, 0, 0}},
                                         {{3, 1, 3}, {6, 0, 0}},
                                         {{none, none, -2}, {0, 0, -4}},
                                         {{5}, {10}}}) {
    for (const auto& highest : {in_a_loop, in_a_phase}) {
      const Dual x(Buffer(device, values), zeros(device, std::ssize(values)));
      device.launch(adjoint(highest), 1, x, Dual(zeros(device, 1), Buffer(device, Numbers{1})));
      CHECK(x.shadow.read() == expected);
    }
  }
}

TEST_CASE("a NaN that is not chosen stays out of the derivatives") {
  const Map selected = map_of([](Val<double> x) { return select(x > 0, sqrt(x) * x + 1 / x, 3 * x); });
  const Map branched = map_of([](Val<double> x) {
    const Val<double> root = sqrt(x) * x + 1 / x;
    Var<double> y = root;
    when(x <= 0, [&] { y = 3 * x; });
    return Val<double>(y);
  });
  const Map replaced = for_each("replaced", [](Val<i64> i, In<double> x, Out<double> y) {
    y[i] = sqrt(x[i]) * x[i] + 1 / x[i];
    when(x[i] <= 0, [&] { y[i] = 3 * x[i]; });
  });
  for (const Map& map : {selected, branched, replaced}) check_slopes(map, {-4, 0, 4}, {3, 3, 3 - 1.0 / 16});
}

TEST_CASE("complex functions have their derivatives on the axes and diagonals too") {
  using Complex = std::complex<double>;
  const auto f = for_each("f", [](Val<i64> i, In<Complex> z, Out<Complex> w) {
    w[i] = exp(z[i]) + log(z[i]) + sqrt(z[i]) + sin(z[i]) + cosh(z[i]) + atan(z[i]) / z[i];
  });
  const Device device = Device::open("check");
  const std::vector<Complex> at{{2, 0}, {0, 0.5}, {1, 1}, {-0.3, 0.7}};
  for (const Complex direction : {Complex(1, 0), Complex(0, 1)}) {
    const Buffer<Complex> w(device, 4), dw(device, 4);
    device.launch(tangent(f), 4, Dual(Buffer(device, at), Buffer(device, std::vector(4, direction))),
                  Dual(w, dw));
    for (int i = 0; i < 4; ++i) {
      const Complex z = at[i];
      const Complex slope = std::exp(z) + 1.0 / z + 0.5 / std::sqrt(z) + std::cos(z) + std::sinh(z) +
                            1.0 / (z * (1.0 + z * z)) - std::atan(z) / (z * z);
      CHECK(std::abs(dw.read()[i] - slope * direction) <= rounding_tolerance * std::abs(slope));
    }
  }
}

TEST_CASE("a complex power has its slope at an exponent or a base of zero") {
  using Complex = std::complex<double>;
  const auto f = for_each(
      "f", [](Val<i64> i, In<Complex> z, In<Complex> w, Out<Complex> power) { power[i] = pow(z[i], w[i]); });
  const Device device = Device::open("check");
  const auto moving = [&](const std::vector<Complex>& at) {
    return Dual(Buffer(device, at), Buffer(device, std::vector<Complex>(2, 1)));
  };
  const Buffer<Complex> power(device, 2), slope(device, 2);
  device.launch(tangent(f), 2, moving({2, 0}), moving({0, 1}), Dual(power, slope));
  CHECK(std::abs(slope.read()[0] - std::log(2.0)) <= rounding_tolerance);
  CHECK(slope.read()[1] == Complex(1));
}

TEST_CASE("a product in a run-time loop has the right gradient, at any length") {
  const auto product = for_each("product", [](Val<i64> i, In<double> x, Out<double> y) {
    Var<double> p = 1;
    loop(0, x.size(), [&](Val<i64> k) { p *= x[k]; });
    y[i] = p;
  });
  on_each_device([&](const Device& device) {
    for (const int n : {0, 1, 3, 16, 17, 257, 4099}) {
      Numbers x(n), expected(n);  // powers of two, so that all is exact
      double all = 1;
      for (int k = 0; k < n; ++k) all *= x[k] = std::array{2.0, 4.0, 0.125, -1.0, 0.5, 0.5, 4.0}[k % 7];
      for (int k = 0; k < n; ++k) expected[k] = all / x[k];
      const Buffer x_bar = zeros(device, n);
      device.launch(adjoint(product), 1, Dual(Buffer(device, x), x_bar),
                    Dual(zeros(device, 1), Buffer(device, Numbers{1})));
      CHECK(x_bar.read() == expected);
    }
  });
}

TEST_CASE("n rounds cost n log n, and a sum no more than n") {
  const Device device = Device::open("check");
  const auto operations = [&](bool is_sum, int rounds) {
    const auto f = for_each("rounds", [&](Val<i64> i, Val<i32> n, In<double> x, Out<double> y) {
      Var<double> v = x[i];
      loop(0, n, [&](Val<i32>) { v = is_sum ? v + sin(x[i]) : sin(v); });
      y[i] = v;
    });
    const auto one = [&] { return Buffer(device, Numbers{1}); };
    set_check_options(device, {.profile = true});
    device.launch(adjoint(f), 1, rounds, Dual(one(), one()), Dual(one(), one()));
    const auto count = take_profile(device).at(0).total.float_operations;
    set_check_options(device, {});
    return count;
  };
  // In base 16, the round numbers have 2 digits and then 3, and the loop runs once for each and once
  // backwards.
  CHECK(operations(false, 4096) <= 16 * operations(false, 256) * 3 / 2);
  CHECK(operations(true, 4096) <= 16 * operations(true, 256));
}

TEST_CASE("loops with exits, local arrays and functions are differentiated") {
  const Function newton("newton", [](Val<double> square) {
    Var<double> root = 1 + square;
    loop([&] {
      const Val<double> next = (root + square / root) / 2;
      return_if(abs(next - root) < 1e-13, next);
      root = next;
    });
    return Val<double>(0);
  });
  check_slopes(map_of([&](Val<double> x) { return newton(x); }), {4, 0.25}, {0.25, 1});

  check_sample(for_each("exits",
                        [](Val<i64> i, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
                          LocalArray<double> state(3, y[i]);
                          Var<double> v = a;
                          loop(i, -1, -2, [&](Val<i64> k) {
                            continue_if(k % 5 == 1);
                            state[k % 3] = sin(state[(k + 1) % 3] * x[k] + v);
                            break_if(state[k % 3] > 0.99);
                            loop(0, k % 4, [&](Val<i64> j) { v = v * cos(state[j]); });
                          });
                          sums.add(i % 3, v * v);
                          return_if(i == 7);
                          y[i] = state[0] * state[2];
                        }),
               sample_size);
}

TEST_CASE("a buffer may be read after it is written") {
  check_sample(for_each("again",
                        [](Val<i64> i, Val<double> a, In<double> x, InOut<double> y, Accum<double>) {
                          y[6 * i] *= x[i];
                          when(x[i] > 0, [&] { y[6 * i + i % 2] = sin(y[6 * i]) * a; });
                          y[6 * i + 1] *= y[6 * i];
                        }),
               8);
  check_sample(for_each("rows",
                        [](Val<i64> i, Val<double> a, In<double> x, InOut<double> y, Accum<double>) {
                          loop(0, i % 7, [&](Val<i64> k) { y[6 * i + k] = sin(a * y[6 * i + k]) * x[k]; });
                        }),
               8);
  check_sample(
      for_each("linear", [](Val<i64> i, Val<double> a, In<double> x, InOut<double> y,
                            Accum<double>) { loop(0, i, [&](Val<i64> k) { y[i] += a * x[k] * x[i]; }); }),
      8);
}

TEST_CASE("what has no derivative, or no bounded one, is refused at its line") {
  const auto refused = [](const std::function<void(Val<i64>, In<double>, InOut<double>)>& body, int line,
                          std::string_view reason) {
    const auto f = for_each("f", [&](Val<i64> i, In<double> x, InOut<double> y) { body(i, x, y); },
                            {.labels = {"x", "y"}});
    const Device device = Device::open("check");
    const auto dual = [&] { return Dual(zeros(device, 4), zeros(device, 4)); };
    const std::string place = "items.cpp:" + std::to_string(line);
    check_error([&] { device.launch(adjoint(f), 1, dual(), dual()); },
                {"'f' cannot be differentiated", place, reason});
  };
  // clang-format off
  refused([](auto i, auto x, auto y) { loop(0, x.size(), [&](Val<i64> k) { y[i] *= x[k]; }); }, __LINE__, "unbounded tape");
  refused([](auto i, auto x, auto y) { y.atomic(0).max(x[i]); }, __LINE__, "not an addition");
  refused([](auto i, auto x, auto y) { y[1] = y.atomic(0).add(x[i]); }, __LINE__, "old value");
  refused([](auto i, auto x, auto y) { y[i] = bit_cast<double>(bit_cast<i64>(x[i]) + 1); }, __LINE__, "its bits");
  refused([](auto i, auto x, auto y) { y[i] = cast<double>(cast<half>(cast<float>(x[i])).bits); }, __LINE__, "its bits");
  refused([](auto i, auto x, auto y) { LocalArray<double> a(64, x[i]); loop(0, x.size(), [&](Val<i64> k) { a[k] *= a[k + 1]; }); y[i] = a[0]; }, __LINE__, "checkpoints of the loop");
  // clang-format on
}

}  // namespace
}  // namespace sennit::test
