#include <algorithm>

#include "sennit/check.hpp"
#include "sennit/derivative.hpp"
#include "tiles/matrices.hpp"

namespace sennit::test {
namespace {

/// A product of windows that may hang over any edge, by one group of any size, with tiles of any shape.
template <class T, Contiguous LeftUnit, Contiguous RightUnit>
void check_tile_product(const Device& device, int seed) {
  using Sum = ProductSum<T>;
  Dice dice(seed);
  const bool is_odd = dice.from(0, 3) == 0;
  const int items = is_odd ? dice.among({1, 7, 32, 96}) : dice.among({64, 128, 128});
  const int rows = is_odd ? dice.from(1, 40) : items / dice.among({2, 2, 1}),
            columns = is_odd ? dice.from(1, 40) : dice.among({16, 64});
  const int step = is_odd ? dice.from(1, 20) : dice.among({32, 128, 128}) / static_cast<int>(sizeof(T));
  const int top = dice.among({0, 0, 16, -3}), left = dice.among({0, 0, 16, -3, 5}),
            depth = dice.from(1, (device.is_simulated() ? 2 : 6) * step);
  const bool transposes = dice.from(0, 1) == 0;
  INFO("seed ", seed, ": ", rows, " x ", step, " x ", columns, " by ", items, " items");
  const auto body = [&](Group, InView<T, 2, LeftUnit> a, InView<T, 2, RightUnit> b, OutView<Sum, 2> c,
                        Val<i32> y, Val<i32> x) {
    Tile<Sum> sums({rows, columns}, 1);
    loop(0, a.extent(1), step, [&](Val<i64> k) {
      const Tile<T> from_a({rows, step}, a, {y, k});
      if (transposes) return sums.add_product(from_a, transposed(Tile<T>({columns, step}, b, {x, k})));
      sums.add_product(from_a, Tile<T>({step, columns}, b, {k, x}));
    });
    sums.store(c, {y, x});
  };
  const auto laid_out = [&](i64 down, i64 across, Contiguous unit) {
    const auto pitch = [&, spare = dice.among({0, 0, 0, 1})](i64 length) {
      return (length + 15) / 16 * 16 + spare;
    };
    return Matrices<T>(dice, {1, down, across},
                       unit == Contiguous::first ? std::array<i64, 3>{0, 1, pitch(down)}
                                                 : std::array<i64, 3>{0, pitch(across), 1},
                       0);
  };
  const int height = dice.from(rows / 2 + 1, rows + 20), width = dice.from(columns / 2 + 1, columns + 20);
  auto a = laid_out(height, depth, LeftUnit);
  auto b = transposes ? laid_out(width, depth, RightUnit) : laid_out(depth, width, RightUnit);
  Matrices<Sum> c(dice, {1, height, width});
  device.launch(kernel("tile_product", GroupSize{items}, body), 1, a.first_on(device), b.first_on(device),
                c.first_on(device), top, left);
  c.assign([&](i64, i64 i, i64 j) {
    if (i < top || i >= top + rows || j < left || j >= left + columns) return c(0, i, j);
    double sum = 1;
    for (i64 k = 0; k < depth; ++k) sum += a(0, i, k) * (transposes ? b(0, j, k) : b(0, k, j));
    return sum;
  });
  CHECK(c.differences() == 0);
}

TEST_CASE_TEMPLATE("products of tiles are exact for any shape, group, layout and edge", T, half, bfloat16, i8,
                   float, double) {
  on_each_device([](const Device& device) {
    for (int round = 0; round < tile_cases(2) && can_hold<T>(device); ++round) {
      const int seed = 1000 * round + 10 * sizeof(T) + std::is_same_v<T, half>;
      (round % 2 == 0 ? check_tile_product<T, Contiguous::last, Contiguous::last>
                      : check_tile_product<T, Contiguous::first, Contiguous::none>)(device, seed);
    }
  });
}

TEST_CASE("tiles are mapped, reduced, repeated and transposed, and mix with phases") {
  struct Case {
    int rows, columns, items;
  };
  for (const Case& given : {Case{64, 16, 128}, Case{5, 9, 3}, Case{32, 1, 32}}) {
    const int rows = given.rows, columns = given.columns;
    const auto body = [&](Group g, InView<float, 2, Contiguous::none> x, InView<half, 2> identity,
                          OutView<float, 2> y, OutView<i32, 2> flipped, Out<float> peaks, Accum<i32> visits) {
      const auto staged = g.shared<float>("staged", rows * columns);
      Tile<float>({rows, columns}, x, {0, 0}).store(staged);
      g.each(rows * columns, [&](Val<i32> t) { staged[t] += 1; });
      // The product changes nothing, but brings in the matrix unit's way of spreading tiles.
      Tile<float> tile = product(cast<half>(Tile<float>({rows, columns}, staged)),
                                 Tile<half>({columns, columns}, identity, {0, 0}));
      const Tile<float> before = tile;
      Tile<float> highest = tile.reduce_rows(Maximum{});
      loop(0, 2, [&](Val<i32> round) { when(round == 1, [&] { tile *= 2; }); });
      tile -= highest;
      (tile + before.reduce_columns() + 10 * before.reduce_rows(Minimum{}).reduce_columns(Maximum{}))
          .store(y, {0, 0});
      const Tile<i32> numbered =
          before.map_at([](Val<i32> i, Val<i32> j, Val<float> v) { return cast<i32>(v) + 100 * i - j; });
      Tile<i32>(transposed(numbered)).store(flipped, {0, 0});
      highest.each([&](Val<i32> i, Val<i32>, Val<float> v) { peaks[i] = v; });
      highest.assign([&](Val<float> v) { return visits.add(0, 1), v; });
    };
    const auto mixed = kernel("mixed", GroupSize{given.items}, body);
    on_each_device([&](const Device& device) {
      INFO(rows, " x ", columns);
      Dice dice(5);
      auto x = Matrices<float>::in_any_layout(dice, {1, rows, columns}, false);
      Matrices<half> identity(dice, {1, columns, columns});
      identity.assign([](i64, i64 i, i64 j) { return i == j; });
      Matrices<float> y(dice, x.extents), peaks(dice, {1, rows, 1});
      Matrices<i32> flipped(dice, {1, columns, rows});
      const Buffer visits(device, std::vector{0});
      device.launch(mixed, 1, x.first_on(device), identity.first_on(device), y.first_on(device),
                    flipped.first_on(device), peaks.on(device).buffer(), visits);

      std::vector<double> highest(rows, -99), lowest(rows, 99), column_sums(columns);
      for (int i = 0; i < rows * columns; ++i) {
        const double value = x(0, i / columns, i % columns) + 1;
        highest[i / columns] = std::max(highest[i / columns], value);
        lowest[i / columns] = std::min(lowest[i / columns], value);
        column_sums[i % columns] += value;
      }
      y.assign([&](i64, i64 i, i64 j) {
        return 2 * (x(0, i, j) + 1) - highest[i] + column_sums[j] + 10 * std::ranges::max(lowest);
      });
      flipped.assign([&](i64, i64 j, i64 i) { return x(0, i, j) + 1 + static_cast<double>(100 * i - j); });
      peaks.assign([&](i64, i64 i, i64) { return highest[i]; });
      CHECK(y.differences() == 0);
      CHECK(flipped.differences() == 0);
      CHECK(peaks.differences() == 0);
      CHECK(visits.read()[0] == rows);
    });
  }
}

TEST_CASE("the adjoint of a product of tiles is two more products") {
  const auto multiply = kernel(
      "multiply", GroupSize{8}, [](Group, InView<float, 2> a, InView<float, 2> b, OutView<float, 2> c) {
        product(Tile<float>({4, 4}, a, {0, 0}), Tile<float>({4, 4}, b, {0, 0})).store(c, {0, 0});
      });
  const Device device = Device::open("serial");
  Dice dice(6);
  Matrices<float> a(dice, {1, 3, 4}), b(dice, {1, 4, 2}), c(dice, {1, 3, 2}), a_bar(dice, a.extents),
      c_bar(dice, c.extents);
  device.launch(adjoint(multiply), 1, Dual(a.first_on(device), a_bar.first_on(device)), b.first_on(device),
                Dual(c.first_on(device), c_bar.first_on(device)));
  a_bar.assign([&](i64, i64 i, i64 k) {
    return a_bar(0, i, k) + c_bar(0, i, 0) * b(0, k, 0) + c_bar(0, i, 1) * b(0, k, 1);
  });
  CHECK(a_bar.differences() == 0);
}

TEST_CASE("check finds races and bounds around tiles") {
  const Device device = Device::open("check");
  const View<float, 2> matrix(Buffer<float>(device, 16), {4, 4});
  const auto overlapping = kernel("overlapping", GroupSize{4}, [](Group g, OutView<float, 2> c) {
    Tile<float>({2, 4}, 1).store(c, {g.id(), 0});
  });
  check_error([&] { device.launch(overlapping, 2, matrix), device.synchronize(); },
              {"race on element", "tile_test.cpp"});
  const auto overflowing = kernel("overflowing", GroupSize{4}, [](Group g) {
    Tile<float>({2, 4}, 1).store(g.shared<float>("small", 7));
  });
  check_error([&] { device.launch(overflowing, 1), device.synchronize(); }, {"small", "7"});
}

TEST_CASE("mistakes with tiles are refused when they are traced") {
  const auto refused = [](const std::function<void(Group)>& body, std::string_view words) {
    check_error([&] { kernel("wrong", GroupSize{4}, [&](Group g) { body(g); }); }, {"kernel 'wrong'", words});
  };
  refused([](Group) { Tile<float>({0, 4}); }, "each side must be 1 to 1024");
  refused([](Group) { Tile<float>({2, 4}) + Tile<float>({4, 2}); }, "a tile of 2 by 4 meets one of 4 by 2");
  refused(
      [](Group) {
        Tile<float> column({2, 1});
        column = Tile<float>({2, 4});
      },
      "unless it is assigned to");
  refused([](Group) { product(Tile<float>({2, 4}), Tile<float>({3, 2})); }, "tiles of 2 by 4 and 3 by 2");
  refused(
      [](Group) {
        Tile<float> square({2, 2});
        square.add_product(square, square);
      },
      "its own factors");
  refused([](Group g) { g.each([](Val<i32>) { Tile<float>({2, 2}); }); }, "use it between phases");
  refused(
      [](Group g) {
        const auto own = g.per_item<float>();
        Tile<float>({2, 2}).each([&](auto, auto, auto x) { own[0] = x; });
      },
      "may be on any item");
}

}  // namespace
}  // namespace sennit::test
