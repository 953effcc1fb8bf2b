// Atomics under contention, natively and as compare-and-swap loops.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"

using namespace sennit;

namespace {

constexpr int group_size = 100;
constexpr int groups = 30;
constexpr int items = group_size * groups;

/// Runs `test(device, options)` on each device, once for each way of doing atomics.
template <class Test>
void on_each_path(const Test& test) {
  for (const bool portable : {false, true}) {
    CAPTURE(portable);
    test::on_each_device([&](const Device& device) { test(device, KernelOptions{.portable = portable}); });
  }
}

constexpr int sum = 0, least = 1, most = 2, all_bits = 3, any_bits = 4, parity = 5, counted = 6, swapped = 7;
constexpr int cell_count = 8;

/// Applies every operation that T has to its own cell, and returns what the exchange pushed out.
template <class T, class Array>
Val<T> update_all(Array cells, Val<T> value) {
  cells.atomic(sum).add(value);
  cells.atomic(least).min(value);
  cells.atomic(most).max(value);
  if constexpr (std::is_integral_v<T>) {
    cells.atomic(all_bits).bit_and(value | 0x50);
    cells.atomic(any_bits).bit_or(value & 0x3c);
    cells.atomic(parity).bit_xor(value);
  }
  Var<T> seen = cells.atomic(counted).load();
  loop([&] {
    const Val<T> found = cells.atomic(counted).compare_exchange(seen, seen + 1);
    break_if(found == seen);
    seen = found;
  });
  return cells.atomic(swapped).exchange(value);
}

template <class T>
void check_cells(std::span<const T> values, std::span<const T> cells, std::span<const T> pushed_out) {
  std::vector<T> expected(cell_count, T{100});
  for (const T value : values) {
    expected[sum] += value;
    expected[least] = std::min(expected[least], value);
    expected[most] = std::max(expected[most], value);
    expected[counted] += 1;
    if constexpr (std::is_integral_v<T>) {
      expected[all_bits] &= value | 0x50;
      expected[any_bits] |= value & 0x3c;
      expected[parity] ^= value;
    }
  }
  CHECK(std::equal(cells.begin(), cells.begin() + swapped, expected.begin()));
  // Exchanges lose nothing and make nothing up.
  std::vector<T> given(values.begin(), values.end());
  std::vector<T> taken(pushed_out.begin(), pushed_out.end());
  given.push_back(100);
  taken.push_back(cells[swapped]);
  std::sort(given.begin(), given.end());
  std::sort(taken.begin(), taken.end());
  CHECK(given == taken);
}

}  // namespace

TEST_CASE_TEMPLATE("every operation is indivisible, on buffers and on shared memory", T, u8, i16, i32, u32,
                   i64, u64, float, double) {
  std::vector<T> values(items);
  for (int i = 0; i < items; ++i) values[i] = static_cast<T>(i * 7919 % 2003 - 1000);
  on_each_path([&](const Device& device, const KernelOptions& options) {
    const auto contend = kernel(
        "contend", GroupSize{group_size},
        [](Group g, In<T> x, InOut<T> global, Out<T> by_group, Out<T> pushed_out) {
          auto local = g.shared<T>("local", cell_count);
          g.each(cell_count, [&](Val<i32> t) { local[t] = 100; });
          g.each([&](Val<i32> t) {
            const Val<i64> i = g.id() * group_size + t;
            pushed_out[i] = update_all(global, x[i]);
            pushed_out[items + i] = update_all(local, x[i]);
          });
          g.each(cell_count, [&](Val<i32> t) { by_group[g.id() * cell_count + t] = local[t]; });
        },
        options);
    const Buffer global(device, std::vector<T>(cell_count, 100));
    const Buffer<T> by_group(device, groups * cell_count);
    const Buffer<T> pushed_out(device, 2 * items);
    device.launch(contend, groups, Buffer(device, values), global, by_group, pushed_out);
    check_cells<T>(values, global.read(), pushed_out.slice(0, items).read());
    check_cells<T>(std::span(values).first(group_size), by_group.slice(0, cell_count).read(),
                   pushed_out.slice(items, group_size).read());
  });
}

