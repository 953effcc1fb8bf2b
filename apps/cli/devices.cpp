#include <fmt/core.h>

#include <sys/utsname.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "self_test/self_test.hpp"
#include "sennit/device.hpp"
#include "sennit/error.hpp"

namespace sennit::app {
namespace {

bool is_gpu(const Traits& traits) { return traits.kind == Traits::Kind::gpu; }

nlohmann::ordered_json to_json(const DeviceInfo& device) {
  if (!device.available()) return {{"name", device.name}, {"available", false}, {"problem", device.problem}};
  const Traits& traits = device.traits;
  return {{"name", device.name},
          {"available", true},
          {"model", device.model},
          {"is_simulated", device.is_simulated},
          {"kind", is_gpu(traits) ? "gpu" : "cpu"},
          {"compute_units", traits.compute_units},
          {"subgroup_width", traits.subgroup_width},
          {"vector_bytes", traits.vector_bytes},
          {"max_group_size", traits.max_group_size},
          {"shared_bytes", traits.shared_bytes},
          {"cache_bytes", traits.cache_bytes},
          {"memory_bytes", traits.memory_bytes},
          {"has_double", traits.has_double},
          {"has_64_bit_atomics", traits.has_64_bit_atomics},
          {"has_exact_floats", traits.has_exact_floats},
          {"has_register_limit", traits.has_register_limit}};
}

std::string summary(const DeviceInfo& device) {
  if (!device.available()) return "not available: " + device.problem;
  const Traits& traits = device.traits;
  return fmt::format("{}: {} {}{}, {:.1f} GiB", device.model, traits.compute_units,
                     is_gpu(traits) ? "compute unit" : "thread", traits.compute_units == 1 ? "" : "s",
                     static_cast<double>(traits.memory_bytes) / (1 << 30));
}

/// Prints a device's part of the report, and returns whether nothing is at fault.
bool report_on(const Device& device) {
  using self_test::Verdict;
  const DeviceInfo info{device.name(), device.model(), device.traits()};
  const Traits& traits = info.traits;
  fmt::print("\n{}: {}\n  groups of up to {} items, subgroups of {}, {} KiB of shared memory\n", info.name,
             summary(info), traits.max_group_size, traits.subgroup_width, traits.shared_bytes >> 10);
  if (const std::string flaws = self_test::flaws_of(device); !flaws.empty())
    fmt::print("  its driver {}\n", flaws);
  bool is_sound = true;
  self_test::climb(device, [&](const self_test::Finding& finding) {
    constexpr std::array words{"holds", "lacks", "WRONG", "FAILED"};
    fmt::print("  {:<7}{}{}{}\n", words.at(static_cast<int>(finding.verdict)), finding.subject,
               finding.detail.empty() ? "" : ": ", finding.detail);
    std::fflush(stdout);  // a driver may end the process in the next step
    is_sound = is_sound && (finding.verdict == Verdict::holds || finding.verdict == Verdict::lacks);
  });
  return is_sound;
}

}  // namespace

void test_devices(std::vector<std::string> names) {
  if (names.empty()) {
    for (const DeviceInfo& device : Device::list()) {
      if (device.available() && !device.name.starts_with("check")) names.push_back(device.name);
    }
  }
  std::vector<Device> devices;
  devices.reserve(names.size());
  for (const std::string& name : names) devices.push_back(Device::open(name));
  utsname system{};
  uname(&system);
  fmt::print("sennit {} on {} {}, {}\n", SENNIT_VERSION, system.sysname, system.release, system.machine);
  std::string faulty;
  for (const Device& device : devices) {
    if (!report_on(device)) faulty += (faulty.empty() ? "" : ", ") + device.name();
  }
  if (!faulty.empty())
    throw Error(fmt::format(
        "the test fails on {}; use another device, and paste the lines above into a bug report", faulty));
  fmt::print("\nNo answer was wrong.\n");
}

void print_devices(bool as_json) {
  nlohmann::ordered_json all;
  for (const DeviceInfo& device : Device::list()) {
    if (as_json) {
      all.push_back(to_json(device));
    } else {
      fmt::print("{:<14} {}\n", device.name, summary(device));
    }
  }
  if (as_json) fmt::print("{}\n", nlohmann::ordered_json{{"version", 1}, {"devices", all}}.dump(2));
}

}  // namespace sennit::app
