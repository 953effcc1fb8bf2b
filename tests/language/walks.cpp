// The ways through memory that get code of their own: shifted, stepped, narrow, or with short strides.

#include <numeric>

#include "language/agreement.hpp"
#include "runtime/state.hpp"
#include "sennit/emit.hpp"
#include "sennit/sennit.hpp"
#include "support/devices.hpp"

using namespace sennit;

TEST_CASE_TEMPLATE("each item runs once, wherever its stores start in a vector", T, u8, float, i64) {
  const auto copy =
      for_each("copy", [](Val<i64> i, Val<i64> shift, In<T> x, Out<T> y) { y[i + shift] = x[i]; });
  const auto add =
      for_each("add", [](Val<i64> i, Val<i64> shift, In<T> x, InOut<T> y) { y[i + shift] += x[i]; });
  std::vector<T> values(1200);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(1 + i % 97);
  test::on_each_device([&](const Device& device) {
    const Buffer x(device, values);
    for (const i64 shift : {0, 1, 7, 8, 31, 63}) {
      for (const i64 count : {1, 9, 63, 64, 65, 129, 511, 512, 513, 577, 1100}) {
        const Buffer y(device, std::vector<T>(values.size()));
        device.launch(copy, count, shift, x, y);
        device.launch(add, count, shift, x, y);
        std::vector<T> expected(values.size());
        for (i64 i = 0; i < count; ++i) expected[i + shift] = static_cast<T>(2 * values[i]);
        CHECK_MESSAGE(y.read() == expected, count, " items, shifted by ", shift);
      }
    }
  });
}

TEST_CASE("a phase whose first store is known not to be aligned runs all its indices") {
  const auto shifted = kernel("shifted", GroupSize{64}, [](Group g, InOut<i32> y) {
    g.each(1001, [&](Val<i32> t) { y[t + 1] += 1; });
  });
  std::vector expected(1003, 1);
  expected.front() = expected.back() = 0;
  test::check_result(shifted, 1, std::vector(1003, 0), expected);
}

TEST_CASE("nested short loops over a local array are not unrolled without end") {
  const auto unrolled_in = [](int length) {
    const auto nested = for_each("nested", [=](Val<i64> i, InOut<float> y) {
      LocalArray<float> cells(16, 0);
      loop(0, length, [&](Val<i32> a) {
        loop(0, length, [&](Val<i32> b) {
          loop(0, length, [&](Val<i32> c) { cells[a] += exp(cells[b] * y[i] + cells[c]); });
        });
      });
      y[i] = cells[1];
    });
    const std::string source = emit(nested, "opencl");
    int count = 0;
    for (auto at = source.find("#pragma unroll\n"); at != std::string::npos;
         at = source.find("#pragma unroll\n", at + 1))
      ++count;
    return count;
  };
  CHECK(unrolled_in(3) == 4);  // with the loop that clears it
  CHECK(unrolled_in(16) < 4);
}

TEST_CASE("a loop's accesses follow its index up and down, to wherever it ends") {
  constexpr int items = 70, rounds = 40;
  // Only the rounds that an item reaches have valid indices, and the first of item 0 is far outside.
  const auto walk = for_each("walk", [&](Val<i64> i, Val<i32> stride, In<i32> ends, In<i32> x, Out<i32> y) {
    const Val<i32> first = select(i == 0, INT32_MAX - 1, cast<i32>(i % 5));
    Var<i32> sum;
    loop(first, ends[i], 3, [&](Val<i32> k) {
      break_if(sum > 9000);
      sum += x[k * stride + 1] * 2 + x[k * stride + 2] - x[x.size() - 1 - 2 * cast<i64>(k) - i];
      y[i * rounds + (rounds - 1 - k)] = sum;
    });
  });
  std::vector<i32> values(2000), ends(items), expected(std::size_t{items} * rounds);
  std::iota(values.begin(), values.end(), 0);
  for (int i = 1; i < items; ++i) {
    ends[i] = i * 7 % (rounds + 1);
    for (int k = i % 5, sum = 0; k < ends[i] && sum <= 9000; k += 3) {
      sum += (k * 49 + 1) * 2 + (k * 49 + 2) - (1999 - 2 * k - i);
      expected[i * rounds + (rounds - 1 - k)] = sum;
    }
  }
  test::on_each_device([&](const Device& device) {
    const Buffer y(device, std::vector<i32>(expected.size()));
    device.launch(walk, items, 49, Buffer(device, ends), Buffer(device, values), y);
    CHECK(y.read() == expected);
  });
}

