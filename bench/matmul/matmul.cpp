// Matrix products beside cuBLAS and OpenBLAS, and fused attention, whose peer is attention.py.

#include "sennit/kernels/matmul.hpp"

#include <fmt/core.h>

#include <thread>

#include "attention.hpp"
#include "matmul/peers.hpp"
#include "support/suite.hpp"

namespace sennit::bench {
namespace {

/// Evenly from -1 to 1, or over all bytes. Matrix units run faster on duller numbers, as they draw less
/// power.
template <class T>
Buffer<T> noise(const Device& device, i64 count, u32 seed) {
  static const auto fill = for_each("noise", [](Val<i64> i, Val<u32> start, Out<T> x) {
    Val<u32> bits = cast<u32>(i) + start;
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * 0x9e3779b1u;
    const Val<double> value = cast<double>(cast<i32>(bits)) * (sizeof(T) == 1 ? 0x1p-24 : 0x1p-31);
    x[i] = cast<T>(cast<std::conditional_t<sizeof(T) == 8, double, float>>(value));
  });
  Buffer<T> values(device, count);
  device.launch(fill, count, seed << 28, values);
  return values;
}

struct Shape {
  i64 rows;
  i64 columns;
  i64 depth;
};

/// Compares a row's first, middle and last elements with sums in double.
template <class T, class Result>
void check_row(const View<T, 2>& a, const View<T, 2>& b, const View<Result, 2>& c, i64 row, double share) {
  static const auto gather =
      for_each("gather", [](Val<i64> k, InView<T, 2> from, Val<i64> j, Out<T> to) { to[k] = from(k, j); });
  const auto [depth, columns] = b.extents();
  const std::vector<T> left = a.buffer().slice(row * depth, depth).read();
  const Buffer<T> column(a.buffer().device(), depth);
  for (const i64 j : {i64{0}, columns / 2, columns - 1}) {
    column.device().launch(gather, depth, b, j, column);
    const std::vector<T> right = column.read();
    double sum = 0, squares = 0;
    for (i64 k = 0; k < depth; ++k) {
      const double term = cast<double>(left[k]) * cast<double>(right[k]);
      sum += term;
      squares += term * term;
    }
    require(std::abs(cast<double>(c.buffer().slice(row * columns + j, 1).read()[0]) - sum) <=
            share * std::sqrt(squares));
  }
}

template <class T, class Result>
Timed prepare(const std::string& device_name, std::string_view factor, Shape shape, bool is_peer) {
  const Device device = open_device(device_name);
  const View<T, 2> a(noise<T>(device, shape.rows * shape.depth, 1), {shape.rows, shape.depth});
  const View<T, 2> b(noise<T>(device, shape.depth * shape.columns, 2), {shape.depth, shape.columns});
  const View<Result, 2> c(Buffer<Result>(device, shape.rows * shape.columns), {shape.rows, shape.columns});
  const bool on_gpu = device.traits().kind == Traits::Kind::gpu;
  const auto run = [=] {
    if (!is_peer)
      return matmul(device.stream(), a, b, c, factor == "tf32" ? Precision::tf32 : Precision::full);
    (on_gpu ? multiply_by_cublas : multiply_by_openblas)(
        device, {factor, shape.rows, shape.columns, shape.depth, native_pointer(a.buffer()),
                 native_pointer(b.buffer()), native_pointer(c.buffer())});
  };
  c.buffer().fill(Result{});
  device.synchronize();
  run();
  for (const i64 row : {i64{0}, shape.rows - 1})
    check_row(a, b, c, row, sizeof(T) == 2 || factor == "tf32" ? 0.02 : 1e-4);
  if (on_gpu) {
    // The first run of each turn hides the host's work for the second.
    return [run, timed = timed_on(device.stream(), run)] { return run(), timed(); };
  }
  // Each library's threads spin for a while after their work, and would slow the other's.
  const auto rest = std::chrono::milliseconds(device.traits().compute_units > 1 ? 200 : 0);
  return [=, timed = timed_on_host([=] { run(), device.synchronize(); })] {
    std::this_thread::sleep_for(rest);
    if (rest.count() > 0) timed();
    return timed();
  };
}

template <class T, class Result = T>
void add_product(const std::string& device, std::string_view factor, Shape shape, const std::string& peer) {
  for (const std::string& by : peer.empty() ? std::vector{peer} : std::vector{std::string(), peer}) {
    add({.work = fmt::format("matmul/{}/{}x{}x{}", factor, shape.rows, shape.columns, shape.depth),
         .device = device,
         .peer = by,
         .amount = 2.0 * static_cast<double>(shape.rows * shape.columns * shape.depth),
         .unit = "flop",
         .prepare = [=] { return prepare<T, Result>(device, factor, shape, !by.empty()); }});
  }
}

void add_attention(int width) {
  constexpr i64 heads = 64, tokens = 4096;
  const auto prepare_attention = [=] {
    const Device device = open_device("cuda");
    const auto random = [&](u32 seed) {
      return View<half, 3>(noise<half>(device, heads * tokens * width, seed), {heads, tokens, width});
    };
    const auto blocks = examples::AttentionBlocks::for_device(device.traits(), width);
    return timed_on(device.stream(), [=, attention = make_attention(blocks, width), q = random(1),
                                      k = random(2), v = random(3), out = random(4)] {
      device.launch(attention, blocks.groups(heads, tokens), q, k, v, out);
    });
  };
  add({.work = fmt::format("attention/{}", width),
       .device = "cuda",
       .amount = 4.0 * heads * tokens * tokens * width,
       .unit = "flop",
       .prepare = prepare_attention});
}

bool add_products() {
  constexpr Shape large{4096, 4096, 4096}, largest{8192, 8192, 8192}, for_cores{2048, 2048, 2048};
  for (const Shape shape : {large, largest}) {
    add_product<half>("cuda", "half", shape, "cuBLAS");
    add_product<bfloat16>("cuda", "bfloat16", shape, "cuBLAS");
  }
  add_product<float>("cuda", "tf32", large, "cuBLAS");
  add_product<i8, i32>("cuda", "i8", large, "cuBLAS");
  // Sizes that are no multiple of a tile, or of 16 bytes; then thin ones.
  for (const Shape shape : {large,
                            Shape{1000, 1000, 1000},
                            {5000, 3000, 2008},
                            {4097, 4095, 4099},
                            {16, 8192, 8192},
                            {8192, 16, 8192},
                            {8192, 8192, 64},
                            {128, 128, 65536}}) {
    if (shape.rows != large.rows) add_product<half>("cuda", "half", shape, "cuBLAS");
    add_product<float>("cuda", "float", shape, "cuBLAS");
    add_product<double>("cuda", "double", shape, "cuBLAS");
  }
  for (const char* device : {"opencl", "vulkan"}) {
    add_product<half>(device, "half", large, "");
    add_product<float>(device, "float", large, "");
  }
  for (const char* device : {"serial", "cpu"}) {
    add_product<float>(device, "float", for_cores, "OpenBLAS");
    add_product<double>(device, "double", for_cores, "OpenBLAS");
    add_product<bfloat16, float>(device, "bfloat16", for_cores, "");
  }
  add_attention(64);
  add_attention(128);
  return true;
}

[[maybe_unused]] const bool added = add_products();

}  // namespace
}  // namespace sennit::bench
