// Histograms, reductions by key and the key index, against plain loops.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "sennit/kernels/by_key.hpp"
#include "sennit/kernels/histogram.hpp"
#include "sennit/kernels/key_index.hpp"
#include "sennit/sennit.hpp"
#include "sums/quick_devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using test::on_each_device;
using test::on_each_quick_device;

namespace {

/// Too many keys for any device's shared memory.
constexpr u32 many_keys = 400000;

/// A few hot keys, a long tail, and some rows to skip.
std::vector<u32> skewed_keys(std::mt19937_64& random, int rows, u32 key_count) {
  std::vector<u32> keys(rows);
  for (u32& key : keys)
    key = random() % 50 == 0 ? ~0u : static_cast<u32>(random() % (key_count + 1) >> random() % 18);
  return keys;
}

template <class T>
std::vector<u64> count_by_searching(const std::vector<T>& values, const Bins& bins) {
  std::vector<double> edges(bins.count());
  for (i64 i = 0; i < bins.count(); ++i) edges[i] = bins.edge(i);
  std::vector<u64> counts(bins.count());
  for (const T value : values) {
    const auto x = static_cast<double>(value);
    if (x >= bins.low() && x <= bins.high())
      ++counts[std::upper_bound(edges.begin(), edges.end(), x) - edges.begin() - 1];
  }
  return counts;
}

template <class T>
void check_histogram(const std::vector<T>& values, const Bins& bins) {
  const std::vector<u64> expected = count_by_searching(values, bins);
  const auto check = [&](const Device& device) {
    CHECK(histogram(device.stream(), Buffer(device, values), bins).read() == expected);
  };
  std::is_same_v<T, double> ? on_each_device(check) : on_each_quick_device(check);
}

}  // namespace

TEST_CASE("a histogram puts the values on and beside each edge in the right bin") {
  for (const Bins& bins : {Bins(0, 1, 10), Bins(-3.3, 7.1, 4096), Bins(1e15, 1e15 + 999, 500),
                           Bins(-8e307, 8e307, 1), Bins(-1e-300, 1e-300, 7), Bins(0.1, 0.7, many_keys)}) {
    std::vector<double> values{NAN, HUGE_VAL, -HUGE_VAL, -0.0, 1e308, bins.high()};
    for (i64 i = 0; i <= bins.count(); i += 1 + bins.count() / 5000) {
      const double edge = bins.edge(i);
      values.insert(values.end(), {edge, std::nextafter(edge, -HUGE_VAL), std::nextafter(edge, HUGE_VAL)});
    }
    check_histogram(values, bins);
  }
}

TEST_CASE("so it does with floats, whether or not they can hold the edges") {
  for (const Bins& bins : {Bins(0, 1, 256), Bins(-75, 25, 40), Bins(1000, 1003, 1024), Bins(1e6, 1e6 + 1, 64),
                           Bins(-1048575, 1048575, 699050), Bins(0, 1, 1000)}) {
    std::vector<float> values{NAN, HUGE_VALF, -HUGE_VALF, -0.0f, 3e38f, -3e38f};
    for (i64 i = bins.count(); i >= 0; i -= 1 + i / 2000) {
      const auto edge = static_cast<float>(bins.edge(i));
      values.insert(values.end(), {edge, std::nextafter(edge, -HUGE_VALF), std::nextafter(edge, HUGE_VALF),
                                   static_cast<float>(edge + bins.width() / 2)});
    }
    check_histogram(values, bins);
  }
}

