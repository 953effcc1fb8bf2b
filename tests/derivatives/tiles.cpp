// Derivatives through matrix tiles, and through 16-bit floats.

#include <numeric>
#include <sennit/tape.hpp>
#include <sennit/tile.hpp>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

using Rows = View<double, 2>;

TEST_CASE("attention by tiles, with a running softmax, is differentiated") {
  const auto attend = kernel(
      "attend", GroupSize{8},
      [](Group g, InView<double, 2> q, InView<double, 2> k, InView<double, 2> v, OutView<double, 2> out) {
        const Tile<double> queries({4, 3}, q, {4 * g.id(), 0});
        Tile<double> top({4, 1}, -1e3), total({4, 1}), sums({4, 2});
        loop(0, k.extent(0), 2, [&](Val<i64> first) {
          const Tile<double> scores = product(queries, transposed(Tile<double>({2, 3}, k, {first, 0})));
          const Tile<double> higher =
              top.map([](Val<double> a, Val<double> b) { return max(a, b); }, scores.reduce_rows(Maximum{}));
          const auto below = [](Val<double> x, Val<double> limit) { return exp(x - limit); };
          const Tile<double> weights = scores.map(below, higher), fading = top.map(below, higher);
          total = total * fading + weights.reduce_rows();
          sums *= fading;
          sums.add_product(transposed(Tile<double>(transposed(weights))),
                           Tile<double>({2, 2}, v, {first, 0}));
          top = higher;
        });
        (sums / total).store(out, {4 * g.id(), 0});
      });
  Numbers first;
  for (const Device& device : sample_devices()) {
    INFO("on ", device.name());
    const auto matrix = [&](i64 rows, i64 columns, u64 seed) {
      const auto part = [&](u64 which) {
        return Rows(Buffer(device, uniform_numbers(rows * columns, which)), {rows, columns});
      };
      return Dual(part(seed), part(seed + 4));
    };
    const auto q = matrix(7, 3, 1), k = matrix(6, 3, 2), v = matrix(6, 2, 3), out = matrix(7, 2, 4);
    if (first.empty()) check_agrees(check_gradient(attend, 2, q, k, v, out));

    const auto dot = [](const Rows& a, const Numbers& b) {
      const Numbers values = a.buffer().read();
      return std::inner_product(values.begin(), values.end(), b.begin(), 0.0);
    };
    first = out.shadow.buffer().read();
    const Numbers direction = k.shadow.buffer().read();
    const auto moved = matrix(7, 2, 5);
    device.launch(tangent(attend), 2, q.value, k, v.value, moved);
    device.launch(adjoint(attend, {.assigns = true}), 2, q, k, v, out);
    check_close({dot(k.shadow, direction)}, {dot(moved.shadow, first)});
  }
}

TEST_CASE("a product of half tiles is differentiated, at a size that matrix units take") {
  constexpr i64 side = 64, depth = 96;
  const auto layer =
      kernel("layer", GroupSize{128}, [](Group, InView<half, 2> a, InView<float, 2> b, OutView<float, 2> c) {
        Tile<float> sums({side, side});
        loop(0, a.extent(1), 32, [&](Val<i64> k) {
          sums.add_product(Tile<half>({side, 32}, a, {0, k}), cast<half>(Tile<float>({32, side}, b, {k, 0})));
        });
        sums.store(c, {0, 0});
      });
  // Small integers, whose sums halves hold exactly.
  const auto integers = [](i64 count, u64 seed) {
    std::vector<float> numbers;
    for (const double number : uniform_numbers(count, seed, -2, 3))
      numbers.push_back(static_cast<float>(std::floor(number)));
    return numbers;
  };
  const auto halves = [](const std::vector<float>& numbers) {
    return std::vector<half>(numbers.begin(), numbers.end());
  };
  const std::vector<float> left = integers(side * depth, 1), right = integers(depth * side, 2),
                           weights = integers(side * side, 3);
  std::vector<float> by_left = left, by_right = right;
  for (i64 i = 0; i < side * side * depth; ++i) {
    const i64 row = i / (side * depth), column = i / depth % side, k = i % depth;
    by_left[row * depth + k] += weights[row * side + column] * right[k * side + column];
    by_right[k * side + column] += weights[row * side + column] * left[row * depth + k];
  }
  for (const Device& device : sample_devices()) {
    INFO("on ", device.name());
    const auto dual = [&]<class T>(const std::vector<T>& values, i64 rows) {
      const auto view = [&] { return View<T, 2>(Buffer(device, values), {rows, std::ssize(values) / rows}); };
      return Dual(view(), view());
    };
    const auto a = dual(halves(left), side);
    const auto b = dual(right, depth);
    Tape tape(device.stream());
    tape.launch(layer, 1, a, b, dual(weights, side));
    tape.backward();
    CHECK(a.shadow.buffer().read() == halves(by_left));
    CHECK(b.shadow.buffer().read() == by_right);
  }
}

