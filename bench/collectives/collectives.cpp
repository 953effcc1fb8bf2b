// Sums, scans and selections. As with the peers, results stay on the device.

#include <algorithm>
#include <numeric>

#include "collectives/data.hpp"
#include "sennit/error.hpp"
#include "sennit/kernels/reduce.hpp"
#include "sennit/kernels/scan.hpp"
#include "sennit/kernels/select.hpp"
#include "support/device_timer.hpp"

namespace sennit::bench {
namespace {

void require(bool is_right) {
  if (!is_right) throw Error("the answer is wrong");
}

template <class T>
T element(const Buffer<T>& buffer, i64 index) {
  return buffer.slice(index, 1).read()[0];
}

template <class T>
Timed timed_sum(const Device& device, i64 count) {
  const std::vector<T>& host = values_of<T>(count);
  const Buffer<T> values(device, host);
  const Buffer<T> total(device, 1);
  require(std::abs(sum(device.stream(), values) - std::accumulate(host.begin(), host.end(), 0.0)) <
          half_range / 10.0);
  return [=] { return time_on(device, [&] { sum(device.stream(), values, total); }); };
}

/// A checked scan also looks for overflow, and waits to hear of it.
Timed timed_scan(const Device& device, i64 count, bool is_checked) {
  const std::vector<i32>& host = values_of<i32>(count);
  const Buffer<i32> from(device, host);
  const Buffer<i32> to(device, count);
  const Scan<i32> scan(device.traits(), ScanKind::inclusive, 0, Plus{});
  const auto run = [=] {
    is_checked ? inclusive_scan(device.stream(), from, to) : scan(device.stream(), from, to);
  };
  run();
  require(element(to, count - 1) == std::accumulate(host.begin(), host.end(), 0));
  return [=] { return time_on(device, run); };
}

Timed timed_select(const Device& device, i64 count, int percent, bool wants_rows) {
  const std::vector<i32>& host = values_of<i32>(count);
  const Buffer<i32> from(device, host);
  const Buffer<i32> to(device, count);
  const Buffer<i64> found(device, 1);
  const auto passes = [=](auto value) { return value < bound_for(percent); };
  const Selection<i32> selection(device.traits(), passes);
  const auto run = [=] {
    wants_rows ? selection.rows(device.stream(), from, to, found)
               : selection.values(device.stream(), from, from, to, found);
  };
  run();
  const i64 expected = std::count_if(host.begin(), host.end(), passes);
  const auto last = std::find_if(host.rbegin(), host.rend(), passes);
  require(element(found, 0) == expected &&
          element(to, expected - 1) == (wants_rows ? host.rend() - last - 1 : *last));
  return [=] { return time_on(device, run); };
}

void add_cases(const std::string& name) {
  const auto count = static_cast<i64>(name == "cuda" || name == "opencl" ? gpu_values : cpu_values);
  const auto add_ours = [&](const std::string& work, const auto& prepare, auto... arguments) {
    add({.work = work,
         .device = name,
         .amount = static_cast<double>(count),
         .unit = "values",
         .prepare = [=] { return prepare(Device::open(name), count, arguments...); }});
  };
  add_ours("sum/f32", &timed_sum<float>);
  add_ours("sum/f64", &timed_sum<double>);
  add_ours("scan/i32", &timed_scan, false);
  add_ours("scan/i32/checked", &timed_scan, true);
  for (const int percent : {1, 50}) {
    add_ours(select_name("rows", percent), &timed_select, percent, true);
    add_ours(select_name("values", percent), &timed_select, percent, false);
  }
}

[[maybe_unused]] const bool added = [] {
  for (const char* name : device_names) add_cases(name);
  return true;
}();

}  // namespace
}  // namespace sennit::bench
