// Queries of one packed int32 column, timed on the host's clock from making the query to having its answer.

#include <fmt/core.h>

#include <optional>

#include "planes/workloads.hpp"
#include "sennit/kernels/query.hpp"
#include "support/device_timer.hpp"

namespace sennit::bench {
namespace {

struct Setting {
  std::string device;
  std::string column;
  i64 device_budget = no_budget;

  bool on_gpu() const { return device == "cuda" || device == "opencl"; }
  i64 rows() const { return on_gpu() ? gpu_rows : cpu_rows; }
  /// 8 bits put the bounds about 1% of the rows apart. A CPU gets the default.
  PackOptions options() const { return {.bits = on_gpu() ? 8 : 0, .device_budget = device_budget}; }
  Buffer<i32> values() const {
    return Buffer<i32>::view(Device::open(device), std::span(workload(column, rows()).values.get(), rows()));
  }
  Query query() const;

  friend bool operator==(const Setting&, const Setting&) = default;
};

/// The cases of one setting follow each other, and share one packing.
Query Setting::query() const {
  static std::optional<std::pair<Setting, PackedColumn>> last;
  const Stream& stream = Device::open(device).stream();
  if (!last || last->first != *this) {
    last.reset();
    last.emplace(*this, pack(stream, values(), options()));
  }
  const Workload& work = workload(column, rows());
  return {stream, {last->second}, ColumnAt{0}.between(work.low, work.high)};
}

Timed bounds(const Setting& setting) {
  const Workload& work = workload(setting.column, setting.rows());
  const CountBounds found = setting.query().bounds();
  work.check(std::clamp(work.matches, found.lower, found.upper));
  const auto share = [&](i64 count) { return static_cast<double>(count) / static_cast<double>(work.rows); };
  fmt::print("{}: {:.2f}% match, {:.2f}% in doubt, {:.2f} bits read a row\n", setting.column,
             100 * share(work.matches), 100 * share(found.in_doubt()), 8 * share(found.bytes_read));
  return [=] { return time_on_host([&] { setting.query().bounds(); }); };
}

Timed count(const Setting& setting) {
  const Workload& work = workload(setting.column, setting.rows());
  return [=, &work] { return time_on_host([&] { work.check(setting.query().count()); }); };
}

Timed rows(const Setting& setting) {
  const Workload& work = workload(setting.column, setting.rows());
  const std::vector<i64> found = setting.query().rows().read();
  i64 right = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const i32 value = work.values[found[i]];
    right += value >= work.low && value <= work.high && (i == 0 || found[i] > found[i - 1]) ? 1 : 0;
  }
  work.check(right);
  return [=, &work, device = Device::open(setting.device)] {
    return time_on_host([&] {
      work.check(setting.query().rows().size());
      device.synchronize();
    });
  };
}

Timed packing(const Setting& setting) {
  return [=, values = setting.values()] {
    return time_on_host([&] { pack(values.device().stream(), values, setting.options()); });
  };
}

void add_case(const std::string& work, const Setting& setting, Timed (*prepare)(const Setting&)) {
  add({.work = setting.column + "/" + work,
       .device = setting.device,
       .amount = static_cast<double>(setting.rows()),
       .unit = "rows",
       .prepare = [=] {
         Device::open(setting.device);  // fails before any data is made
         return prepare(setting);
       }});
}

[[maybe_unused]] const bool added = [] {
  for (const char* device : {"cuda", "opencl", "cpu"}) {
    for (const char* column : column_names) {
      const Setting setting{device, column};
      add_case("bounds", setting, bounds);
      add_case("count", setting, count);
      add_case("rows", setting, rows);
      add_case("pack", setting, packing);
    }
    add_case("host_count", {device, "uniform", 0}, count);
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
