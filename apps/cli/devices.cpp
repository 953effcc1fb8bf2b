#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "sennit/device.hpp"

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
          {"has_exact_floats", traits.has_exact_floats}};
}

std::string summary(const DeviceInfo& device) {
  if (!device.available()) return "not available: " + device.problem;
  const Traits& traits = device.traits;
  return fmt::format("{}: {} {}{}, {:.1f} GiB", device.model, traits.compute_units,
                     is_gpu(traits) ? "compute unit" : "thread", traits.compute_units == 1 ? "" : "s",
                     static_cast<double>(traits.memory_bytes) / (1 << 30));
}

}  // namespace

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
