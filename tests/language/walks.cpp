// The ways through memory for which back ends move the ends of a loop, or step a pointer.

#include <numeric>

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