TEST_CASE("and with many floats for each bin, where a product may find it") {
  for (const Bins& bins : {Bins(0, 1, 1000), Bins(-5, 5, 100), Bins(-1, 1, 64), Bins(0.1, 0.7, 6),
                           Bins(0, 0.3, 3), Bins(100, 103, 21), Bins(0, 1000, 100), Bins(-2, -1, 10)}) {
    std::vector<float> values{NAN, -NAN, HUGE_VALF, -HUGE_VALF, -0.0f, 3e38f, -3e38f, 1e4f, -1e4f, -2e6f};
    for (i64 i = -1; i <= bins.count() + 1; ++i) {
      auto value = static_cast<float>(i == bins.count() ? bins.high() : bins.low() + i * bins.width());
      values.push_back(static_cast<float>(value + bins.width() / 2));
      for (int step = 0; step < 8; ++step) value = std::nextafter(value, -HUGE_VALF);
      for (int step = 0; step < 16; ++step) values.push_back(value = std::nextafter(value, HUGE_VALF));
    }
    check_histogram(values, bins);
  }
}

TEST_CASE("a histogram takes integers, floats, and no values") {
  std::vector<i8> bytes(40003);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<i8>(i * i / 7);
  check_histogram(bytes, Bins(-100, 100, 40));
  check_histogram(std::vector{0.1f, 0.3f, 0.7f, 1.0f}, Bins(0, 1, 10));
  check_histogram(std::vector{0.5f}, Bins(0, 1, 10));
  check_histogram(std::vector<float>{}, Bins(0, 1, 10));
}

TEST_CASE("bins that make no sense are refused") {
  test::check_error([] { Bins(0, 1, 0); }, {"0 bins", "1 to"});
  test::check_error([] { Bins(2, 2, 4); }, {"from 2 to 2", "below"});
  test::check_error([] { Bins(0, NAN, 4); }, {"finite"});
  test::check_error([] { Bins(1e16, 1e16 + 8, 100); }, {"fewer bins"});
  const Device& device = test::devices().front();
  test::check_error(
      [&] { add_to_histogram(device.stream(), Buffer<float>(), Bins(0, 1, 4), Buffer<u64>(device, 3)); },
      {"3 counts", "4 bins"});
}

TEST_CASE("counts, fast sums and extremes by key agree with a loop") {
  std::mt19937_64 random(1);
  for (const u32 key_count : {1u, 1000u, 20000u, 70001u, many_keys}) {
    const std::vector<u32> keys = skewed_keys(random, 50021, key_count);
    std::vector<double> values;
    std::vector<i16> shorts;
    std::vector<u64> counts(key_count);
    std::vector<double> sums(key_count);
    std::vector<i16> least(key_count, INT16_MAX);
    for (const u32 key : keys) {
      shorts.push_back(static_cast<i16>(random()));
      values.push_back(shorts.back() / 8.0);  // so that no order of adding rounds
      if (key >= key_count) continue;
      counts[key] += 1;
      sums[key] += values.back();
      least[key] = std::min(least[key], shorts.back());
    }
    on_each_device([&](const Device& device) {
      const Buffer on_device(device, keys);
      CountByKey count(device.stream(), key_count);
      count.add(on_device);
      CHECK(count.results().read() == counts);
      FastSumByKey<double> sum(device.stream(), key_count);
      sum.add(on_device, Buffer(device, values));
      CHECK(sum.results().read() == sums);
      MinByKey<i16> minimum(device.stream(), key_count);
      minimum.add(on_device, Buffer(device, shorts));
      CHECK(minimum.results().read() == least);
    });
  }
}

TEST_CASE("fast sums are right where some stretches of rows have a hot key, and others none") {
  constexpr u32 key_count = 1000, stretch = 1 << 15;
  std::mt19937_64 random(2);
  std::vector<u32> keys;
  std::vector<double> values, sums(key_count + 1);
  for (u32 row = 0; row < 4 * stretch; ++row) {
    keys.push_back(row / stretch % 2 == 0 && random() % 2 == 0 ? 7 : random() % (key_count + 1));
    sums[keys.back()] += values.emplace_back(static_cast<i16>(random()));
  }
  sums.pop_back();
  on_each_device([&](const Device& device) {
    FastSumByKey<double> sum(device.stream(), key_count);
    sum.add(Buffer(device, keys), Buffer(device, values));
    CHECK(sum.results().read() == sums);
  });
}

