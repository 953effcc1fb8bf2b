// Whole kernels on every device, against plain C++.

#include <algorithm>
#include <numeric>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using test::on_each_device;

namespace {

template <class T>
std::vector<T> iota(int count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

auto make_smooth(int radius) {
  constexpr int width = 256;
  return kernel("smooth", GroupSize{width},
                [=](Group g, In<float> x, Out<float> y, Accum<u32> peaks, Val<float> limit) {
                  auto tile = g.shared<float>("tile", width + 2 * radius);
                  Val<i64> first = g.id() * width;
                  g.each(width + 2 * radius,
                         [&](Val<i32> t) { tile[t] = x.load_or(first + t - radius, 0.0f); });
                  g.each(width, [&](Val<i32> t) {
                    Var<float> sum = 0.0f;
                    loop(0, 2 * radius + 1, [&](Val<i32> k) { sum += tile[t + k]; });
                    Val<float> mean = sum / float(2 * radius + 1);
                    when(first + t < x.size(), [&] {
                      y[first + t] = mean;
                      when(mean > limit, [&] { peaks.add(0, 1u); });
                    });
                  });
                });
}

}  // namespace

TEST_CASE("for_each covers its count and no more") {
  const auto saxpy =
      for_each("saxpy", [](Val<i64> i, Val<float> a, In<float> x, InOut<float> y) { y[i] += a * x[i]; });
  on_each_device([&](const Device& device) {
    for (const int count : {0, 1, 7, 1024, 5003}) {
      const Buffer<float> x(device, iota<float>(5010));
      const Buffer<float> y(device, iota<float>(5010));
      device.launch(saxpy, count, 2.0f, x, y);
      std::vector<float> expected = iota<float>(5010);
      for (int i = 0; i < count; ++i) expected[i] *= 3;
      CHECK(y.read() == expected);
    }
  });
}

TEST_CASE("phases share memory") {
  constexpr int count = 1000;
  constexpr int radius = 3;
  std::vector<float> x(count);
  std::vector<float> expected(count);
  for (int i = 0; i < count; ++i) x[i] = static_cast<float>(i * i % 17);
  for (int i = 0; i < count; ++i) {
    expected[i] = std::accumulate(x.begin() + std::max(i - radius, 0),
                                  x.begin() + std::min(i + radius + 1, count), 0.0f) /
                  7;
  }
  const auto smooth = make_smooth(radius);
  on_each_device([&](const Device& device) {
    const Buffer<float> y(device, count);
    const Buffer peaks(device, std::vector{0u});
    device.launch(smooth, 4, Buffer(device, x), y, peaks, 8.5f);
    CHECK(y.read() == expected);
    CHECK(peaks.read()[0] ==
          std::count_if(expected.begin(), expected.end(), [](float v) { return v > 8.5f; }));
  });
}

TEST_CASE("loops depend on data and leave early") {
  const auto collatz = for_each("collatz", [](Val<i64> i, Out<i32> steps, Out<i32> first_factor) {
    Var<i64> n = i + 1;
    Var<i32> count;
    loop([&] {
      break_if(n == 1);
      when(
          n % 2 == 0, [&] { n /= 2; }, [&] { n = 3 * n + 1; });
      count += 1;
    });
    steps[i] = count;
    Var<i32> factor;
    loop(3, i, 2, [&](Val<i64> k) {
      factor = select(i % k == 0, cast<i32>(k), 0);
      break_if(factor != 0);
    });
    first_factor[i] = factor;
  });
  on_each_device([&](const Device& device) {
    const Buffer<i32> steps(device, 100);
    const Buffer<i32> factors(device, 100);
    device.launch(collatz, 100, steps, factors);
    CHECK(steps.read()[26] == 111);
    CHECK(steps.read()[96] == 118);
    CHECK(factors.read()[91] == 7);
    CHECK(factors.read()[97] == 0);
  });
}

TEST_CASE("a loop that ends near the top of its type does not wrap") {
  const auto count_steps = for_each("count_steps", [](Val<i64>, Val<i32> end, Val<i32> step, Out<i32> out) {
    Var<i32> visited;
    loop(end - 10, end, step, [&](Val<i32> k) { visited += 1 << (end - k); });
    out[0] = visited;
  });
  on_each_device([&](const Device& device) {
    const Buffer<i32> out(device, 2);
    device.launch(count_steps, 1, INT32_MAX, 4, out.slice(0, 1));
    device.launch(count_steps, 1, INT32_MAX, 0, out.slice(1, 1));
    CHECK(out.read() == std::vector{0b100'0100'0100, 0b111'1111'1110});
  });
}

TEST_CASE("a loop goes on while its counter has not gone back past its start") {
  const auto rounds = for_each("rounds", [](Val<i64> i, Val<i32> end, InOut<i32> out) {
    loop(i, Val<i64>(end), 2, [&](Val<i64> k) {
      break_if(k < i);
      out[i] += 1;
    });
    const Val<i32> start = cast<i32>(i);
    Var<i32> counter = start;
    loop(0, end, [&](Val<i32>) {
      break_if(counter < start - 1);
      out[i] += 100;
      counter += 2;
    });
  });
  on_each_device([&](const Device& device) {
    const Buffer out(device, std::vector{0, 0});
    device.launch(rounds, 2, 7, out);
    CHECK(out.read() == std::vector{704, 703});
  });
}

TEST_CASE("the larger of two narrowed numbers keeps all its bits") {
  const auto shares = for_each("shares", [](Val<i64> i, Val<i64> a, Val<i64> b, InOut<i32> x) {
    x[i] = cast<i32>(Val<i64>(max(cast<i32>(a), cast<i32>(b))) / x[i]);
  });
  on_each_device([&](const Device& device) {
    const Buffer x(device, std::vector{1, -1000});
    device.launch(shares, 2, 7'654'321, 67, x);
    CHECK(x.read() == std::vector{7'654'321, -7654});
  });
}

TEST_CASE("the negation of the lowest short number wraps, in comparisons and conversions too") {
  const auto negate = for_each("negate", [](Val<i64> i, In<i16> x, Val<i16> limit, Out<float> y) {
    const Val<i16> negated = -x[i];
    when(
        negated <= limit, [&] { y[i] = cast<float>(negated); }, [&] { y[i] = cast<float>(negated) + 0.5f; });
  });
  on_each_device([&](const Device& device) {
    const Buffer<float> y(device, 3);
    device.launch(negate, 3, Buffer(device, std::vector<i16>{-32768, -32767, 5}), i16{7}, y);
    CHECK(y.read() == std::vector<float>{-32768, 32767.5f, -5});
  });
}

TEST_CASE("a choice between one and a negative zero keeps the sign") {
  const auto negated = for_each("negated", [](Val<i64> i, In<float> x, Out<float2> out) {
    out[i] = Val<float2>(-cast<float>(x[i] > 1), select(x[i] > 2, Val<float>(1), -0.0f));
  });
  on_each_device([&](const Device& device) {
    const Buffer<float2> out(device, 2);
    device.launch(negated, 2, Buffer(device, std::vector<float>{0, 3}), out);
    CHECK(out.as<u32>().read() == std::vector<u32>{0x80000000, 0x80000000, 0xbf800000, 0x3f800000});
  });
}

TEST_CASE("per-item arrays outlive phases, and index t runs on item t mod size") {
  for (const int size : {5, 32}) {
    const auto sums = kernel("item_sums", GroupSize{size}, [](Group g, In<i32> x, Out<i32> y) {
      auto own = g.per_item<int2>(2);
      g.each([&](Val<i32>) { loop(0, 2, [&](Val<i32> k) { own[k] = 0; }); });
      g.each(cast<i32>(x.size()), [&](Val<i32> t) { own[x[t] % 2] += Val<int2>(x[t], 1); });
      g.each([&](Val<i32> t) { y[t] = own[0].x - own[1].x + 1000 * own[1].y; });
    });
    std::vector<i32> expected(size);
    for (int t = 0; t < 203; ++t) expected[t % size] += t % 2 == 0 ? t : 1000 - t;
    on_each_device([&](const Device& device) {
      const Buffer<i32> y(device, size);
      device.launch(sums, 1, Buffer(device, iota<i32>(203)), y);
      CHECK(y.read() == expected);
    });
  }
}

TEST_CASE("code between phases runs once a group, and its results reach every item") {
  const auto tickets = kernel("tickets", GroupSize{48}, [](Group g, InOut<u32> next, Out<u32> owner) {
    auto tree = g.shared<u32>("tree", 64);
    const Val<u32> ticket = next.atomic(0).add(1);
    g.each(64, [&](Val<i32> t) { tree[t] = ticket; });
    Var<i32> half = 32;
    loop([&] {
      break_if(half == 0);
      g.each(half, [&](Val<i32> t) { tree[t] += tree[t + half]; });
      half /= 2;
    });
    owner[ticket] = tree[0];
  });
  on_each_device([&](const Device& device) {
    const Buffer next(device, std::vector{0u});
    const Buffer<u32> owner(device, 50);
    device.launch(tickets, 50, next, owner);
    CHECK(next.read()[0] == 50);
    std::vector<u32> expected = iota<u32>(50);
    for (u32& value : expected) value *= 64;
    CHECK(owner.read() == expected);
  });
}

TEST_CASE("vectors are gathered and added atomically") {
  constexpr int count = 300;
  const auto scatter = for_each("scatter", [](Val<i64> i, In<i32> where, In<float4> x, Val<float4> scale,
                                              Accum<float4> sums, Out<double2> copies) {
    const Val<float4> v = x[where[i]] * scale;
    sums.add(where[i] % 7, v);
    copies[i] = {v.x, v.w};
  });
  std::vector<float4> x(count);
  std::vector<i32> where(count);
  std::vector<float4> sums(7);
  std::vector<double2> copies(count);
  for (int i = 0; i < count; ++i) {
    const auto v = static_cast<float>(where[i] = i * 7919 % count);
    x[where[i]] = {v, v + 1, -v, 1};
    float4& sum = sums[where[i] % 7];
    sum = {sum.x + v, sum.y + 2 * (v + 1), sum.z - 3 * v, sum.w + 4};
    copies[i] = {v, 4};
  }
  on_each_device([&](const Device& device) {
    const Buffer found(device, std::vector<float4>(7));
    const Buffer<double2> copied(device, count);
    device.launch(scatter, count, Buffer(device, where), Buffer(device, x), float4{1, 2, 3, 4}, found,
                  copied);
    CHECK(found.read() == sums);
    CHECK(copied.read() == copies);
  });
}

TEST_CASE("chunks work on slices of any alignment") {
  const auto reverse = for_each("reverse_chunks", [](Val<i64> i, In<i16> x, Out<i16> y) {
    auto values = x.load_chunk(i, 8);
    std::reverse(values.begin(), values.end());
    y.store_chunk(i, values);
  });
  on_each_device([&](const Device& device) {
    const Buffer x(device, iota<i16>(1000, -500));
    for (const int offset : {0, 3}) {
      const Buffer<i16> y = Buffer<i16>(device, 1000).slice(offset, 800);
      device.launch(reverse, 100, x.slice(offset, 800), y);
      std::vector<i16> expected(800);
      for (int i = 0; i < 800; ++i) expected[i] = static_cast<i16>(-500 + offset + (i ^ 7));
      CHECK(y.read() == expected);
    }
  });
}

TEST_CASE("load_or at another view's place still keeps to its own buffer") {
  const auto crossed =
      for_each("crossed", [](Val<i64> x, InView<i32, 2> large, InView<i32, 2> small, Out<i32> seen) {
        seen[x] = small.flat().load_or(large.at({0, x}), -1);
      });
  test::on_each_device([&](const Device& device) {
    const Buffer numbers(device, std::vector{1, 2, 3, 4});
    const Buffer<i32> seen(device, 4);
    device.launch(crossed, 4, View<i32, 2>(numbers, {1, 4}), View<i32, 2>(numbers.slice(0, 2), {1, 2}), seen);
    CHECK(seen.read() == std::vector{1, 2, -1, -1});
  });
}

TEST_CASE("a prefetch changes nothing, wherever it points") {
  const auto twice = for_each("prefetch_ahead", [](Val<i64> i, In<i32> x, InOut<i32> y) {
    x.prefetch(i + 4096);
    y.prefetch(x[i] * 1000003);
    y[i] = 2 * x[i];
  });
  on_each_device([&](const Device& device) {
    const Buffer<i32> y(device, 100);
    device.launch(twice, 100, Buffer(device, iota<i32>(100, -50)), y);
    std::vector<i32> expected(100);
    for (int i = 0; i < 100; ++i) expected[i] = 2 * (i - 50);
    CHECK(y.read() == expected);
  });
}

TEST_CASE("parameters of mixed sizes, and lists, arrive intact") {
  const auto mix = for_each(
      "mix",
      [](Val<i64> i, Val<i8> a, Val<double> b, Val<bool> c, Val<u16> d, const std::vector<In<i32>>& columns,
         const std::vector<Val<float>>& weights, Out<double> out) {
        Val<double> sum = cast<double>(a) + b + cast<double>(c) + cast<double>(d);
        for (std::size_t k = 0; k < columns.size(); ++k) sum += weights[k] * cast<double>(columns[k][i]);
        out[i] = sum;
      },
      {.lengths = {2, 2}});
  on_each_device([&](const Device& device) {
    const Buffer<double> out(device, 2);
    const std::vector columns{Buffer(device, std::vector{1, 2}), Buffer(device, std::vector{10, 20})};
    device.launch(mix, 2, -3, 0.5, true, 65535, columns, std::vector{2.0f, 0.25f}, out);
    CHECK(out.read() == std::vector{65538.0, 65542.5});
    test::check_error([&] { device.launch(mix, 2, 0, 0.0, true, 0, columns, std::vector{1.0f}, out); },
                      {"list of 1", "made for 2"});
    test::check_error(
        [&] {
          device.launch(mix, 2, 200, 0.0, true, 0, columns, std::vector{1.0f, 1.0f}, out);
        },
        {"200", "i8"});
  });
}

TEST_CASE("complex numbers multiply and divide") {
  using Complex = std::complex<double>;
  const auto rotate = for_each("rotate", [](Val<i64> i, Val<Complex> by, InOut<Complex> z) {
    z[i] = z[i] * by / Complex(0, 0x1p600) + 1.0;
  });
  on_each_device([&](const Device& device) {
    const Buffer z(device, std::vector<Complex>(9, {0x3p600, 0x4p600}));
    device.launch(rotate, 9, Complex(1, 2), z);
    CHECK(z.read() == std::vector<Complex>(9, {11, 5}));
  });
}

TEST_CASE("names and labels stay text in generated source") {
  const auto odd = for_each("1\"; } */ #error \n é", [](Val<i64> i, Out<i32> out, Val<i32> v) { out[i] = v; },
                            {.labels = {"int", "int\\"}});
  on_each_device([&](const Device& device) {
    const Buffer<i32> out(device, 1);
    device.launch(odd, 1, out, 42);
    CHECK(out.read()[0] == 42);
  });
}

TEST_CASE("a loop that goes on while any item in lockstep is busy finishes every item") {
  const auto digits = for_each("digits", [](Val<i64> i, In<u32> numbers, Out<u32> counts) {
    Var<u32> left = numbers[i];
    Var<u32> count;
    loop([&] {
      break_if(!any_in_lockstep(left != 0));
      count += cast<u32>(left != 0);
      left >>= 1;
    });
    counts[i] = count;
  });
  std::vector<u32> numbers;
  std::vector<u32> expected;
  for (u32 i = 0; i < 101; ++i) {
    numbers.push_back(i * 2654435761U >> (i % 32));
    expected.push_back(std::bit_width(numbers.back()));
  }
  on_each_device([&](const Device& device) {
    const Buffer<u32> counts(device, std::ssize(numbers));
    device.launch(digits, counts.size(), Buffer(device, numbers), counts);
    CHECK(counts.read() == expected);
  });
}
