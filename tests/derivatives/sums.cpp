// How an adjoint's sums are made: by owners, by gathers, in a fixed order, or in place of what was there.

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <sennit/check.hpp>
#include <sennit/recording.hpp>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

/// Eighths, whose sums and products are exact in any order.
Numbers eighths(i64 count, u64 seed) {
  Numbers numbers = uniform_numbers(count, seed, -16, 16);
  for (double& number : numbers) number = std::floor(number) / 8;
  return numbers;
}

using SizedMap = Kernel<Val<i64>, In<double>, Out<double>>;
using SizedGridMap = GridKernel<2, Val<i64>, In<double>, Out<double>>;

/// Compares the adjoint, in each of its forms, with the columns of J that the tangent gives.
template <class Traced, class Count>
void check_against_tangent(const Traced& map, const Count& count, i64 n, i64 inputs, i64 outputs) {
  INFO(map.name(), " for ", n);
  const Numbers x = eighths(inputs, 1), weights = eighths(outputs, 2), before = eighths(inputs, 3);
  const Device interpreter = Device::open("check");
  Numbers expected(inputs), added = before;
  for (i64 column = 0; column < inputs; ++column) {
    Numbers direction(inputs);
    direction[column] = 1;
    const Dual y(zeros(interpreter, outputs), zeros(interpreter, outputs));
    interpreter.launch(tangent(map), count, n, Dual(Buffer(interpreter, x), Buffer(interpreter, direction)),
                       y);
    const Numbers slopes = y.shadow.read();
    for (i64 row = 0; row < outputs; ++row) expected[column] += slopes[row] * weights[row];
    added[column] += expected[column];
  }
  for (const Device& device : sample_devices()) {
    for (const AdjointOptions options : {AdjointOptions{}, {.assigns = true}, {.reproducible = true}}) {
      if (!device.is_simulated() && (options.assigns || options.reproducible) &&
          device.traits().kind == Traits::Kind::cpu)
        continue;
      INFO("on ", device.name(), ", assigns ", options.assigns, ", reproducible ", options.reproducible);
      const Dual input(Buffer(device, x),
                       options.assigns ? Buffer<double>(device, inputs) : Buffer(device, before));
      const Dual output(zeros(device, outputs), Buffer(device, weights));
      device.launch(adjoint(map, options), count, n, input, output);
      CHECK(input.shadow.read() == (options.assigns ? expected : added));
      CHECK(output.shadow.read() == (options.assigns ? weights : Numbers(outputs)));
    }
  }
}

TEST_CASE("stencils in one dimension have the adjoint of their tangent") {
  const auto check = [](const SizedMap& map, i64 more_inputs, i64 factor = 1) {
    check_against_tangent(map, i64{37}, 37, factor * 37 + more_inputs, 37);
  };
  check(for_each("shifts", [](Val<i64> i, Val<i64>, In<double> x,
                              Out<double> y) { y[i] = x[i] * x[i + 1] - x[i + 20]; }),
        22);
  check(for_each("edges",
                 [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) {
                   y[i] = x.load_or(i - 1, 1) * x[min(i + 2, n - 1)] +
                          x[(i + n - 3) % n] * x[select(i == 0, n - 1, i - 1)] + x[n - 1 - i];
                 }),
        0);
  check(for_each("pairs",
                 [](Val<i64> i, Val<i64>, In<double> x, Out<double> y) {
                   y[i] = x[2 * i] * x[2 * i + 1] + x[2 * cast<i32>(i) + 2] + x[0] + x[cast<u8>(i + 250) % 8];
                 }),
        1, 2);
  check(for_each("window",
                 [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) {
                   Var<double> sum = 0;
                   loop(0, n / 7, [&](Val<i64> k) { sum += x[i + k] * x[i]; });
                   y[i] = sum;
                 }),
        4);
}

TEST_CASE("sums over all pairs have the adjoint of their tangent") {
  const SizedMap pairs = for_each("all_pairs", [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) {
    Var<double> sum = 0;
    loop(0, cast<i32>(n),
         [&](Val<i32> j) { when(i != j, [&] { sum += pow(x[2 * j] - x[2 * i], 2) * x[2 * j + 1]; }); });
    y[i] = sum;
  });
  check_against_tangent(pairs, i64{19}, 19, 38, 19);
  // A GPU takes such rounds four at a time, and the rest one by one.
  const SizedMap halved = for_each("halved", [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) {
    Var<double> sum = 0;
    loop(0, n, [&](Val<i64> j) { sum += x[i] * x[j] / cast<double>(i64{1} << (i + j) % 3); });
    y[i] = sum;
  });
  for (const i64 n : {3, 20, 23}) check_against_tangent(halved, n, n, n, n);
  // Here each round needs what the others add up to.
  const SizedMap squared = for_each("squared", [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) {
    Var<double> sum = 0;
    loop(0, n, [&](Val<i64> j) { sum += x[n + i * n + j] * x[j]; });
    y[i] = sum * sum;
  });
  check_against_tangent(squared, i64{5}, 5, 30, 5);
}