TEST_CASE("with many keys and more rows, each call adds to what the earlier ones left") {
  constexpr u32 key_count = 140000;
  std::mt19937_64 random(2);
  const std::vector<u32> keys = skewed_keys(random, 9 * key_count, key_count);
  std::vector<i32> values(keys.size());
  std::vector<u64> counts(key_count);
  std::vector<i32> most(key_count, INT32_MIN);
  for (std::size_t row = 0; row < keys.size(); ++row) {
    values[row] = -static_cast<i32>(random() % 1000) - 1;
    if (keys[row] >= key_count) continue;
    counts[keys[row]] += 2;
    most[keys[row]] = std::max(most[keys[row]], values[row]);
  }
  on_each_quick_device([&](const Device& device) {
    if (device.is_simulated()) return;
    const Buffer on_device(device, keys);
    CountByKey count(device.stream(), key_count);
    count.add(on_device);
    count.add(on_device);
    CHECK(count.results().read() == counts);
    MaxByKey<i32> maximum(device.stream(), key_count);
    maximum.add(on_device, Buffer(device, values));
    CHECK(maximum.results().read() == most);
  });
}

TEST_CASE("the maximum of negative values is negative, NaN is passed over, and zeros have an order") {
  on_each_quick_device([](const Device& device) {
    MaxByKey<double> maximum(device.stream(), 0);
    maximum.add(Buffer(device, std::vector{0u}), Buffer(device, std::vector{9.0}));
    CHECK(maximum.results().empty());
    maximum.resize(3);
    maximum.add(Buffer(device, std::vector<u32>{0, 0, 1, 1, 1, 2}),
                Buffer(device, std::vector<double>{-7, -3, NAN, -HUGE_VAL, NAN, -0.0}));
    maximum.resize(5);
    maximum.add(Buffer(device, std::vector<u32>{0, 2, 3}), Buffer(device, std::vector<double>{-5, 0.0, NAN}));
    const std::vector<double> found = maximum.results().read();
    CHECK(found[0] == -3);
    CHECK(found[1] == -HUGE_VAL);
    CHECK(std::bit_cast<u64>(found[2]) == 0);
    CHECK(std::isnan(found[3]));
    CHECK(std::isnan(found[4]));
  });
}

TEST_CASE("fast complex sums keep their parts apart") {
  on_each_quick_device([](const Device& device) {
    FastSumByKey<std::complex<float>> sum(device.stream(), 2);
    sum.add(Buffer(device, std::vector<u32>{1, 0, 1, 1u << 31}),
            Buffer(device, std::vector<std::complex<float>>{{0x1p24f, 2}, {3, 4}, {1, -5}, {9, 9}}));
    CHECK(sum.results().read() == std::vector<std::complex<double>>{{3, 4}, {0x1p24 + 1, -3}});
  });
}

TEST_CASE("a key index numbers any keys, and keeps the numbers as it grows") {
  std::mt19937_64 random(2);
  std::vector<u64> all(90000);
  for (u64& key : all) key = random() % 3 == 0 ? random() % 100 : random() % 60000 << 40;
  all[1] = all[70000] = ~u64{0};
  all[2] = 0;
  std::vector<u64> distinct = all;
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  on_each_device([&](const Device& device) {
    KeyIndex index(device.stream());
    CHECK(index.insert(Buffer<u64>()).empty());
    CHECK(index.keys().empty());
    const Buffer keys(device, all);
    const std::vector<u32> first = index.insert(keys.slice(0, 20)).read();
    const std::vector<u32> numbers = index.insert(keys).read();
    CHECK(std::equal(first.begin(), first.end(), numbers.begin()));
    std::vector<u64> listed = index.keys().read();
    CHECK(std::equal(all.begin(), all.end(), numbers.begin(),
                     [&](u64 key, u32 n) { return listed.at(n) == key; }));
    std::sort(listed.begin(), listed.end());
    CHECK(listed == distinct);
  });
}

