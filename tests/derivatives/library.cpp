// The library's calls on a tape.

#include <numeric>
#include <sennit/kernels/on_tape.hpp>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

DualBuffer<double> dual_of(const Device& device, const Numbers& values, const Numbers& shadow = {}) {
  return {Buffer(device, values),
          shadow.empty() ? zeros(device, std::ssize(values)) : Buffer(device, shadow)};
}

/// Groups of 8 items, so that a few hundred values need many.
constexpr Tiling small_tiles{.items = 8, .rows = 2, .run = 2, .max_groups = 3};

TEST_CASE("sums, extremes and any reduction can be on a tape") {
  const Numbers values = uniform_numbers(203, 1, 0.9, 1.1), weights = uniform_numbers(203, 2, 0.9, 1.1);
  const Reduction<double, double, double> product(
      small_tiles, 1, [](Val<double> a, Val<double> b) { return a * b; },
      [](Val<double> x, Val<double> w) { return x + w - 1; });
  for (const Device& device : sample_devices()) {
    INFO("on ", device.name());
    const auto x = dual_of(device, values), total = dual_of(device, {0}, {2}),
               top = dual_of(device, {0}, {3}), all = dual_of(device, {0}, {1});
    Tape tape(device.stream());
    sum(tape, x, total);
    max(tape, x, top);
    reduce(tape, product, x, Buffer(device, weights), all);
    x.value.fill(0);
    tape.backward();

    double whole = 1;
    for (std::size_t i = 0; i < values.size(); ++i) whole *= values[i] + weights[i] - 1;
    Numbers expected;
    for (std::size_t i = 0; i < values.size(); ++i)
      expected.push_back(2 + (values[i] == std::ranges::max(values) ? 3 : 0) +
                         whole / (values[i] + weights[i] - 1));
    check_close(x.shadow.read(), expected);
    check_close({all.value.read()[0], total.shadow.read()[0], top.shadow.read()[0], all.shadow.read()[0]},
                {whole, 0, 0, 0});
  }
}

TEST_CASE("running sums and any scan can be on a tape") {
  const Numbers values = uniform_numbers(101, 3, 0.9, 1.1), weights = uniform_numbers(101, 4);
  const Scan<double> products(small_tiles, ScanKind::inclusive, 1,
                              [](Val<double> a, Val<double> b) { return a * b; });
  // z = exclusive_scan(inclusive_scan(running products of x)), and the gradient of <weights, z>.
  Numbers running(values.size()), expected = weights;
  std::partial_sum(values.begin(), values.end(), running.begin(), std::multiplies{});
  std::exclusive_scan(expected.rbegin(), expected.rend(), expected.rbegin(), 0.0);
  std::partial_sum(expected.rbegin(), expected.rend(), expected.rbegin());
  for (std::size_t i = 0; i < values.size(); ++i) expected[i] *= running[i];
  std::partial_sum(expected.rbegin(), expected.rend(), expected.rbegin());
  for (std::size_t i = 0; i < values.size(); ++i) expected[i] /= values[i];

  for (const Device& device : sample_devices()) {
    INFO("on ", device.name());
    const auto x = dual_of(device, values), y = dual_of(device, values), z = dual_of(device, values, weights);
    Tape tape(device.stream());
    scan(tape, products, x, device.is_simulated() ? x : y);
    inclusive_scan(tape, device.is_simulated() ? x : y, y);
    exclusive_scan(tape, y, z);
    tape.backward();
    check_close(x.shadow.read(), expected);
    CHECK(z.shadow.read() == Numbers(values.size()));
  }
}

TEST_CASE("matmul can be on a tape, with one matrix for a whole batch") {
  constexpr i64 batches = 2, m = 5, k = 7, n = 3;
  const Numbers left = uniform_numbers(batches * m * k, 5), right = uniform_numbers(k * n, 6),
                weights = uniform_numbers(batches * m * n, 7);
  Numbers by_left(left.size()), by_right(right.size());
  for (i64 i = 0; i < batches * m * n * k; ++i) {
    const i64 row = i / (n * k), column = i / k % n, depth = i % k;
    by_left[row * k + depth] += weights[row * n + column] * right[column * k + depth];
    by_right[column * k + depth] += weights[row * n + column] * left[row * k + depth];
  }
  using Matrices = View<double, 3>;
  for (const Device& device : sample_devices()) {
    INFO("on ", device.name());
    const auto a = dual_of(device, left), b = dual_of(device, right), c = dual_of(device, weights, weights);
    Tape tape(device.stream());
    matmul(
        tape, Dual(Matrices(a.value, {batches, m, k}), Matrices(a.shadow, {batches, m, k})),
        Dual(Matrices(b.value, {batches, k, n}, {0, 1, k}), Matrices(b.shadow, {batches, k, n}, {0, 1, k})),
        Dual(Matrices(c.value, {batches, m, n}), Matrices(c.shadow, {batches, m, n})));
    a.value.fill(0);
    tape.backward();
    check_close(a.shadow.read(), by_left);
    check_close(b.shadow.read(), by_right);
    CHECK(c.shadow.read() == Numbers(weights.size()));
  }

  const Device device = Device::open("check");
  const auto square = [&](const Numbers& values) { return View<double, 2>(Buffer(device, values), {2, 2}); };
  const Dual x(square({0, 0, 0, 0}), square({0, 0, 0, 0}));
  Tape tape(device.stream());
  matmul(tape, square({1, 2, 3, 4}), x, Dual(square({0, 0, 0, 0}), square({1, 0, 0, 10})));
  CHECK(tape.bytes() == 4 * sizeof(double));
  tape.backward();
  CHECK(x.shadow.buffer().read() == Numbers{1, 30, 2, 40});
}

TEST_CASE("the library's calls refuse a chain that is broken, as launches do") {
  const Device device = Device::open("check");
  const auto matrix = [&] { return View<double, 2>(zeros(device, 1), {1, 1}); };
  const Dual a(matrix(), matrix()), b(matrix(), matrix()), c(matrix(), matrix());
  Tape tape(device.stream());
  matmul(tape, a, a, b);
  check_error([&] { matmul(tape, a, b.value, c); }, {"'input' holds a result"});
  const Reduction<double, double> largest(small_tiles, 0, Maximum{}, [](Val<double> v) { return v; });
  const auto x = dual_of(device, {1}), y = dual_of(device, {1});
  check_error([&] { reduce(tape, largest, b.value.buffer(), y); }, {"holds a result"});
  matmul(tape, a, b, c.value);
  check_error([&] { matmul(tape, a, c, b); }, {"'input' was written without its shadow"});
  sum(tape, x, y);
  sum(tape, x, Dual(y.value, Buffer<double>()));
  check_error([&] { sum(tape, y, x); }, {"'input' was written without its shadow"});
}

}  // namespace
}  // namespace sennit::test
