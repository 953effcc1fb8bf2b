// Derivatives through phases, shared memory and collectives.

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

TEST_CASE("a softmax of rows longer than the group is differentiated") {
  check_sample(kernel("softmax", GroupSize{8},
                      [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
                        const Val<i32> columns = cast<i32>(x.size() / g.count());
                        const auto entry = [&](Val<i32> c) { return a * x[g.id() * columns + c]; };
                        const auto own = g.per_item<double>();
                        g.each([&](Val<i32>) { own[0] = -1e300; });
                        g.each(columns, [&](Val<i32> c) { own[0] = max(own[0], entry(c)); });
                        const Val<double> top = g.reduce(own, Maximum{});
                        g.each([&](Val<i32>) { own[0] = 0; });
                        g.each(columns, [&](Val<i32> c) { own[0] += exp(entry(c) - top); });
                        const Val<double> total = g.reduce(own);
                        g.each(columns,
                               [&](Val<i32> c) { y[g.id() * columns + c] *= exp(entry(c) - top) / total; });
                        sums.add(0, top * total);
                      }),
               2);
}

TEST_CASE("a buffer may be read back in later phases") {
  check_sample(kernel("passes", GroupSize{4},
                      [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
                        const Val<i64> first = g.id() * 10;
                        const auto own = g.per_item<double>();
                        g.each([&](Val<i32>) { own[0] = 0; });
                        g.each(10, [&](Val<i32> c) {
                          const Val<double> power = exp(a * x[first + c] * y[first + c]);
                          y[first + c] = power;
                          own[0] += power;
                        });
                        const Val<double> scale = y[first + 1] / g.reduce(own);
                        g.each(10, [&](Val<i32> c) { y[first + c] *= scale; });
                        g.each(10, [&](Val<i32> c) { sums.add(c, y[first + c / 2] * y[47]); });
                      }),
               3);
}

TEST_CASE("a tile that each round fills anew is not saved") {
  // Checkpoints of this tile would not fit any device.
  const Sample tiled = kernel(
      "tiled", GroupSize{16}, [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double>) {
        const auto tile = g.shared<double>("tile", 1100);
        const auto force = g.per_item<double>();
        g.each([&](Val<i32>) { force[0] = 0; });
        loop(0, x.size(), 16, [&](Val<i64> first) {
          g.each([&](Val<i32> t) { tile[t * 65] = x.load_or(first + t, 0); });
          g.each([&](Val<i32> t) {
            loop(0, 16,
                 [&](Val<i32> k) { force[0] += rsqrt(a + pow(tile[k * 65] - x[g.id() * 16 + t], 2)); });
          });
        });
        g.each([&](Val<i32> t) { y[g.id() * 16 + t] = force[0]; });
      });
  check_sample(tiled, 2);
}

TEST_CASE("time steps in shared memory are differentiated") {
  check_sample(kernel("steps", GroupSize{8},
                      [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double>) {
                        const auto field = g.shared<double>("field", 12);
                        const auto next = g.shared<double>("next", 12);
                        Var<double> rate = a;
                        g.each(12, [&](Val<i32> t) { field[t] = y[g.id() * 12 + t]; });
                        loop(0, 3 + 16 * g.id(), [&](Val<i64> step) {
                          g.each(12,
                                 [&](Val<i32> t) { next[t] = sin(field[(t + 1) % 12]) * rate + x[step]; });
                          g.each(12, [&](Val<i32> t) { field[t] = (field[t] + next[t]) / 2; });
                          rate = cos(rate * field[0]);
                        });
                        g.each(12, [&](Val<i32> t) { y[g.id() * 12 + t] = field[t]; });
                      }),
               2);
}

TEST_CASE("scans, runs, shuffles and any operator are differentiated") {
  const auto compose = [](Val<double2> f, Val<double2> h) {
    return Val<double2>{f.x * h.x, f.y * h.x + h.y};
  };
  check_sample(
      kernel("collectives", GroupSize{8},
             [&](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
               const auto maps = g.per_item<double2>(2);
               const auto own = g.per_item<double>();
               g.each([&](Val<i32> t) {
                 for (const int k : {0, 1}) maps[k] = Val<double2>{x[t + 8 * k] + a, y[g.id() * 8 + t]};
                 own[0] = x[t + 20];
               });
               const Val<i32> before = g.prefix(Val<i32>(1), 0);
               sums.add(1, g.reduce(maps, compose).y + g.reduce(maps).x);
               sums.add(2, g.exclusive_scan(maps, double2{1, 0}, compose).x);
               g.inclusive_scan_runs(own, 4);
               const auto least = g.reduce_runs(own, 2, Minimum{});
               const auto moved = g.shuffle(maps, 4, [](Val<i32> t) { return t * t + 1; });
               g.each([&](Val<i32> t) { y[before * 8 + t] = moved[1].y * least[0] + maps[0].x * own[0]; });
             }),
      2);
}