TEST_CASE("a grid that leaves most of its tiles empty visits each point once") {
  const auto visit = for_each_3d("visit", [](Val<i64> z, Val<i64> y, Val<i64> x, InOutView<i32, 3> cells) {
    return_if((y == 1) & (x == 0));
    cells(z, y, x) += cast<i32>((z * 7 + y) * 5 + x + 1);
  });
  using Extents = std::array<i64, 3>;
  test::on_each_device([&](const Device& device) {
    for (const auto [depth, height, width] :
         {Extents{1, 9001, 1}, {3, 3001, 3}, {2800, 3, 4}, {1200, 7, 8}, {2, 300, 17}, {1, 2, 5000}}) {
      // A spare element after each row shows writes that go too far.
      const i64 pitch = width + (width == 3 ? 0 : 1);
      std::vector<i32> expected(depth * height * pitch);
      const Buffer cells(device, expected);
      device.launch(visit, {depth, height, width},
                    View<i32, 3>(cells, {depth, height, width}, {height * pitch, pitch, 1}));
      for (i64 i = 0; i < std::ssize(expected); ++i) {
        const i64 z = i / pitch / height, y = i / pitch % height, x = i % pitch;
        if (x < width && (y != 1 || x != 0)) expected[i] = static_cast<i32>((z * 7 + y) * 5 + x + 1);
      }
      CHECK((cells.read() == expected));
    }
  });
}

TEST_CASE("short strides and bounds are compiled in, but only so often") {
  constexpr i64 rows = 9000;
  const auto add_up = for_each("add_up", [](Val<i64> i, InView<i32, 2> x, Out<i32> sums) {
    Var<i32> sum;
    loop(0, x.extent(1), [&](Val<i64> k) { sum = sum * 3 + x(i, k); });
    sums[i] = sum;
  });
  std::vector<i32> values(rows * 17);
  std::iota(values.begin(), values.end(), 0);
  test::on_each_device([&](const Device& device) {
    const Buffer x(device, values);
    const Buffer<i32> sums(device, rows);
    const auto compiled = [&] { return std::ssize(add_up.state().compiled); };
    const i64 before = compiled();
    for (const i64 width : {3, 17, 1, 2, 4, 3, 7, 16, 5, 6, 8, 9, 2}) {
      device.launch(add_up, rows, View<i32, 2>(x, {rows, width}), sums);
      std::vector<i32> expected(rows);
      for (i64 i = 0; i < rows * width; ++i)
        expected[i / width] = static_cast<i32>(i64{expected[i / width]} * 3 + i);
      CHECK_MESSAGE((sums.read() == expected), "rows of ", width);
    }
    CHECK(compiled() - before == 7);
  });
}

TEST_CASE("records whose fields are treated almost alike keep their differences") {
  constexpr int items = 37;
  // Each twist changes one thing about the last field, or about what it reads.
  for (int twist = 0; twist < 8; ++twist) {
    CAPTURE(twist);
    const int length = 2 + twist % 3;
    const auto work = [=](auto i, auto&& cells) {
      for (int k = 0; k < length; ++k) {
        const int field = twist == 7 ? length - 1 - k : k;
        const int odd = field == length - 1 ? twist : 0;
        const auto place = i * length + field;
        const auto own = cells[place - (odd == 1 ? 1 : 0)] + 0;
        if (odd != 2) cells[place] = odd == 3 ? own - 5 : own + (odd == 4 ? 6 : 5);
        if (odd == 5) cells[place] = cells[place] * 2;
        if (twist == 6) cells[place] = cells[i * length] + own;
      }
    };
    std::vector<i32> values(std::size_t{items} * length + 1);
    std::iota(values.begin(), values.end(), 100);
    std::vector<i32> expected = values;
    for (int i = 0; i < items; ++i) work(i, expected);
    test::check_result(for_each("fields", [&](Val<i64> i, InOut<i32> cells) { work(i, cells); }), items,
                       values, expected);
  }
}
