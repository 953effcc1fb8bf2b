// A user's own rules for derivatives.

#include <sennit/function.hpp>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

/// A cube root from a guess in the bits, which has no derivative, and Newton's method.
Val<double> newton_root(Val<double> x) {
  Var<double> y = bit_cast<double>(bit_cast<i64>(x) / 3 + (i64{682} << 52));
  loop(0, 8, [&](Val<i32>) { y = (2 * y + x / (y * y)) / 3; });
  return y;
}

using Curve = Kernel<In<double>, Out<double>>;

template <class Mapping>
Curve curve_of(const Mapping& mapping) {
  return for_each("curve", [&](Val<i64> i, In<double> x, Out<double> y) { y[i] = mapping(x[i]); });
}

TEST_CASE("a function with a rule is not looked into") {
  const Function root("root", [](Val<double> x) { return newton_root(x); });
  const Curve ruled = curve_of(with_rule(root, [](Val<double>, Val<double> y) { return 1 / (3 * y * y); }));
  on_each_device([&](const Device& device) {
    const auto of = [&](double value) { return Buffer(device, Numbers{value}); };
    const Dual x(of(8), of(0)), y(of(0), of(6));
    device.launch(ruled, 1, x.value, y.value);
    device.launch(adjoint(ruled), 1, x, y);
    check_close({y.value.read()[0], x.shadow.read()[0]}, {2, 0.5});
    if (!device.is_simulated()) return;

    const Dual twice(Dual(of(8), of(1)), Dual(of(1), of(0))), result(Dual(of(0), of(0)), Dual(of(0), of(0)));
    device.launch(tangent(tangent(ruled)), 1, twice, result);
    check_close({result.value.shadow.read()[0], result.shadow.shadow.read()[0]}, {1.0 / 12, -1.0 / 144});
    const Buffer curvature = of(0);
    device.launch(tangent(adjoint(ruled)), 1, Dual(Dual(of(8), of(0)), Dual(of(1), curvature)),
                  Dual(of(0), of(1)));
    check_close(curvature.read(), {-1.0 / 144});
    const auto once_more = [&](const auto& dual) {
      return Dual(dual, Dual(Dual(of(1), of(0)), Dual(of(0), of(0))));
    };
    check_error(
        [&] { device.launch(tangent(tangent(tangent(ruled))), 1, once_more(twice), once_more(result)); },
        {"rules.cpp:", "this is the third"});
    check_error([&] { device.launch(adjoint(curve_of(root)), 1, x, y); }, {"through its bits"});
  });
}

TEST_CASE("a rule has a slope for each argument, and check_gradient finds a wrong one") {
  const auto distance_with = [](double sign) -> Sample {
    return for_each("distance", [=](Val<i64> i, Val<double> a, In<double> x, InOut<double> y, Accum<double>) {
      const auto scaled = with_rule([&](Val<double2> v, Val<double> by) { return a * by * length(v); },
                                    [&](Val<double2> v, Val<double> by, Val<double> result) {
                                      return std::tuple(v * (result / dot(v, v)), sign * result / by);
                                    });
      y[i] = scaled(Val<double2>{x[i], x[i + 1]}, y[i]);
    });
  };
  check_sample(distance_with(1), 40);
  CHECK(gradient_check_of(distance_with(-1), 40).error > 1);
}

TEST_CASE("a value can be kept out of the derivative, or be given a slope") {
  const Curve rounded =
      curve_of([](Val<double> x) { return with_slope(round(x), x, 1) * without_derivative(x); });
  const Device device = Device::open("check");
  const Dual x(Buffer(device, Numbers{2.75}), Buffer(device, Numbers{1})),
      y(zeros(device, 1), zeros(device, 1));
  device.launch(tangent(rounded), 1, x, y);
  CHECK(y.value.read() == Numbers{8.25});
  CHECK(y.shadow.read() == Numbers{2.75});
}

}  // namespace
}  // namespace sennit::test