TEST_CASE("a tree in shared memory, its atomics and a compaction are differentiated") {
  const Sample tree = kernel(
      "tree", GroupSize{8}, [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
        const auto cells = g.shared<double>("cells", 8);
        const auto values = g.per_item<double>();
        const auto keep = g.per_item<bool>();
        g.each([&](Val<i32> t) {
          cells[t] = x[t];
          values[0] = a * y[t];
          keep[0] = x[t] > 0;
        });
        g.compact(values, keep, cells);
        Var<i32> width = 4;
        loop([&] {
          break_if(width == 0);
          g.each([&](Val<i32> t) { when(t < width, [&] { cells[t] = cells[t] * cells[t + width] + a; }); });
          width /= 2;
        });
        g.each([&](Val<i32> t) { cells.atomic(t % 2 + 1).add(x[t] * x[t]); });
        return_if(g.id() == 1);
        sums.add(0, cells[0] * cells[1]);
      });
  check_agrees(gradient_check_of(tree, 2));
  check_transposes(Device::open("check"), tree, 2);
}

TEST_CASE("an adjoint does not repeat what the order of the items decides") {
  const Device device = Device::open("check");
  // The result is x[cells[1]], and the cells are in a buffer or in shared memory.
  const auto gradient = [&](bool is_shared, const auto& choose) {
    const auto pick =
        kernel("pick", GroupSize{2}, [&](Group g, In<double> x, InOut<i32> given, Out<double> y) {
          const auto in = [&](const auto& cells) {
            g.each([&](Val<i32> t) { cells[t] = 0; });
            g.each([&](Val<i32> t) { choose(cells, t); });
            y[0] = x[cells[1]];
          };
          is_shared ? in(g.shared<i32>("cells", 2)) : in(given);
        });
    const Dual x(zeros(device, 2), zeros(device, 2));
    device.launch(adjoint(pick), 1, x, Buffer(device, std::vector{0, 0}),
                  Dual(zeros(device, 1), Buffer(device, Numbers{1})));
    return x.shadow.read();
  };
  for (const bool is_shared : {false, true}) {
    CHECK(gradient(is_shared, [](auto cells, auto t) { cells.atomic(1).max(t); }) == Numbers{0, 1});
    CHECK(gradient(is_shared, [](auto cells, auto) { cells.atomic(1).store(1); }) == Numbers{0, 1});
    const auto check_refused = [&](const auto& choose) {
      check_error([&] { gradient(is_shared, choose); }, {"'pick' cannot be differentiated", "launch"});
    };
    check_refused([](auto cells, auto t) { cells.atomic(1).store(t); });
    check_refused([](auto cells, auto t) {
      const Val<i32> place = cells.atomic(0).add(1);
      when(t == 0, [&] { cells[1] = place; });
    });
  }
}

TEST_CASE("g.prefix is differentiated") {
  const auto products = kernel("products", GroupSize{2}, [](Group g, In<double> x, Out<double> y) {
    y[g.id()] = g.prefix(x[g.id()], 1, [](Val<double> a, Val<double> b) { return a * b; });
  });
  const Device device = Device::open("check");
  const Dual x(Buffer(device, Numbers{2, 3, 5, 7}), Buffer(device, Numbers{1, 1, 1, 1}));
  const Dual y(zeros(device, 4), zeros(device, 4));
  device.launch(tangent(products), 4, x, y);
  CHECK(y.shadow.read() == Numbers{0, 1, 5, 31});
  device.launch(adjoint(products, {.assigns = true}), 4, x, y);
  CHECK(x.shadow.read() == Numbers{1 + 5 * 3 + 31 * 15, 5 * 2 + 31 * 10, 31 * 6, 0});
  check_agrees(check_gradient(products, 4, x, y));
}

TEST_CASE("g.prefix is differentiated with any operator, and what it updates in place") {
  const Sample running = kernel(
      "running", GroupSize{4}, [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
        const auto compose = [&](Val<double2> f, Val<double2> h) {
          return Val<double2>{f.x + h.x + a * f.x * h.x, f.y * (1 + a * h.x) + h.y};
        };
        const auto own = g.per_item<double>();
        g.each([&](Val<i32> t) { own[0] = x[t] * y[g.id() * 4 + t]; });
        const Val<double2> before = g.prefix(Val<double2>{g.reduce(own), x[g.id()]}, double2{0, 0}, compose);
        g.each([&](Val<i32> t) { y[g.id() * 4 + t] = own[0] * before.x + before.y; });
        sums.add(0, before.y);
      });
  check_sample(running, 12);
}

}  // namespace
}  // namespace sennit::test