TEST_CASE("a prefix of halves is differentiated") {
  const auto running = kernel("running", GroupSize{1}, [](Group g, In<half> x, Out<float> y) {
    const Val<float> before = g.prefix(cast<float>(x[g.id()]), 0.0f);
    y[g.id()] = before * before;
  });
  const Device device = Device::open("check");
  const Dual x(Buffer(device, std::vector{half(1.0f), half(2.0f), half(4.0f)}), Buffer<half>(device, 3));
  const Dual y(Buffer<float>(device, 3), Buffer(device, std::vector(3, 1.0f)));
  device.launch(adjoint(running, {.assigns = true}), 3, x, y);
  CHECK(x.shadow.read() == std::vector{half(8.0f), half(6.0f), half(0.0f)});
}

TEST_CASE("a rounding to 16 bits has the slope 1") {
  const auto cubes = for_each("cubes", [](Val<i64> i, In<half> x, InOut<bfloat16> y, Out<half> z) {
    Var<half> power = 1;
    loop(0, 3, [&](Val<i32>) { power *= x[i]; });
    y[i] = y[i] * cast<bfloat16>(cast<float>(Val<half>(power)));
    when(i == 0, [&] { z[i] = select(x[i] > 0, x[i], Val<half>(power)); });
  });
  const Device device = Device::open("check");
  const auto dual = [&]<class T>(T, float value, float shadow) {
    return Dual(Buffer(device, std::vector{T(value), T(value)}),
                Buffer(device, std::vector{T(shadow), T(shadow)}));
  };
  const auto shadows = [](const auto&... each) {
    return std::vector{static_cast<float>(each.shadow.read()[0])...,
                       static_cast<float>(each.shadow.read()[1])...};
  };
  {
    const auto x = dual(half{}, 2, 1), z = dual(half{}, 0, 7);
    const auto y = dual(bfloat16{}, 3, 0.5f);
    device.launch(tangent(cubes), 2, x, y, z);
    CHECK(shadows(x, y, z) == std::vector<float>{1, 40, 1, 1, 40, 7});
    check_error([&] { device.launch(tangent(tangent(cubes)), 2, x, y, z); }, {"16-bit floats"});
    check_error([&] { check_gradient(cubes, 2, x, y, z); }, {"too coarse"});
  }
  for (const bool assigns : {false, true}) {
    const auto x = dual(half{}, 2, 1), z = dual(half{}, 0, 7);
    const auto y = dual(bfloat16{}, 3, 0.5f);
    device.launch(adjoint(cubes, {.assigns = assigns}), 2, x, y, z);
    CHECK(shadows(x, y, z) ==
          (assigns ? std::vector<float>{25, 4, 7, 18, 4, 7} : std::vector<float>{26, 4, 0, 19, 4, 7}));
  }

  const auto flips = for_each("flips", [](Val<i64> i, In<half> x, Out<float> y) {
    Val<half> turned = x[i];
    turned.bits = turned.bits ^ 0x8000;
    y[i] = cast<float>(turned) + cast<float>(x[i]);
  });
  check_error([&] { device.launch(adjoint(flips), 2, dual(half{}, 1, 0), dual(0.0f, 0, 1)); },
              {"tiles.cpp:", "through its bits"});
}

}  // namespace
}  // namespace sennit::test