TEST_CASE("an add on a small cell leaves its neighbours alone, and wider values add by component") {
  using Complex = std::complex<double>;
  on_each_path([&](const Device& device, const KernelOptions& options) {
    const auto add = for_each(
        "add",
        [](Val<i64>, Accum<u16> shorts, Accum<i8> bytes, Accum<float2> pairs, Accum<float4> quads,
           Accum<int3> triples, Accum<Complex> wide, Accum<std::complex<float>> narrow) {
          shorts.add(1, 1000);
          bytes.add(1, -1);
          pairs.add(0, {1.0f, -2.0f});
          quads.add(0, {1.0f, 2.0f, 3.0f, 4.0f});
          triples.add(0, {1, 0, -1});
          wide.add(0, Complex(0.5, -1));
          narrow.add(0, std::complex<float>(2, 3));
        },
        options);
    const Buffer shorts(device, std::vector<u16>{1, 0, 3});
    const Buffer bytes(device, std::vector<i8>{1, 2, 0, 4, 5});
    const Buffer pairs(device, std::vector<float2>(1));
    const Buffer quads(device, std::vector<float4>(1));
    const Buffer triples(device, std::vector<int3>(1));
    const Buffer wide(device, std::vector<Complex>(1));
    const Buffer narrow(device, std::vector<std::complex<float>>(1));
    device.launch(add, items, shorts, bytes.slice(1, 3), pairs, quads, triples, wide, narrow);
    CHECK(shorts.read() == std::vector<u16>{1, 1000 * items % 65536, 3});
    CHECK(bytes.read() == std::vector<i8>{1, 2, static_cast<i8>(-items), 4, 5});
    CHECK(pairs.read()[0] == float2{1, -2} * items);
    CHECK(quads.read()[0] == float4{1, 2, 3, 4} * items);
    CHECK(triples.read()[0] == int3{1, 0, -1} * items);
    CHECK(wide.read()[0] == Complex(0.5 * items, -items));
    CHECK(narrow.read()[0] == std::complex<float>(2 * items, 3 * items));
  });
}

TEST_CASE_TEMPLATE("some items of a group add vectors, each to its own element", V, float4, double2,
                   double4) {
  constexpr int size = 70;  // so that the last items have no full run of four
  constexpr int groups = 3;
  constexpr int width = sizeof(V) / sizeof(V::x);
  using T = decltype(V::x);
  const auto scatter = kernel("scatter", GroupSize{size}, [&](Group g, Accum<V> sums) {
    g.each(size - 1, [&](Val<i32> t) {
      Var<V> addend;
      for (int c = 0; c < width; ++c) addend[c] = cast<T>(t * width + c);
      when(
          t % 3 != 0, [&] { sums.add(t * 7 % 11, addend); }, [&] { sums.add(11, addend); });
    });
  });
  std::vector<T> expected(12 * width);
  for (int t = 0; t < size - 1; ++t) {
    for (int c = 0; c < width; ++c)
      expected[(t % 3 != 0 ? t * 7 % 11 : 11) * width + c] += groups * (t * width + c);
  }
  on_each_device([&](const Device& device) {
    const Buffer sums(device, std::vector<V>(12));
    device.launch(scatter, groups, sums);
    CHECK(sums.template as<T>().read() == expected);
  });
}

TEST_CASE_TEMPLATE("NaN, infinities and -0.0 have one result, and never hang", T, float, double) {
  constexpr T inf = INFINITY;
  constexpr T nan = NAN;
  constexpr T zero = 0;
  struct Row {
    T start, even, odd, sum, least, most;
  };
  const std::vector<Row> rows{{nan, 1, -1, nan, -1, 1},
                              {1, nan, nan, nan, 1, 1},
                              {nan, nan, nan, nan, nan, nan},
                              {0, inf, -inf, nan, -inf, inf},
                              {1, inf, 2, inf, 1, inf},
                              {zero, -zero, -zero, zero, -zero, zero},
                              {-zero, -zero, -zero, -zero, -zero, -zero},
                              {-zero, zero, -zero, zero, -zero, zero}};
  std::vector<T> given;
  std::vector<T> starts;
  std::vector<T> expected;
  for (const Row& row : rows) {
    given.insert(given.end(), {row.even, row.odd});
    starts.insert(starts.end(), 3, row.start);
    expected.insert(expected.end(), {row.sum, row.least, row.most});
  }
  on_each_path([&](const Device& device, const KernelOptions& options) {
    const auto special = for_each(
        "special",
        [](Val<i64> i, In<T> x, Accum<T> cells) {
          const Val<i64> k = i % x.size();
          cells.add(k / 2 * 3, x[k]);
          cells.min(k / 2 * 3 + 1, x[k]);
          cells.max(k / 2 * 3 + 2, x[k]);
        },
        options);
    const Buffer cells(device, starts);
    device.launch(special, items, Buffer(device, given), cells);
    const std::vector<T> found = cells.read();
    for (std::size_t i = 0; i < found.size(); ++i) {
      CAPTURE(i);
      CHECK((std::isnan(expected[i])
                 ? std::isnan(found[i])
                 : found[i] == expected[i] && std::signbit(found[i]) == std::signbit(expected[i])));
    }
  });
}
