// Lesson 10: from a naive matrix product to a fused one.
// A layer of a neural network is y = max(x w + bias, 0). Here it is written three times.

#include <cstdio>
#include <sennit/sennit.hpp>
#include <sennit/tile.hpp>
#include <sennit/tuning.hpp>
#include <vector>

using namespace sennit;

using Factor = InView<half, 2>;
using Layer = InOutView<float, 2>;

// First, one item for each sum. It loads two numbers for every product, and cannot use a matrix unit.
auto make_naive() {
  return for_each_2d("naive", [](Val<i64> row, Val<i64> column, Factor x, Factor w, Layer y) {
    Var<float> sum;
    loop(0, x.extent(1), [&](Val<i64> k) { sum += cast<float>(x(row, k)) * cast<float>(w(k, column)); });
    y(row, column) = sum;
  });
}

auto make_activation() {
  return for_each_2d("activate", [](Val<i64> row, Val<i64> column, In<float> bias, Layer y) {
    y(row, column) = max(y(row, column) + bias[column], 0);
  });
}

// Second, one group for each tile of sums. Each number that it loads serves 64 products. Beyond the edges of
// a view, a tile loads zeros and stores nothing, so the sizes need not be multiples of 64.
constexpr int side = 64;

Tile<float> tile_of_product(Factor x, Factor w, Val<i64> top, Val<i64> left) {
  Tile<float> sums({side, side});
  loop(0, x.extent(1), side, [&](Val<i64> k) {
    sums.add_product(Tile<half>({side, side}, x, {top, k}), Tile<half>({side, side}, w, {k, left}));
  });
  return sums;
}

// Third, fused: the sums are still in registers when they get their bias, so y is written once and never
// read.
auto make_tiled(bool is_fused) {
  return kernel("tiled", GroupSize{128}, [=](Group g, Factor x, Factor w, In<float> bias, Layer y) {
    const Val<i64> tiles_across = (y.extent(1) + side - 1) / side;
    const Val<i64> top = g.id() / tiles_across * side, left = g.id() % tiles_across * side;
    Tile<float> sums = tile_of_product(x, w, top, left);
    if (is_fused) {
      // A tile with one row is repeated for all rows of the sums.
      const Tile<float> biases({1, side}, [&](Val<i32>, Val<i32> j) { return bias.load_or(left + j, 0); });
      sums.assign([](Val<float> sum, Val<float> b) { return max(sum + b, 0); }, biases);
    }
    sums.store(y, {top, left});
  });
}

int main() {
  const Device device = Device::open();
  const i64 n = device.is_simulated() ? 24 : device.traits().kind == Traits::Kind::gpu ? 2000 : 200;
  // Sums of small whole numbers are exact in any order, so the three must agree.
  std::vector<half> numbers(2 * n * n);
  for (i64 i = 0; i < 2 * n * n; ++i) numbers[i] = half(static_cast<float>(i * i % 7 - 2));
  const Buffer both(device, numbers);
  const View<half, 2> x(both.slice(0, n * n), {n, n}), w(both.slice(n * n, n * n), {n, n});
  const Buffer bias(device, std::vector<float>(n, -3));
  const View<float, 2> y(Buffer<float>(device, n * n), {n, n});

  const auto run = [&](const char* name, const std::function<void()>& layer) {
    y.buffer().fill(-1);
    const Timing timing = measure(timed_on(device.stream(), layer));
    std::printf("%-6s %9.1f microseconds\n", name, timing.seconds * 1e6);
    return y.buffer().read();
  };
  const auto naive = make_naive();
  const auto activate = make_activation();
  const auto tiled = make_tiled(false), fused = make_tiled(true);
  const i64 tiles = (n + side - 1) / side * ((n + side - 1) / side);

  const std::vector<float> first = run("naive", [&] {
    device.launch(naive, {n, n}, x, w, y);
    device.launch(activate, {n, n}, bias, y);
  });
  const std::vector<float> second = run("tiled", [&] {
    device.launch(tiled, tiles, x, w, bias, y);
    device.launch(activate, {n, n}, bias, y);
  });
  const std::vector<float> third = run("fused", [&] { device.launch(fused, tiles, x, w, bias, y); });
  return first == second && first == third ? 0 : 1;
}
