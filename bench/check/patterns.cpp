#include "check/patterns.hpp"

#include <random>

#include "sennit/kernels/reduce.hpp"
#include "sennit/sennit.hpp"

namespace sennit::bench {
namespace {

using Launch = std::function<void()>;
using Transpose = Kernel<Val<i64>, In<float>, Out<float>>;

template <class T>
Buffer<T> zeros(const Device& device, i64 count) {
  return Buffer(device, std::vector<T>(count));
}

Buffer<u32> random_below(const Device& device, i64 count, i64 limit) {
  std::mt19937 random(1);
  std::vector<u32> values(count);
  for (u32& value : values) value = random() % limit;
  return Buffer(device, values);
}

Transpose direct_transpose() {
  return for_each("transpose_direct", [](Val<i64> i, Val<i64> side, In<float> a, Out<float> b) {
    const Val<float> value = a[i];
    b[i % side * side + i / side] = value;
  });
}

Transpose tiled_transpose(const std::string& name, int pitch) {
  return kernel(name, GroupSize{256}, [=](Group g, Val<i64> side, In<float> a, Out<float> b) {
    auto tile = g.shared<float>("tile", 32 * pitch);
    const Val<i64> row = g.id() / (side / 32) * 32;
    const Val<i64> column = g.id() % (side / 32) * 32;
    g.each(1024,
           [&](Val<i32> t) { tile[t / 32 * pitch + t % 32] = a[(row + t / 32) * side + column + t % 32]; });
    g.each(1024,
           [&](Val<i32> t) { b[(column + t / 32) * side + row + t % 32] = tile[t % 32 * pitch + t / 32]; });
  });
}

Pattern transpose(const Transpose& kernel, i64 items_per_count) {
  return {kernel.name(), [=](const Device& device, i64 side) -> Launch {
            const Buffer a = zeros<float>(device, side * side);
            const Buffer<float> b(device, side * side);
            return [=] { device.launch(kernel, side * side / items_per_count, side, a, b); };
          }};
}

/// A tree in shared memory. `step(g, tree, level)` is the phase that halves it.
template <class Step>
Pattern tree_sum(const std::string& name, const Step& step) {
  const auto sum = kernel(name, GroupSize{256}, [&](Group g, In<float> x, Out<float> sums) {
    auto tree = g.shared<float>("tree", 256);
    g.each([&](Val<i32> t) { tree[t] = x[g.id() * 256 + t]; });
    for (int level = 0; level < 8; ++level) step(g, tree, level);
    g.each(1, [&](Val<i32>) { sums[g.id()] = tree[0]; });
  });
  return {name, [=](const Device& device, i64 side) -> Launch {
            const Buffer x = zeros<float>(device, side * side);
            const Buffer<float> sums(device, x.size() / 256);
            return [=] { device.launch(sum, sums.size(), x, sums); };
          }};
}

void add_halves(Group g, Shared<float> tree, int level) {
  g.each(128 >> level, [&](Val<i32> t) { tree[t] += tree[t + (128 >> level)]; });
}

void add_neighbours(Group g, Shared<float> tree, int level) {
  g.each(128 >> level, [&](Val<i32> t) { tree[t << (level + 1)] += tree[(2 * t + 1) << level]; });
}

void add_sparsely(Group g, Shared<float> tree, int level) {
  g.each([&](Val<i32> t) { when(t % (2 << level) == 0, [&] { tree[t] += tree[t + (1 << level)]; }); });
}

template <class T>
Pattern gather(const std::string& name) {
  const auto pick = for_each(name, [](Val<i64> i, In<u32> from, In<T> x, Out<T> y) { y[i] = x[from[i]]; });
  return {name, [=](const Device& device, i64 side) -> Launch {
            const Buffer from = random_below(device, side * side, 1024);
            const Buffer x = zeros<T>(device, 1024);
            const Buffer<T> y(device, from.size());
            return [=] { device.launch(pick, from.size(), from, x, y); };
          }};
}

/// Looks random entries up in a table in shared memory.
template <class T>
Pattern look_up(const std::string& name) {
  const auto pick = kernel(name, GroupSize{256}, [](Group g, In<u32> from, In<T> x, Out<T> y) {
    auto table = g.shared<T>("table", 256);
    g.each([&](Val<i32> t) { table[t] = x[t]; });
    g.each([&](Val<i32> t) { y[g.id() * 256 + t] = table[from[g.id() * 256 + t]]; });
  });
  return {name, [=](const Device& device, i64 side) -> Launch {
            const Buffer from = random_below(device, side * side, 256);
            const Buffer x = zeros<T>(device, 256);
            const Buffer<T> y(device, from.size());
            return [=] { device.launch(pick, from.size() / 256, from, x, y); };
          }};
}

Launch histogram(const Device& device, i64 side) {
  const auto count = for_each("histogram", [](Val<i64> i, In<u32> x, Accum<u32> bins) { bins.add(x[i], 1); });
  const Buffer x = random_below(device, side * side, 64);
  const Buffer bins = zeros<u32>(device, 64);
  return [=] { device.launch(count, x.size(), x, bins); };
}

/// Each item loops for as long as its number takes to reach 1.
Launch collatz(const Device& device, i64 side) {
  const auto count = for_each("collatz", [](Val<i64> i, In<u32> x, Out<u32> steps) {
    Var<u32> number = x[i];
    Var<u32> taken;
    loop([&] {
      break_if(number <= 1u);
      number = select(number % 2u == 0u, number / 2u, 3u * number + 1u);
      taken += 1u;
    });
    steps[i] = taken;
  });
  const Buffer x = random_below(device, side * side, 16);
  const Buffer<u32> steps(device, x.size());
  return [=] { device.launch(count, x.size(), x, steps); };
}

Launch library_sum(const Device& device, i64 side) {
  return [device, x = zeros<float>(device, side * side)] { sum(device.stream(), x); };
}

}  // namespace

std::vector<Pattern> patterns() {
  return {transpose(direct_transpose(), 1),
          transpose(tiled_transpose("transpose_tiled", 32), 1024),
          transpose(tiled_transpose("transpose_padded", 33), 1024),
          tree_sum("sum_halves", add_halves),
          tree_sum("sum_neighbours", add_neighbours),
          tree_sum("sum_sparsely", add_sparsely),
          gather<float>("gather_float"),
          gather<float3>("gather_float3"),
          look_up<float>("look_up_float"),
          look_up<double>("look_up_double"),
          {"histogram", histogram},
          {"collatz", collatz},
          {"library_sum", library_sum}};
}

}  // namespace sennit::bench
