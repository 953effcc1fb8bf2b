// Functions of a complex value, against <complex> in long double.

#include <random>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"

using namespace sennit;

namespace {

using Exact = std::complex<long double>;

/// Each function is a few steps, none of which cancels in the magnitude. The longest is tanh: the tangent's 5
/// ulp enter 3 times and the hyperbolic sine's 4 enter 4 times, with 10 roundings. An ulp is at most epsilon.
constexpr int allowed_epsilons = 3 * 5 + 4 * 4 + 10 / 2;

template <class T>
std::vector<std::complex<T>> complex_arguments() {
  std::vector<std::complex<T>> values{{1, 2},  {T(1.0001), T(1e-4)}, {T(0.6), T(0.8)},
                                      {25, 1}, {1, T(1e-30)},        {T(1e-30), 1}};
  for (const T x : {T(-3), T(-0.5), T(0.5), T(3)}) {
    for (const T zero : {T(0), -T(0)})
      values.insert(values.end(), {{x, zero}, {zero, x}});  // both sides of each cut
  }
  std::mt19937 random(3);
  const auto part = [&] {
    return std::ldexp(std::uniform_real_distribution<T>(-1, 1)(random), static_cast<int>(random() % 26) - 20);
  };
  while (values.size() < 300) values.push_back({part(), part()});
  return values;
}

template <class T>
void check_complex_functions() {
  using Complex = std::complex<T>;
  std::vector<std::pair<const char*, Exact (*)(const Exact&)>> peers;
#define PEER(name) peers.emplace_back(#name, [](const Exact& z) { return std::name(z); });
  SENNIT_COMPLEX_FUNCTIONS(PEER)
#undef PEER
  const int count = static_cast<int>(peers.size());
  const auto apply = for_each("functions", [=](Val<i64> i, In<Complex> z, Out<Complex> results) {
    int place = 0;
#define APPLY(name) results[i * count + place++] = name(z[i]);
    SENNIT_COMPLEX_FUNCTIONS(APPLY)
#undef APPLY
  });
  const std::vector<Complex> arguments = complex_arguments<T>();
  test::on_each_device([&](const Device& device) {
    const Buffer<Complex> results(device, std::ssize(arguments) * count);
    device.launch(apply, std::ssize(arguments), Buffer(device, arguments), results);
    const std::vector<Complex> found = results.read();
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto& [name, peer] = peers[i % count];
      const Exact z = arguments[i / count];
      const Exact exact = peer(z);
      if (std::abs(Exact(found[i]) - exact) <=
          allowed_epsilons * std::numeric_limits<T>::epsilon() * std::abs(exact))
        continue;
      FAIL_CHECK(std::string(name), "(", z.real(), ", ", z.imag(), ") is ", found[i].real(), ", ",
                 found[i].imag(), ", not ", exact.real(), ", ", exact.imag());
    }
  });
}

}  // namespace

TEST_CASE("elementary functions of complex numbers") {
  check_complex_functions<float>();
  check_complex_functions<double>();
}

TEST_CASE("complex powers, roots and logarithms at zero and at the ends of the range") {
  using Complex = std::complex<float>;
  const auto apply = for_each("edges", [](Val<i64>, InOut<Complex> z) {
    const Val<Complex> zero = z[0], base = z[1], huge = z[2], tiny = z[3];
    z.store_chunk(0, {pow(zero, 2), pow(zero, zero), sqrt(zero), pow(base, Complex(0.5f, 1)), sqrt(huge),
                      log(huge), sqrt(tiny), log(tiny)});
  });
  const Complex base(1, 2), huge(-3e38f, 3e38f), tiny(1e-44f, -3e-44f);
  const std::vector<Exact> exact{0,
                                 1,
                                 0,
                                 std::pow(Exact(base), Exact(0.5, 1)),
                                 std::sqrt(Exact(huge)),
                                 std::log(Exact(huge)),
                                 std::sqrt(Exact(tiny)),
                                 std::log(Exact(tiny))};
  test::on_each_device([&](const Device& device) {
    const Buffer z(device, std::vector<Complex>{0, base, huge, tiny, 0, 0, 0, 0});
    device.launch(apply, 1, z);
    const std::vector<Complex> found = z.read();
    for (std::size_t i = 0; i < exact.size(); ++i)
      CHECK_MESSAGE(std::abs(Exact(found[i]) - exact[i]) <= allowed_epsilons * 0x1p-23 * std::abs(exact[i]),
                    "result ", i);
  });
}

TEST_CASE("a real operand has no imaginary part") {
  using Complex = std::complex<float>;
  const auto mix = for_each("mix", [](Val<i64>, InOut<Complex> z) {
    z[0] = sqrt(1 - z[0]);
    z[1] = sqrt(z[1] + 0.0f);
    z[2] *= z[3].real();
    z[3] = 4 / z[3] / 2;
  });
  test::on_each_device([&](const Device& device) {
    const Buffer z(device, std::vector<Complex>{5, {-4, -0.0f}, {INFINITY, 1}, 2});
    device.launch(mix, 1, z);
    CHECK(z.read() == std::vector<Complex>{{0, -2}, {0, -2}, {INFINITY, 2}, 1});
  });
}
