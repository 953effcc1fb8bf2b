#include "bench/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/results.hpp"
#include "bench/workloads.hpp"
#include "common/output_file.hpp"
#include "sennit/error.hpp"
#include "sennit/tuning.hpp"

namespace sennit::app {
namespace {

std::vector<Device> chosen_devices(const BenchOptions& options) {
  std::vector<Device> devices;
  for (const std::string& name : options.devices) devices.push_back(Device::open(name));
  if (!devices.empty()) return devices;
  for (const DeviceInfo& info : Device::list()) {
    if (!info.available()) fmt::print(stderr, "{} is skipped: {}\n", info.name, info.problem);
    if (info.available() && !info.is_simulated) devices.push_back(Device::open(info.name));
  }
  return devices;
}

bool is_wanted(const Workload& workload, const BenchOptions& options) {
  const auto names_it = [&](const std::string& part) {
    return workload.name.find(part) != std::string::npos;
  };
  return options.only.empty() || std::any_of(options.only.begin(), options.only.end(), names_it);
}

void bench_device(const Device& device, const BenchOptions& options, BenchResults& results) {
  const Sample sample(device, options.size);
  double memory_limit = 0;
  const std::size_t first = results.size();
  for (const Workload& workload : workloads()) {
    const bool finds_limit = workload.unit == "B";
    if (!finds_limit && !is_wanted(workload, options)) continue;
    fmt::print(stderr, "{}: {}\n", device.name(), workload.name);
    try {
      const Prepared work = workload.prepare(sample);
      const Timing timing = measure(timed_on(device.stream(), work.run));
      const double rate = work.amount / timing.seconds;
      if (finds_limit) memory_limit = std::max(memory_limit, rate);
      results.push_back({workload.name, device.name(), device.model(), workload.unit, work.amount, rate,
                         timing.spread, rate * work.bytes_each});
    } catch (const OutOfMemory& error) {
      fmt::print(stderr, "skipped; try a smaller --size: {}\n", error.what());
    } catch (const Error& error) {
      throw Error(fmt::format("{} on {}: {}", workload.name, device.name(), error.what()));
    }
  }
  for (std::size_t i = first; i < results.size(); ++i)
    results[i].memory_share = memory_limit > 0 ? results[i].memory_share / memory_limit : 0;
}

}  // namespace

void run_benchmarks(const BenchOptions& options) {
  if (std::none_of(workloads().begin(), workloads().end(),
                   [&](const Workload& w) { return is_wanted(w, options); })) {
    std::string names;
    for (const Workload& workload : workloads()) names += (names.empty() ? "" : ", ") + workload.name;
    throw Error(fmt::format("--only matches no work; there is {}", names));
  }
  BenchResults results;
  for (const Device& device : chosen_devices(options)) bench_device(device, options, results);
  fmt::print("{}", results_table(results));
  if (!options.json.empty()) write_file(options.json, results_json(results));
  if (!options.html.empty()) write_file(options.html, results_page(results));
}

void compare_benchmarks(const std::string& before, const std::string& after) {
  constexpr double least_noise = 0.03;  // runs in separate processes differ by more than runs in one
  const BenchResults earlier = read_results(before);
  int slower = 0;
  for (const BenchResult& now : read_results(after)) {
    const BenchResult* then = find_result(earlier, now.work, now.device);
    fmt::print("{:<18}{:<10}", now.work, now.device);
    if (then == nullptr || then->amount != now.amount) {
      fmt::print("{}\n", then == nullptr ? "new" : "not compared: the sizes differ");
      continue;
    }
    const double change = now.rate / then->rate - 1;
    const bool is_real = std::abs(change) > std::max(least_noise, 2 * (then->spread + now.spread));
    slower += is_real && change < 0;
    fmt::print("{:>20} ->{:>20} {:>+7.1f}%{}{}\n", rate_text(*then), rate_text(now), 100 * change,
               !is_real     ? ""
               : change < 0 ? "  SLOWER"
                            : "  faster",
               then->model != now.model ? "  (other hardware)" : "");
  }
  if (slower > 0) throw Error(fmt::format("results that are slower beyond noise: {}", slower));
}

}  // namespace sennit::app
