// Arrays as values, vectors, matrices, and grids of many dimensions.

#include <numeric>

#include "sennit/matrix.hpp"
#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;

struct LatticeCell {
  u8 kind;
  float flows[3];
  std::array<short2, 2> ends;
  i32 grid[2][2];
  friend bool operator==(const LatticeCell&, const LatticeCell&) = default;
};
SENNIT_STRUCT(LatticeCell, kind, flows, ends, grid);

TEST_CASE("a struct's arrays take indices of the host and of the kernel") {
  const LatticeCell constant{1, {10, 20, 30}, {{{1, 2}, {3, 4}}}, {{5, 6}, {7, 8}}};
  const auto update =
      for_each("update", [&](Val<i64> i, InOut<LatticeCell> cells, Val<std::array<float, 2>> two) {
        const Val<LatticeCell> known = constant;
        Var<LatticeCell> copy = cells[i];
        copy.flows[i] += two[1];  // outside the array for the last cell
        copy.ends[i % 2] = known.ends[1];
        copy.kind = cast<u8>(known.flows[i]);
        cells[i] = copy;
        cells[i].grid[1][i % 2] = known.grid[i / 2][0];
        for (auto& entry : cells[i].grid[0]) entry++;
      });
  std::vector<LatticeCell> expected(4);
  for (int i = 0; i < 4; ++i) {
    if (i < 3) expected[i].flows[i] = 0.5f;
    expected[i].ends[i % 2] = constant.ends[1];
    expected[i].kind = i < 3 ? 10 * (i + 1) : 0;
    expected[i].grid[1][i % 2] = constant.grid[i / 2][0];
    for (i32& entry : expected[i].grid[0]) entry++;
  }
  test::on_each_device([&](const Device& device) {
    const Buffer cells(device, std::vector<LatticeCell>(4));
    device.launch(update, 4, cells, std::array{9.0f, 0.5f});
    CHECK(cells.read() == expected);
  });
}

TEST_CASE("vectors have dot, cross, length and normalize, on the host too") {
  constexpr float3 a{2, 3, 6};
  constexpr float3 b{-1, 4, 8};
  CHECK(dot(a, b) == 58);
  CHECK(cross(a, b) == float3{0, -22, 11});
  CHECK(length(a) == 7);
  CHECK(normalize(double4{2, -2, 2, 2}) == double4{0.5, -0.5, 0.5, 0.5});
  const auto geometry = for_each("geometry", [&](Val<i64>, InOut<float3> v) {
    const Var<float3> first = v[0];
    v[0] = cross(first, b);
    v[1] = {dot(b, first), length(first), dot(v[1], v[1])};
    v[2] = normalize(first);
  });
  test::on_each_device([&](const Device& device) {
    const Buffer v(device, std::vector{a, b, b});
    device.launch(geometry, 1, v);
    const std::vector<float3> found = v.read();
    CHECK(found[0] == float3{0, -22, 11});
    if (!device.traits().has_exact_floats) return;
    CHECK(found[1] == float3{58, 7, 81});
    CHECK(found[2] == normalize(a));
  });
}

TEST_CASE("matrices multiply, transpose and invert") {
  using Wide = Mat<float, 2, 3>;
  using Square = Mat<float, 2>;
  const Wide wide{{{1, 2, 3}, {4, 5, 6}}};
  // The determinants are powers of two, so every step is exact.
  const Mat<float, 4> four{{{0, 3, 1, 2}, {2, 4, -2, 6}, {2, 7, -1, 9}, {4, 9, -4, 17}}};
  const Mat<float, 3> three{{{1, 2, 3}, {0, 1, 4}, {5, 6, 0}}};
  const auto algebra =
      for_each("algebra", [&](Val<i64>, Val<Wide> m, InOut<Square> squares, Out<float3> vectors,
                              InOut<Mat<float, 3>> threes, InOut<Mat<float, 4>> fours) {
        squares[0] = m * transpose(m);
        squares[0] -= 2 * Val<Square>(Square::identity()) + outer(m.column(0), m.column(1)) / 2;
        squares[1] = inverse(Val<Square>(m.column(0), float2{1, 2}));
        const Val<float2> applied = wide * m[0];
        vectors[0] = applied * m;
        vectors[1] = {determinant(threes[0]), determinant(fours[0]), m[1][2]};
        threes[0] = inverse(threes[0]);
        fours[0] *= inverse(fours[0]);
      });
  test::on_each_device([&](const Device& device) {
    const Buffer<Square> squares(device, 2);
    const Buffer<float3> vectors(device, 2);
    const Buffer threes(device, std::vector{three});
    const Buffer fours(device, std::vector{four});
    device.launch(algebra, 1, wide, squares, vectors, threes, fours);
    CHECK(squares.read() == std::vector{Square{{{11, 29.5f}, {28, 65}}}, Square{{{-1, 2}, {0.5f, -0.5f}}}});
    CHECK(vectors.read() == std::vector<float3>{{142, 188, 234}, {1, -2, 6}});
    CHECK(threes.read()[0] == Mat<float, 3>{{{-24, 18, 5}, {20, -15, -4}, {-5, 4, 1}}});
    CHECK(fours.read()[0] == Mat<float, 4>::identity());
  });
}

TEST_CASE("a grid and a view can have any rank") {
  const auto number = for_each_nd<6>("number", [](Val<i64> a, Val<i64> b, Val<i64> c, Val<i64> d, Val<i64> y,
                                                  Val<i64> x, InOutView<i64, 6> out) {
    Val<i64> place = a;
    int dimension = 0;
    for (const Val<i64>& index : {b, c, d, y, x}) place = place * out.extent(++dimension) + index;
    out(a, b, c, d, y, x) += place;
  });
  const auto last = for_each_nd<4>("last", [](Val<i64> w, Val<i64> z, Val<i64>, Val<i64>, Accum<i64> most) {
    most.max(0, w);
    most.max(1, z);
  });
  test::on_each_device([&](const Device& device) {
    for (const std::array<i64, 6>& extents : {std::array<i64, 6>{2, 3, 1, 7, 2, 5}, {1, 4, 5, 2, 1, 70}}) {
      std::vector<i64> expected(std::reduce(extents.begin(), extents.end(), i64{1}, std::multiplies()));
      const View<i64, 6> out(Buffer(device, expected), extents);
      std::iota(expected.begin(), expected.end(), 0);
      device.launch(number, extents, out);
      device.launch(number, {3, 0, i64{1} << 40, 1, 1, 1}, out);
      CHECK(out.buffer().read() == expected);
    }
    const Buffer most(device, std::vector<i64>(2));
    device.launch(last, {3, 41, 1, 1}, most);
    CHECK(most.read() == std::vector<i64>{2, 40});
    test::check_error(
        [&] {
          device.launch(last, {-2, -1, 1, 1}, most);
        },
        {"launch 'last'", "-2 x -1 x 1 x 1"});
    test::check_error([&] { device.launch(last, {1 << 16, 1 << 15, 1, 1}, most); }, {"at most 2147483647"});
  });
}