TEST_CASE("stencils on grids have the adjoint of their tangent") {
  const SizedGridMap torus = for_each_2d("torus", [](Val<i64> r, Val<i64> c, Val<i64> n, In<double> x,
                                                     Out<double> y) {
    const auto at = [&](Val<i64> row, Val<i64> column) { return x[clamp(row, 0, 4) * n + (column + n) % n]; };
    y[r * n + c] = at(r - 1, c) * at(r, c + 1) + at(r + 1, c - 1) - at(r, c);
  });
  for (const i64 n : {1, 2, 9}) check_against_tangent(torus, std::array<i64, 2>{5, n}, n, 5 * n, 5 * n);
  const SizedGridMap turned =
      for_each_2d("turned", [](Val<i64> r, Val<i64> c, Val<i64> n, In<double> x, Out<double> y) {
        y[r * n + c] = x[(c + 1) * 7 + r] * x[c * 7 + r + 2];
      });
  check_against_tangent(turned, std::array<i64, 2>{4, 6}, 6, 49, 24);
  const SizedMap flat = for_each("flat", [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) {
    const Val<i64> r = i / n, c = i % n;
    y[i] = x[r * n + (c + 1) % n] * x[max(r - 1, 0) * n + c];
  });
  check_against_tangent(flat, i64{35}, 7, 35, 35);
}

TEST_CASE("groups that own their elements, or share them, have the adjoint of their tangent") {
  const SizedMap rows = kernel("rows", GroupSize{4}, [](Group g, Val<i64> n, In<double> x, Out<double> y) {
    const auto own = g.per_item<double>();
    g.each([&](Val<i32> t) { own[0] = x[g.id() * n + t] * x[g.id() * n + t + 4]; });
    const Val<double> total = g.reduce(own);
    g.each([&](Val<i32> t) {
      for (const int k : {0, 4}) y[g.id() * 8 + t + k] = total * x[g.id() * n + t + k];
    });
  });
  const SizedMap long_rows =
      kernel("long_rows", GroupSize{4}, [](Group g, Val<i64> n, In<double> x, Out<double> y) {
        const auto own = g.per_item<double>();
        g.each([&](Val<i32> t) {
          own[0] = 0;
          loop(t, 10, g.size(), [&](Val<i32> c) { own[0] += x[g.id() * n + c]; });
        });
        g.each(10, [&](Val<i32> c) { own[0] += x[g.id() * n + c] * x[g.id() * n + c]; });
        const Val<double> total = g.reduce(own);
        g.each(10, [&](Val<i32> c) { y[g.id() * 10 + c] = total * x[g.id() * n + c]; });
      });
  for (const i64 n : {10, 9}) check_against_tangent(long_rows, i64{3}, n, 2 * n + 10, 30);
  for (const i64 n : {8, 6, 0}) check_against_tangent(rows, i64{3}, n, 2 * n + 8, 24);
}

TEST_CASE("random affine indices have the adjoint of their tangent") {
  const Device device = Device::open("check");
  const auto affine = for_each_2d("affine", [](Val<i64> r, Val<i64> c, Val<long3> a, Val<long3> b,
                                               Val<i64> rounds, In<double> x, Accum<double> y) {
    loop(0, rounds, [&](Val<i64> k) {
      y.add(0, x[100 + r * a.x + c * a.y + k * a.z] * x[103 + r * b.x + c * b.y + k * b.z] *
                   cast<double>(r + 2 * c + 5 * k));
    });
  });
  std::mt19937_64 random(19);
  const auto pick = [&](i64 count) { return static_cast<i64>(random() % count); };
  const auto stride = [&] { return std::array{-6, -2, -1, 0, 1, 1, 2, 3, 6, 12}.at(pick(10)); };
  const Numbers x = eighths(256, 4);
  for (int trial = 0; trial < 60; ++trial) {
    INFO("trial ", trial);
    const long3 a{stride(), stride(), stride()};
    const long3 b = pick(2) == 0 ? a : long3{stride(), stride(), stride()};
    const i64 rows = 1 + pick(5), columns = 1 + pick(6), rounds = 1 + pick(3);
    Numbers expected(256);
    for (i64 i = 0; i < rows * columns * rounds; ++i) {
      const i64 r = i % rows, c = i / rows % columns, k = i / rows / columns;
      const i64 first = 100 + r * a.x + c * a.y + k * a.z, second = 103 + r * b.x + c * b.y + k * b.z;
      expected.at(first) += x.at(second) * static_cast<double>(r + 2 * c + 5 * k);
      expected.at(second) += x.at(first) * static_cast<double>(r + 2 * c + 5 * k);
    }
    const Dual input(Buffer(device, x), zeros(device, 256));
    device.launch(adjoint(affine), {rows, columns}, a, b, rounds, input,
                  Dual(zeros(device, 1), Buffer(device, Numbers{1})));
    CHECK(input.shadow.read() == expected);
  }
}