TEST_CASE("reduce_by_key takes signed keys") {
  on_each_device([](const Device& device) {
    const auto [keys, sums] =
        reduce_by_key<ExactSumByKey>(device.stream(), Buffer(device, std::vector<i64>{-1, INT64_MIN, -1, -1}),
                                     Buffer(device, std::vector<double>{1e16, 5, 1, 1}));
    std::map<i64, double> found;
    for (i64 i = 0; i < keys.size(); ++i) found[keys.read()[i]] = sums.read()[i];
    CHECK(found == std::map<i64, double>{{-1, 10000000000000002.0}, {INT64_MIN, 5}});
  });
}

namespace {

void check_equal_values(const Device& device, i64 count) {
  const Buffer<float> ones(device, count);
  ones.fill(1);
  const Buffer<u32> keys(device, count);
  keys.fill(0);
  const auto whole = static_cast<u64>(count);
  CHECK(histogram(device.stream(), ones, Bins(0, 2, 2)).read() == std::vector<u64>{0, whole});
  CountByKey counts(device.stream(), 1);
  counts.add(keys);
  CHECK(counts.results().read()[0] == whole);
  FastSumByKey<float> fast(device.stream(), 1);
  fast.add(keys, ones);
  CHECK(fast.results().read()[0] == count);
  ExactSumByKey<float> by_key(device.stream(), 1);
  by_key.add(keys, ones);
  CHECK(by_key.as_doubles().read()[0] == count);
  ExactSum<float> exact(device.stream());
  exact.add(ones);
  CHECK(exact.divided_by(1) == count);
  CHECK((exact_sum(device.stream(), ones.as<u32>()) == i128{count} * std::bit_cast<u32>(1.0f)));
}

/// A GPU that holds `bytes` with ease.
bool has_room(const Device& device, i64 bytes) {
  return device.traits().kind == Traits::Kind::gpu && device.traits().memory_bytes > 2 * bytes;
}

}  // namespace

TEST_CASE("2^24 + 1 equal values are all counted, and on a large GPU 2^31 + 5") {
  on_each_quick_device([](const Device& device) {
    if (device.is_simulated()) return;
    check_equal_values(device, (1 << 24) + 1);
    if (device.name().starts_with("vulkan")) return;  // its drivers allow 4 GiB in a buffer, or less
    if (has_room(device, i64{16} << 30)) check_equal_values(device, (i64{1} << 31) + 5);
  });
}

TEST_CASE("exact sums of distinct keys take under 200 bytes each: 10^7 of them on a GPU") {
  const auto make_rows = for_each("make_rows", [](Val<i64> i, Out<u64> keys, Out<double> values) {
    keys[i] = cast<u64>(i / 2) * 1000003;
    values[i] = select(i % 2 == 0, cast<double>(i / 2) / 10, -1e-6);
  });
  on_each_quick_device([&](const Device& device) {
    if (device.is_simulated()) return;
    const i64 key_count = has_room(device, i64{2} << 30) ? 10'000'000 : 100'000;
    const Buffer<u64> keys(device, 2 * key_count);
    const Buffer<double> values(device, 2 * key_count);
    device.launch(make_rows, 2 * key_count, keys, values);
    KeyIndex index(device.stream());
    const Buffer<u32> numbers = index.insert(keys);
    REQUIRE(index.size() == key_count);
    ExactSumByKey<double> sums(device.stream(), key_count);
    sums.add(numbers, values);
    INFO(index.bytes(), " + ", sums.bytes(), " bytes");
    CHECK(index.bytes() + sums.bytes() < 200 * key_count);
    const std::vector<u64> listed = index.keys().read();
    const std::vector<double> found = sums.results().read();
    CHECK(std::equal(listed.begin(), listed.end(), found.begin(), [](u64 key, double sum) {
      const u64 row_pair = key / 1000003;
      return sum == static_cast<double>(row_pair) / 10 - 1e-6;
    }));
  });
}
