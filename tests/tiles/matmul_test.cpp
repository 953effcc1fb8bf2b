#include "attention.hpp"
#include "tiles/matrices.hpp"

namespace sennit::test {
namespace {

template <class T, class Result>
void check_random_products(Precision precision = Precision::full) {
  on_each_device([&](const Device& device) {
    if (!can_hold<T>(device)) return;
    for (int seed = 0; seed < tile_cases(device.is_simulated() ? 2 : 4); ++seed) {
      Dice dice(100 * seed + 10 * sizeof(T) + sizeof(Result));
      const int most = device.is_simulated() ? 40 : dice.among({20, 150, 300});
      const i64 batches = dice.among({1, 1, 3}), rows = dice.from(1, most), columns = dice.from(1, most),
                depth = dice.from(1, most);
      INFO("seed ", seed, ": ", batches, " of ", rows, " x ", depth, " x ", columns);
      auto a = Matrices<T>::in_any_layout(dice, {batches, rows, depth}, true);
      auto b = Matrices<T>::in_any_layout(dice, {batches, depth, columns}, true);
      auto c = Matrices<Result>::in_any_layout(dice, {batches, rows, columns}, false);
      matmul(device.stream(), a.on(device), b.on(device), c.on(device), precision);
      c.assign([&](i64 z, i64 i, i64 j) { return exact_product(a, b, z, i, j); });
      CHECK(c.differences() == 0);
    }
  });
}

TEST_CASE("matmul of halves is exact on whole numbers, for any shapes and strides") {
  check_random_products<half, half>();
}
TEST_CASE("matmul of bfloat16 is") { check_random_products<bfloat16, float>(); }
TEST_CASE("matmul of bytes is") { check_random_products<i8, i32>(); }
TEST_CASE("matmul of floats is") { check_random_products<float, float>(); }
TEST_CASE("matmul of floats as tf32 is") { check_random_products<float, float>(Precision::tf32); }
TEST_CASE("matmul of doubles is") { check_random_products<double, double>(); }

// Freivalds' test: with a random vector x, c x must equal a (b x).
TEST_CASE_TEMPLATE("matmul is exact with its largest tiles", T, bfloat16, float, double) {
  on_each_real_device([](const Device& device) {
    if (!can_hold<T>(device)) return;
    Dice dice(1);
    const i64 side = device.traits().compute_units > 32 ? 2040 : 1020, depth = 328;
    Matrices<T> a(dice, {1, side, depth}), b(dice, {1, depth, side});
    const View<ProductSum<T>, 2> c(Buffer<ProductSum<T>>(device, side * side), {side, side});
    matmul(device.stream(), a.first_on(device), b.first_on(device), c);
    const auto found = c.buffer().read();
    std::vector<double> x(side), bx(depth), abx(side), cx(side);
    for (double& value : x) value = dice.from(1, 1000);
    for (i64 i = 0; i < depth * side; ++i) bx[i / side] += b(0, i / side, i % side) * x[i % side];
    for (i64 i = 0; i < side * depth; ++i) abx[i / depth] += a(0, i / depth, i % depth) * bx[i % depth];
    for (i64 i = 0; i < side * side; ++i) cx[i / side] += found[i] * x[i % side];
    CHECK(cx == abx);
  });
}

// The bound of docs/tiles.md. Were floats cut to tf32 unasked, they would pass it many times over.
TEST_CASE_TEMPLATE("a product's error is within its bound", T, half, bfloat16, float, double) {
  using Sum = ProductSum<T>;
  on_each_device([](const Device& device) {
    for (const Precision precision : {Precision::full, Precision::tf32}) {
      if (!can_hold<T>(device) || (precision == Precision::tf32 && !std::is_same_v<T, float>)) continue;
      constexpr i64 side = 24, depth = 80;
      Dice dice(2);
      Matrices<T> a(dice, {1, side, depth}), b(dice, {1, depth, side});
      for (Matrices<T>* factor : {&a, &b})
        factor->assign([&](i64, i64, i64) { return std::ldexp(dice.real(), dice.from(-3, 3)); });
      const View<Sum, 3> c(Buffer<Sum>(device, side * side), {1, side, side});
      matmul(device.stream(), a.on(device), b.on(device), c, precision);
      const std::vector<Sum> found = c.buffer().read();
      const long double share =
          (depth + 1) * 2 * std::numeric_limits<Sum>::epsilon() + (precision == Precision::tf32 ? 0x1p-9 : 0);
      int beyond = 0;
      for (i64 i = 0; i < side * side; ++i) {
        long double sum = 0, size = 0;
        for (i64 k = 0; k < depth; ++k) {
          const long double term = static_cast<long double>(a(0, i / side, k)) * b(0, k, i % side);
          sum += term;
          size += std::abs(term);
        }
        beyond += std::abs(found[i] - sum) <= share * size ? 0 : 1;
      }
      CHECK(beyond == 0);
    }
  });
}

TEST_CASE("an epilogue sees each sum once, whole, and with its place") {
  const Matmul<half, float, In<float>, Accum<i32>> biased(
      [](Val<float> sum, const MatrixPlace& at, In<float> bias, Accum<i32> calls) {
        calls.add(0, 1);
        return max(sum + bias[at.column] + cast<float>(at.row - at.batch), 0);
      });
  on_each_device([&](const Device& device) {
    // So few and so long sums are cut into parts, on all but one core.
    for (const auto& [rows, depth] :
         {std::pair<i64, i64>{70, 20}, {3, device.is_simulated() ? 800 : 9000}, {5, 0}}) {
      Dice dice(3);
      Matrices<half> a(dice, {2, rows, depth}), b(dice, {2, depth, 9});
      Matrices<float> c(dice, {2, rows, 9});
      const std::vector<float> bias{1, 2, 3, 4, 5, 6, 7, 8, 9};
      const Buffer calls(device, std::vector{0});
      biased(device.stream(), a.on(device), b.on(device), c.on(device), Buffer(device, bias), calls);
      c.assign([&](i64 z, i64 i, i64 j) {
        return std::max(exact_product(a, b, z, i, j) + bias[j] + static_cast<double>(i - z), 0.0);
      });
      CHECK(c.differences() == 0);
      CHECK(calls.read()[0] == 2 * rows * 9);
    }
  });
}

TEST_CASE("matmul refuses shapes that do not fit, and results that overlap") {
  const Device device = Device::open("serial");
  const Buffer<float> x(device, 12), y(device, 12);
  const auto multiply = [&](const View<float, 2>& b, const View<float, 2>& c) {
    matmul(device.stream(), View<float, 2>(x, {2, 3}), b, c);
  };
  check_error([&] { multiply({x, {4, 3}}, {y, {2, 3}}); }, {"a is 2 x 3, b is 4 x 3 and c is 2 x 3"});
  check_error([&] { multiply({x, {3, 4}}, {y, {2, 4}, {2, 1}}); }, {"of c overlap"});
  check_error([&] { multiply({x, {3, 4}}, {x, {2, 4}}); }, {"overlap"});
  CHECK_NOTHROW(multiply({x, {3, 0}}, {y, {2, 0}}));
}

TEST_CASE("fused attention agrees with the formula") {
  on_each_device([](const Device& device) {
    for (const int width : {64, 128}) {
      if (width > 64 && device.is_simulated()) continue;
      const i64 heads = device.is_simulated() ? 1 : 2, queries = device.is_simulated() ? 20 : 140,
                keys = device.is_simulated() ? 70 : 300;
      Dice dice(4);
      Matrices<half> q(dice, {heads, queries, width}), k(dice, {heads, keys, width}),
          v(dice, {heads, keys, width}), out(dice, q.extents);
      for (Matrices<half>* each : {&q, &k, &v})
        each->assign([&](i64, i64, i64) { return (each == &v ? 1 : 3) * dice.real(); });
      const auto blocks = examples::AttentionBlocks::for_device(device.traits(), width);
      device.launch(examples::make_attention(blocks, width), blocks.groups(heads, queries), q.on(device),
                    k.on(device), v.on(device), out.on(device));
      const std::vector<half> found = out.buffer.read();
      double worst = 0;
      for (i64 row = 0; row < heads * queries; ++row) {
        std::vector<double> sums(width);
        double total = 0;
        for (i64 key = 0; key < keys; ++key) {
          double score = 0;
          for (int d = 0; d < width; ++d)
            score += q(row / queries, row % queries, d) * k(row / queries, key, d);
          const double weight = std::exp(score / std::sqrt(width));
          total += weight;
          for (int d = 0; d < width; ++d) sums[d] += weight * v(row / queries, key, d);
        }
        for (int d = 0; d < width; ++d) {
          const double error = std::abs(cast<double>(found[row * width + d]) - sums[d] / total);
          if (!(error <= worst)) worst = std::isnan(worst) ? worst : error;
        }
      }
      // Values are at most 1. The weights and the result are each rounded to 11 bits; the floats' errors take
      // the rest.
      CHECK(worst <= 3 * 0x1p-11);
    }
  });
}

}  // namespace
}  // namespace sennit::test