/// A product of two neighbours, and sums of more, each with its own treatment of the edges.
Val<double> random_stencil(std::mt19937_64& random, Val<i64> r, Val<i64> c,
                           InView<double, 2, Contiguous::none> u) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  const auto near = [&](Val<i64> at, Val<i64> extent) -> Val<i64> {
    const Val<i64> moved = pick(4) == 0 ? extent - 1 - at : at + (pick(5) - 2);
    switch (pick(5)) {
      case 0: return clamp(moved, 0, extent - 1);
      case 1: return (moved + 2 * extent) % extent;
      case 2: return min(abs(moved), extent - 1);
      case 3: return cast<i32>(moved);
      default: return moved;
    }
  };
  const auto neighbour = [&](Val<i64> further) {
    const Val<i64> row = near(r, u.extent(0)), column = near(c + further, u.extent(1));
    return u.flat().load_or(pick(8) == 0 ? u.at({column, row}) : u.at({row, column}), 1);
  };
  Var<double> sum = neighbour(0) * neighbour(0);
  for (int left = pick(3); left > 0; --left) {
    const int kind = pick(3);
    if (kind == 0) loop(-1, u.extent(1) % 3, [&](Val<i64> k) { sum += neighbour(k); });
    if (kind == 1) when((r + c) % 3 != 0, [&] { sum -= neighbour(0); });
    if (kind == 2) sum *= neighbour(0);
  }
  return sum;
}

