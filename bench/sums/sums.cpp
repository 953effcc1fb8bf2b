// Exact sums, histograms and reductions by key. Each case checks its answer first.

#include <cmath>
#include <numeric>

#include "sennit/kernels/by_key.hpp"
#include "sennit/kernels/histogram.hpp"
#include "sennit/kernels/key_index.hpp"
#include "sennit/sennit.hpp"
#include "sums/data.hpp"
#include "support/device_timer.hpp"

namespace sennit::bench {
namespace {

template <class T>
Buffer<T> repeated(const Device& device, const std::vector<T>& rows, i64 count) {
  const auto repeat = for_each("repeat", [](Val<i64> i, In<T> from, Out<T> to) { to[i] = from[i % period]; });
  Buffer<T> all(device, count);
  device.launch(repeat, count, Buffer(device, rows), all);
  return all;
}

void require(bool is_right) {
  if (!is_right) throw Error("the answer is wrong");
}

/// Checks the sum of the rows that `is_counted`, as far as long double can.
template <class Filter>
void check_sum(double found, const std::vector<double>& values, i64 rows, const Filter& is_counted) {
  long double sum = 0;
  long double size = 0;
  for (i64 row = 0; row < period; ++row) {
    if (!is_counted(row)) continue;
    sum += values[row];
    size += std::abs(values[row]);
  }
  require(std::abs(found / (static_cast<double>(rows) / period) - sum) <= 1e-12L * size);
}

Timed whole_sum(const Device& device, i64 rows, int decades) {
  const auto values = repeated(device, values_over(decades), rows);
  check_sum(exact_sum(device.stream(), values), values_over(decades), rows, [](i64) { return true; });
  return [=] { return time_on(device, [&] { exact_sum(device.stream(), values); }); };
}

Timed count_bins(const Device& device, i64 rows, int bin_count) {
  const auto values = repeated(device, fractions(), rows);
  const Bins bins(0, 1, bin_count);
  const Buffer<u64> counts = histogram(device.stream(), values, bins);
  std::vector<u64> expected(bin_count);
  for (const float value : fractions()) expected[static_cast<int>(value * bin_count)] += rows / period;
  require(counts.read() == expected);
  return [=] {
    return time_on(device, [&] {
      counts.fill(0);
      add_to_histogram(device.stream(), values, bins, counts);
    });
  };
}

/// Like its peer, it adds to sums that exist.
template <class Sums>
Timed sum_by_key(const Device& device, i64 rows, Keys set) {
  const std::vector<u32>& host_keys = keys_of(set);
  const auto keys = repeated(device, host_keys, rows);
  const auto values = repeated(device, values_over(12), rows);
  const auto sums = std::make_shared<Sums>(device.stream(), set.count);
  sums->add(keys, values);
  check_sum(sums->results().read()[host_keys[0]], values_over(12), rows,
            [&](i64 row) { return host_keys[row] == host_keys[0]; });
  return [=] { return time_on(device, [&] { sums->add(keys, values); }); };
}

/// From 64-bit keys to rounded sums, starting from nothing.
Timed hashed_sums(const Device& device, i64 rows, i64 key_count) {
  const auto scatter = for_each("scatter", [](Val<i64> i, Val<i64> count, Out<u64> keys) {
    keys[i] = cast<u64>(i * 2654435761 % count) * 0x2545f4914f6cdd1d;
  });
  const Buffer<u64> keys(device, rows);
  device.launch(scatter, rows, key_count, keys);
  const auto values = repeated(device, values_over(12), rows);
  const auto run = [=] { return reduce_by_key<ExactSumByKey>(device.stream(), keys, values); };
  require(run().keys.size() == key_count);
  return [=] { return time_on(device, run); };
}

void add_cases(const std::string& name) {
  const i64 rows = name == "cuda" || name == "opencl" ? gpu_rows : cpu_rows;
  const auto add_case = [&](const std::string& work, const char* unit, auto prepare, auto setting) {
    add({work, name, "sennit", static_cast<double>(rows), unit,
         [=] { return prepare(Device::open(name), rows, setting); }});
  };
  for (const int decades : decade_counts) add_case(sum_name(decades), "values", whole_sum, decades);
  for (const int bins : bin_counts) add_case(histogram_name(bins), "values", count_bins, bins);
  for (const Keys keys : key_sets)
    add_case(by_key_name("fast_sum", keys), "rows", sum_by_key<FastSumByKey<double>>, keys);
  for (const Keys keys : key_sets)
    add_case(by_key_name("exact_sum", keys), "rows", sum_by_key<ExactSumByKey<double>>, keys);
  for (const i64 keys : {4096, 10'000'000})
    add_case("hashed_exact_sum/" + std::to_string(keys), "rows", hashed_sums, keys);
}

[[maybe_unused]] const bool added = [] {
  for (const char* name : device_names) add_cases(name);
  return true;
}();

}  // namespace
}  // namespace sennit::bench
