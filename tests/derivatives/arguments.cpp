// What a derivative can be launched with, and derivatives of derivatives.

#include <sennit/emit.hpp>

#include "derivatives/support.hpp"

struct Bead {
  float mass;
  sennit::i32 kind;
  sennit::double2 place;
};
SENNIT_STRUCT(Bead, mass, kind, place);

namespace sennit::test {
namespace {

struct Stretch {
  SENNIT_PARAMETERS((In<double>) x, (In<double>) rest, (Out<double>) energy, (Val<double>) stiffness);
};

const auto& cubes() {
  static const auto made = for_each(
      "cubes", [](Val<i64> i, Val<double> a, In<double> x, Out<double> y) { y[i] = a * x[i] * x[i] * x[i]; },
      {.labels = {"a", "x", "y"}});
  return made;
}

TEST_CASE("arguments outside a Dual are constants") {
  on_each_device([](const Device& device) {
    const Buffer x(device, Numbers{1, 2}), y = zeros(device, 2), dy = zeros(device, 2);
    device.launch(tangent(cubes()), 2, Dual(3.0, 1.0), x, Dual(y, dy));
    CHECK(y.read() == Numbers{3, 24});
    CHECK(dy.read() == Numbers{1, 8});
    const Buffer a_bar(device, Numbers{100});
    device.launch(adjoint(cubes()), 2, Dual(3.0, a_bar), x, Dual(y, dy));
    CHECK(a_bar.read() == Numbers{165});
    CHECK(dy.read() == Numbers{0, 0});
  });
}

TEST_CASE("derivatives nest") {
  const Device device = Device::open("check");
  const auto of = [&](double value) { return Buffer(device, Numbers{value}); };
  const Buffer second = of(0);
  device.launch(tangent(tangent(cubes())), 1, 1.0, Dual(Dual(of(5), of(1)), Dual(of(1), of(0))),
                Dual(Dual(of(0), of(0)), Dual(of(0), second)));
  CHECK(second.read() == Numbers{30});

  // At the minimum of (sqrt(x) - 2)^2 the gradient is zero, and the Hessian is not.
  const auto misfit =
      for_each("misfit", [](Val<i64> i, In<double> x, Out<double> y) { y[i] = pow(sqrt(x[i]) - 2, 2); });
  const Buffer gradient = of(0), curvature = of(0);
  device.launch(tangent(adjoint(misfit)), 1, Dual(Dual(of(4), gradient), Dual(of(1), curvature)),
                Dual(of(0), of(1)));
  CHECK(gradient.read() == Numbers{0});
  CHECK(curvature.read() == Numbers{0.125});
}

TEST_CASE("an adjoint's checkpoints leave room for its tangent") {
  const auto powers = for_each("powers", [](Val<i64> i, Val<i32> n, In<double> x, Out<double> y) {
    Var<double3> p = Val<double3>{1, 1, 1};
    loop(0, n, [&](Val<i32>) { p *= x[i]; });
    y[i] = p.x + p.y + p.z;
  });
  const Device device = Device::open("check");
  const auto of = [&](double value) { return Buffer(device, Numbers{value}); };
  const Buffer curvature = of(0);
  device.launch(tangent(adjoint(powers)), 1, 40, Dual(Dual(of(1), of(0)), Dual(of(1), curvature)),
                Dual(of(0), of(1)));
  CHECK(curvature.read() == Numbers{3 * 40 * 39});

  const auto roomy = for_each("roomy", [](Val<i64> i, In<double> x, Out<double> y) {
    const LocalArray<double> copies(300, x[i]);
    y[i] = copies[i];
  });
  check_error([&] { device.launch(tangent(roomy), 1, Dual(of(1), of(1)), Dual(of(0), of(0))); },
              {"'roomy' cannot be differentiated", "arguments.cpp", "needs 4800 bytes"});
}

TEST_CASE("grids and views are differentiated") {
  const auto smooth =
      for_each_2d("smooth", [](Val<i64> y, Val<i64> x, InView<double, 2> u, OutView<double, 2> v) {
        v(y, x) = u(y, x) * u(y + 1, x) - u(y, x + 1);
      });
  on_each_device([&](const Device& device) {
    const auto view = [&](const Numbers& values, i64 side) {
      return View<double, 2>(Buffer(device, values), {side, side});
    };
    const Dual u(view({1, 2, 3, 4, 5, 6, 7, 8, 9}, 3), view(Numbers(9), 3));
    const Dual v(view(Numbers(4), 2), view(Numbers(4, 1), 2));
    device.launch(adjoint(smooth), {2, 2}, u, v);
    CHECK(u.shadow.buffer().read() == Numbers{4, 4, -1, 8, 9, -1, 4, 5, 0});
    if (!device.is_simulated()) return;
    check_agrees(check_gradient(smooth, {2, 2}, u, v));
    const Dual turned(u.value, View<double, 2>(u.shadow.buffer(), {3, 3}, {2, 1}));
    check_error([&] { device.launch(tangent(smooth), {2, 2}, turned, v); }, {"other extents or strides"});
  });

  const auto squares = for_each_nd<4>("squares", [](Val<i64> w, Val<i64>, Val<i64>, Val<i64> x,
                                                    InOut<double> a) { a[2 * w + x] *= a[2 * w + x]; });
  const Device device = Device::open("check");
  const Dual a(Buffer(device, Numbers{1, 2, 3, 4}), Buffer(device, Numbers(4, 1)));
  device.launch(adjoint(squares), {2, 1, 1, 2}, a);
  CHECK(a.shadow.read() == Numbers{2, 4, 6, 8});
}

TEST_CASE("structs, lists and parameter structs have shadows") {
  const Device device = Device::open("check");
  const auto moments = for_each("moments",
                                [](Val<i64> i, Val<Bead> origin, const std::vector<Val<double>>& weights,
                                   const std::vector<In<Bead>>& beads, Out<double> y) {
                                  const Val<Bead> bead = beads[1][i];
                                  y[i] = weights[1] * bead.mass * origin.mass * cast<double>(bead.kind) *
                                         length(bead.place - origin.place);
                                },
                                {.lengths = {2, 2}});
  const auto one = [&](Bead bead) { return Buffer(device, std::vector{bead}); };
  const Dual origin(Bead{2, 0, {1, 1}}, one({}));
  const Dual weights(Numbers{0, 0.5}, zeros(device, 2));
  const Dual beads(std::vector{one({}), one({3, 5, {4, 5}})}, std::vector{one({}), one({})});
  const Dual y(zeros(device, 1), Buffer(device, Numbers{1}));
  device.launch(adjoint(moments), 1, origin, weights, beads, y);
  const Bead by_bead = beads.shadow[1].read()[0], by_origin = origin.shadow.read()[0];
  check_close({by_bead.mass, by_bead.place.x, by_origin.mass, by_origin.place.y}, {25, 9, 37.5, -12});
  CHECK(weights.shadow.read() == Numbers{0, 150});
  // A float's gradient is rounded to a float.
  CHECK(check_gradient(moments, 1, origin, weights, beads, y).error <= 0x1p-23 + difference_tolerance);

  const auto energy = for_each(
      "energy", [](Val<i64> i, const Stretch& s) { s.energy[i] = s.stiffness * pow(s.x[i] - s.rest[i], 2); });
  const auto of = [&](double value) { return Buffer(device, Numbers{value}); };
  const Dual stretch(Stretch::Arguments{of(5), of(2), of(0), 10}, Stretch::Arguments{of(1), {}, of(0), 1});
  device.launch(tangent(energy), 1, stretch);
  CHECK(stretch.shadow.energy.read() == Numbers{69});
}

TEST_CASE("the floats and doubles of a struct get their sums under every option") {
  const auto weigh = for_each("weigh", [](Val<i64> i, Val<Bead> a, In<Bead> beads, Out<double> y) {
    const Val<Bead> b = beads[i * i % 2];
    y[i] = a.mass * b.place.x + a.place.y * b.mass;
  });
  for (const Device& device : sample_devices()) {
    for (const AdjointOptions options : {AdjointOptions{}, {.reproducible = true}, {.assigns = true}}) {
      INFO("on ", device.name(), ", assigns ", options.assigns, ", reproducible ", options.reproducible);
      const Bead bead{2, 0, {3, 5}};
      const Dual a(bead, Buffer(device, std::vector<Bead>(1)));
      const Dual beads(Buffer(device, std::vector(2, bead)), Buffer(device, std::vector<Bead>(2)));
      device.launch(adjoint(weigh, options), 3, a, beads,
                    Dual(zeros(device, 3), Buffer(device, Numbers(3, 1))));
      const auto numbers = [](const Bead& each) { return Numbers{each.mass, each.place.x, each.place.y}; };
      CHECK(numbers(a.shadow.read()[0]) == Numbers{9, 0, 6});
      CHECK(numbers(beads.shadow.read()[0]) == Numbers{10, 4, 0});
    }
  }
}

TEST_CASE("a shadow that does not fit, or is missing, is refused") {
  const Device device = Device::open("check");
  const Buffer x = zeros(device, 2), y = zeros(device, 2);
  check_error([&] { device.launch(adjoint(cubes()), 2, 1.0, Dual(x, zeros(device, 3)), y); },
              {"cubes_adjoint", "the shadow of 'x' has 3 elements, and not 2"});
  check_error([&] { device.launch(adjoint(cubes()), 2, 1.0, Dual(x, x), y); },
              {"'x' and 'shadow of x' overlap"});
  const auto relay = for_each("relay", [](Val<i64> i, InOut<double> values, InOut<double> spare) {
    spare[i] = values[i];
    values[i] = 2 * spare[i];
  });
  check_error([&] { device.launch(tangent(relay), 2, Dual(x, zeros(device, 2)), y); },
              {"arguments.cpp:", "pass it in a Dual"});
}

TEST_CASE("inputs may share a shadow, or a part of one") {
  const auto multiply = for_each("multiply", [](Val<i64> i, Val<double> p, Val<double> q, In<double> a,
                                                In<double> b, Out<double> y) { y[i] = p * q * a[i] * b[i]; });
  for (const Device& device : sample_devices()) {
    for (const bool assigns : {false, true}) {
      INFO("on ", device.name(), assigns ? ", assigning" : "");
      const Dual x(Buffer(device, Numbers{2, 3, 5}), Buffer(device, Numbers{100, 100, 100}));
      const Dual p(2.0, Buffer(device, Numbers{100}));
      const auto from = [&](i64 first) { return Dual(x.value.slice(first, 2), x.shadow.slice(first, 2)); };
      device.launch(adjoint(multiply, {.assigns = assigns}), 2, p, p, from(0), from(1),
                    Dual(zeros(device, 2), Buffer(device, Numbers{1, 1})));
      const double old = assigns ? 0 : 100;
      CHECK(x.shadow.read() == Numbers{old + 4 * 3, old + 4 * (2 + 5), old + 4 * 3});
      CHECK(p.shadow.read() == Numbers{old + 4 * (6 + 15)});
    }
  }

  const Device device = Device::open("check");
  const Dual x(zeros(device, 2), zeros(device, 2));
  check_error([&] { device.launch(adjoint(multiply), 2, 1.0, 1.0, x, x, Dual(zeros(device, 2), x.shadow)); },
              {"overlap"});
  const auto of_halves = for_each("of_halves", [](Val<i64> i, In<half> a, In<half> b, Out<float> y) {
    y[i] = cast<float>(a[i]) * cast<float>(b[i]);
  });
  const Dual h(Buffer(device, std::vector{half(3.0f)}), Buffer(device, std::vector{half(1.0f)}));
  device.launch(adjoint(of_halves), 1, h, h,
                Dual(Buffer<float>(device, 1), Buffer(device, std::vector{1.0f})));
  CHECK(static_cast<float>(h.shadow.read()[0]) == 7);
}

TEST_CASE("check_gradient names the element at a kink") {
  const Device device = Device::open("check");
  const auto sizes =
      for_each("sizes", [](Val<i64> i, In<float> x, Out<float> y) { y[i] = abs(x[i]); }, {.labels = {"x"}});
  const auto dual = [&] {
    return Dual(Buffer(device, std::vector<float>{1, -2, 0, 3}), Buffer<float>(device, 4));
  };
  const GradientCheck check = check_gradient(sizes, 4, dual(), dual());
  CHECK(check.parameter == "x");
  CHECK(check.element == 2);
  CHECK(check.difference == 0);
  CHECK(check.error >= 1.0 / 3);  // the weights are from 0.5 to 1.5
  CHECK(check.compared == 4);
}

TEST_CASE("a derivative is made once, and can be emitted") {
  CHECK(&adjoint(cubes()).state() == &adjoint(cubes()).state());
  CHECK(emit(adjoint(cubes()), "opencl").find("cubes_adjoint") != std::string::npos);
}

TEST_CASE("the kernels of an adjoint's launch can be prepared and emitted, in stages too") {
  const auto relay =
      kernel("relay", GroupSize{4}, [](Group g, In<double> x, InOut<double> spare, Out<double> y) {
        g.each([&](Val<i32> t) { spare[t] = exp(x[t]); });
        g.each([&](Val<i32> t) { y[t] = spare[3 - t] * spare[t]; });
      });
  CHECK(emit(adjoint(relay), "ir").find("load record of") != std::string::npos);
  const auto halves = for_each("halves", [](Val<i64> i, In<half> x, Out<half> y) { y[i] = sin(x[i]); });
  CHECK(emit(adjoint(halves), "ir").find("cos") != std::string::npos);

  const auto differences =
      for_each("differences", [](Val<i64> i, In<double> x, Out<double> y) { y[i] = x[i + 1] - x[i]; });
  const Device device = Device::open("check");
  const auto ones = [&](i64 count) { return Dual(zeros(device, count), Buffer(device, Numbers(count, 1))); };
  const auto x = ones(5), y = ones(4);
  std::vector<std::string> names;
  for (const AnyKernel& each : prepare(device, [&](const Stream& stream) {
         stream.launch(adjoint(relay), 1, x, ones(4), y);
         for (int n = 0; n < 2; ++n) stream.launch(adjoint(differences), 4, x, y);
       })) {
    if (emit(each, "opencl").find(each.name()) != std::string::npos) names.emplace_back(each.name());
  }
  CHECK(names == std::vector<std::string>{"relay", "relay_adjoint", "differences_adjoint_gather",
                                          "differences_adjoint"});
  CHECK(y.shadow.read() == Numbers(4, 1));
}

}  // namespace
}  // namespace sennit::test