TEST_CASE("random stencils have the adjoint of their tangent") {
  const Device device = Device::open("check");
  const char* const wanted = std::getenv("SENNIT_STENCIL_SEEDS");
  set_check_options(device, {.ignored = {Finding::Kind::host_state}});
  for (u64 seed = 0; seed < (wanted != nullptr ? std::stoull(wanted) : 40); ++seed) {
    INFO("seed ", seed);
    static std::mt19937_64 random;  // so that the lambda captures nothing, and is traced once
    random.seed(seed);
    const auto stencil = for_each_2d(
        "random_stencil", [](Val<i64> r, Val<i64> c, InView<double, 2, Contiguous::none> u,
                             InOutView<double, 2> v) { v(r, c) += random_stencil(random, r, c, u); });
    const auto pick = [&](i64 count) { return static_cast<i64>(random() % count); };
    const std::array<i64, 2> extents{1 + pick(9), 1 + pick(12)},
        grid{extents[0] + pick(2), std::max<i64>(extents[1] - pick(3), 1)};
    const std::array strides = pick(3) == 0 ? std::array<i64, 2>{1, extents[0]}
                                            : std::array<i64, 2>{pick(6) == 0 ? 0 : extents[1] + pick(3), 1};
    const auto input = [&](u64 which) {
      return View<double, 2>(Buffer(device, eighths(160, which)), extents, strides);
    };
    const auto output = [&](u64 which) { return View<double, 2>(Buffer(device, eighths(160, which)), grid); };
    const Dual moved(output(1), View<double, 2>(zeros(device, 160), grid));
    const Dual u(input(2), input(3));
    device.launch(tangent(stencil), grid, Dual(input(2), input(4)), moved);
    device.launch(adjoint(stencil, {.reproducible = seed % 4 == 0}), grid, u, Dual(output(1), output(5)));
    const auto dot = [](const Numbers& a, const Numbers& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    CHECK(dot(moved.shadow.buffer().read(), eighths(160, 5)) ==
          dot(u.shadow.buffer().read(), eighths(160, 4)) - dot(eighths(160, 3), eighths(160, 4)));
  }
  set_check_options(device, {});
}

TEST_CASE("a stencil's adjoint, and that of all pairs, gather and use no atomic operation") {
  const Device device = Device::open("check");
  const SizedMap mixed = for_each("mixed", [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) {
    Var<double> sum = x.load_or(i - 1, 0) * x[i + 1];
    loop(0, n, [&](Val<i64> j) { sum += x[i] * x[j]; });
    y[i] = sum;
  });
  set_check_options(device, {.profile = true});
  device.launch(adjoint(mixed), 40, 40, Dual(zeros(device, 41), zeros(device, 41)),
                Dual(zeros(device, 40), zeros(device, 40)));
  const auto profiles = take_profile(device);
  set_check_options(device, {});
  REQUIRE(profiles.size() == 2);
  for (const auto& profile : profiles) CHECK(profile.total.atomics == 0);
}

// CMakeLists.txt also runs this to record a bundle, and then from it.
TEST_CASE("an adjoint can be replayed, and be bundled for other sizes") {
  const auto apart =
      for_each("apart", [](Val<i64> i, Val<i64> n, In<double> x, Out<double> y) { y[i] = x[i] * x[i + n]; });
  const Device device = Device::open("serial");
  const i64 n = std::getenv("SENNIT_POSE") != nullptr ? 1 : 2;
  const Dual x(Buffer(device, Numbers{1, 2, 3, 4, 5}), zeros(device, 5));
  const Dual y(zeros(device, 3), zeros(device, 3));
  const Recording recording(device, [&](const Stream& stream) {
    stream.fill(y.shadow, 1);
    stream.launch(adjoint(apart), 3, n, x, y);
  });
  for (int time = 0; time < 2; ++time) device.stream().replay(recording);
  CHECK(x.shadow.read() == (n == 1 ? Numbers{4, 8, 12, 6, 0} : Numbers{6, 8, 12, 4, 6}));
}

TEST_CASE("a long elementwise adjoint reaches each element once") {
  constexpr i64 count = (1 << 20) + 5;  // from which a GPU's items take several each
  const auto inverse =
      for_each("inverse", [](Val<i64> i, In<float> x, Out<float> y) { y[i] = cast<float>(i) / x[i]; });
  std::vector<float> expected(count);
  for (i64 i = 0; i < count; ++i) expected[i] = 1 - static_cast<float>(i) / 4;
  for (const Device& device : sample_devices()) {
    if (device.is_simulated()) continue;
    const auto dual = [&](float value) {
      return Dual(Buffer(device, std::vector(count, value)), Buffer(device, std::vector(count, 1.0f)));
    };
    const auto x = dual(2), y = dual(0);
    device.launch(adjoint(inverse), count, x, y);
    CHECK(x.shadow.read() == expected);
    CHECK(y.shadow.read() == y.value.read());
  }
}

TEST_CASE("a gather leaves alone what lies around a window") {
  const auto smooth =
      for_each_2d("smooth", [](Val<i64> y, Val<i64> x, InView<double, 2> u, OutView<double, 2> v) {
        v(y, x) = u.flat().load_or(u.at({y, x - 1}), 0) + 2 * u.flat().load_or(u.at({y + 1, x}), 0);
      });
  const Device device = Device::open("check");
  const auto window = [](const Buffer<double>& all) {
    return View<double, 2>(all, {4, 5}).window({1, 1}, {2, 3});
  };
  const Buffer<double> gradient(device, 20);  // `check` would report a read of the rest
  for (const i64 row : {1, 2}) gradient.slice(5 * row + 1, 3).fill(0);
  const Dual u(window(zeros(device, 20)), window(gradient));
  const Dual v(View<double, 2>(zeros(device, 6), {2, 3}),
               View<double, 2>(Buffer(device, Numbers(6, 1)), {2, 3}));
  device.launch(adjoint(smooth), {2, 3}, u, v);
  CHECK(gradient.slice(6, 3).read() == Numbers{1, 1, 0});
  CHECK(gradient.slice(11, 3).read() == Numbers{3, 3, 2});
  check_error(
      [&] {
        device.launch(adjoint(smooth, {.assigns = true}), {2, 3}, u, v);
      },
      {"does not fill its buffer"});
}

TEST_CASE("an adjoint that assigns keeps the gradient by a result that is written twice") {
  const auto twice = for_each("twice", [](Val<i64> i, Val<double> a, In<double> x, Out<double> y) {
    y[i] = 5 * x[i];
    when(x[i] > 1, [&] { y[i] = a * x[i]; });
  });
  const Device device = Device::open("check");
  const Dual a(3.0, Buffer<double>(device, 1));
  const Dual x(Buffer(device, Numbers{1, 2, 4}), Buffer<double>(device, 3));
  const Dual y(zeros(device, 2), Buffer(device, Numbers{1, 10}));
  device.launch(adjoint(twice, {.assigns = true}), 2, a, x, y);
  CHECK(a.shadow.read() == Numbers{20});
  CHECK(x.shadow.read() == Numbers{5, 30, 0});
  CHECK(y.shadow.read() == Numbers{1, 10});
  device.launch(adjoint(twice, {.assigns = true}), 0, a, x, y);
  CHECK(x.shadow.read() == Numbers{0, 0, 0});
  check_error([&] { device.launch(tangent(adjoint(twice, {.assigns = true})), 2, a, x, y); },
              {"the adjoint of the tangent"});
}

TEST_CASE("reproducible sums are exact where they have the bits, in any order") {
  const auto pick =
      for_each("pick", [](Val<i64> i, In<i32> places, In<float> x, Out<float> y) { y[i] = x[places[i]]; });
  constexpr float infinity = std::numeric_limits<float>::infinity(),
                  largest = std::numeric_limits<float>::max();
  const std::vector<std::pair<std::vector<float>, float>> sums{
      {{0x1p30f, 1.5f, -0x1p30f, 0x1p-20f}, 1.5f + 0x1p-20f},
      {{-1, -0x1p-24f, -0x1p-24f}, -1 - 0x1p-23f},
      {{largest, largest, -largest}, largest},
      {{0x1p-126f, 0x1p-149f, 0x1p-149f}, 0x1p-126f + 0x1p-148f},
      {{1, infinity, infinity}, infinity},
      {{-infinity, 1}, -infinity},
      {{}, 0},
      {{infinity, -infinity}, std::nanf("")},
      {{1, std::nanf("")}, std::nanf("")}};
  std::vector<std::pair<i32, float>> terms;
  for (i32 place = 0; place < std::ssize(sums); ++place) {
    for (const float term : sums[place].first) terms.emplace_back(place, term);
  }
  std::mt19937_64 random(5);
  on_each_device([&](const Device& device) {
    std::ranges::shuffle(terms, random);
    std::vector<i32> places;
    std::vector<float> weights;
    for (const auto& [place, term] : terms) {
      places.push_back(place);
      weights.push_back(term);
    }
    const Dual x(Buffer<float>(device, std::ssize(sums)), Buffer(device, std::vector<float>(sums.size())));
    device.launch(adjoint(pick, {.reproducible = true}), std::ssize(terms), Buffer(device, places), x,
                  Dual(Buffer<float>(device, std::ssize(terms)), Buffer(device, weights)));
    const std::vector<float> found = x.shadow.read();
    for (std::size_t i = 0; i < sums.size(); ++i) {
      INFO("sum ", i, " is ", found[i]);
      CHECK((std::isnan(sums[i].second) ? std::isnan(found[i]) : found[i] == sums[i].second));
    }
  });
}

TEST_CASE("reproducible sums have the same bits on every device") {
  const Sample crowded =
      kernel("crowded", GroupSize{32},
             [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
               const auto tile = g.shared<double>("tile", 5);
               const auto own = g.per_item<double>();
               g.each(5, [&](Val<i32> t) { tile[t] = a * x[(t * t + g.id()) % sample_size]; });
               g.each([&](Val<i32> t) { own[0] = tile[t % 5] * x[t] / y[t % 3]; });
               g.each([&](Val<i32> t) { tile.atomic(t % 2).add(own[0] * y[3 + g.id()]); });
               y[3 + g.id()] = tile[0] * tile[1];
               sums.add(0, g.reduce(own));
             });
  std::vector<Numbers> first;
  on_each_device([&](const Device& device) {
    const auto dual = [&](u64 seed) {
      return Dual(Buffer(device, uniform_numbers(sample_size, seed)),
                  Buffer(device, uniform_numbers(sample_size, seed + 9)));
    };
    const auto gradients = [&](const AdjointOptions& options) {
      const Dual a(0.7, zeros(device, 1));
      const auto x = dual(1), y = dual(2);
      device.launch(adjoint(crowded, options), 45, a, x, y, dual(3));
      return std::vector{a.shadow.read(), x.shadow.read(), y.shadow.read()};
    };
    const std::vector<Numbers> found = gradients({.reproducible = true});
    if (first.empty()) {
      first = found;
      const std::vector<Numbers> usual = gradients({});
      for (std::size_t i = 0; i < usual.size(); ++i) check_close(found[i], usual[i]);
    }
    CHECK(found == first);
  });
}

}  // namespace
}  // namespace sennit::test
