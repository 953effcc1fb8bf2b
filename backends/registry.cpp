// The list of back ends, and the choice of a device by name.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "bundle/bundle.hpp"
#include "check/check.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#include "opencl/opencl.hpp"
#include "sennit/detail/float_mode.hpp"
#include "sennit/error.hpp"

namespace sennit {
namespace {

using backend::Candidate;

struct Backend {
  std::string_view name;
  std::vector<Candidate> (*find)();
};

/// In the order in which "auto" tries them.
constexpr std::array backends{
    Backend{"cuda", backend::find_cuda_devices}, Backend{"opencl", backend::find_opencl_devices},
    Backend{"cpu", backend::find_threaded_cpu},  Backend{"serial", backend::find_serial_cpu},
    Backend{"kokkos", backend::find_kokkos_cpu}, Backend{"check", backend::find_check_devices},
};

/// Never empty: a back end without a device gives one entry that says why.
std::vector<Candidate> candidates_of(const Backend& backend) {
  try {
    return backend.find();
  } catch (const Error& error) {
    return {{{.name = std::string(backend.name), .problem = error.what()}}};
  }
}

/// Empty if the device has all that is needed.
std::string_view lack_of(const Traits& traits, const Needs& needs) {
  if (needs.doubles && !traits.has_double) return "it has no doubles";
  if (needs.atomics_of_64_bits && !traits.has_64_bit_atomics) return "it has no 64-bit atomics";
  if (needs.exact_floats && !traits.has_exact_floats) return "its floats are not exact";
  return {};
}

Candidate fastest(const Needs& needs) {
  // A bundle that cannot be read is the cause to report, not a reason to try the next device.
  if (!backend::chosen_bundle().empty()) backend::loaded_bundle();
  std::string problems;
  for (const Backend& backend : backends) {
    for (const Candidate& candidate : candidates_of(backend)) {
      const DeviceInfo& info = candidate.info;
      const std::string_view problem = info.available() ? lack_of(info.traits, needs) : info.problem;
      if (!problem.empty()) problems += fmt::format("\n  {}: {}", info.name, problem);
      // On the same processor, our own code for it beats OpenCL's.
      if (problem.empty() && (backend.name != "opencl" || info.traits.kind == Traits::Kind::gpu))
        return candidate;
    }
    if (backend.name == "serial") break;  // those after it are used only by name
  }
  throw DeviceUnavailable("there is no device:" + problems);
}

[[noreturn]] void refuse(std::string_view name, std::string_view why) {
  std::string present;
  for (const DeviceInfo& info : Device::list()) {
    if (info.available()) present += (present.empty() ? "" : ", ") + info.name;
  }
  throw DeviceUnavailable(
      fmt::format("device '{}' cannot be opened: {}. The devices here are {}", name, why, present));
}

Candidate named(const std::string& name) {
  const std::string family = name.substr(0, name.find(':'));
  const auto* backend =
      std::find_if(backends.begin(), backends.end(), [&](const Backend& b) { return b.name == family; });
  if (backend == backends.end()) refuse(name, "there is no such back end");
  const std::vector<Candidate> candidates = candidates_of(*backend);
  for (const Candidate& candidate : candidates) {
    if (name != family && name != candidate.info.name && candidate.info.name != family) continue;
    if (!candidate.info.available()) refuse(name, candidate.info.problem);
    if (name == family || name == candidate.info.name) return candidate;
  }
  refuse(name,
         fmt::format("{} has {} device{}", family, candidates.size(), candidates.size() == 1 ? "" : "s"));
}

std::string resolve(std::string_view requested) {
  const char* chosen = std::getenv("SENNIT_DEVICE");
  std::string name(requested == "auto" && chosen != nullptr && *chosen != '\0' ? chosen : requested);
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name;
}

}  // namespace

Device Device::open(std::string_view name, const Needs& needs) {
  static std::mutex mutex;
  // By what was asked for, and by the device's own name. Never destroyed, like the devices.
  static auto& opened = *new std::map<std::string, Device>;

  const detail::StandardFloatMode mode;  // threads that a driver starts inherit it
  const std::string wanted = resolve(name);
  const std::string key = wanted == "auto" ? fmt::format("auto {} {} {}", needs.doubles,
                                                         needs.atomics_of_64_bits, needs.exact_floats)
                                           : wanted;
  const std::lock_guard lock(mutex);
  if (!opened.contains(key)) {
    const auto posing = backend::find_posing_device();  // it answers to every name
    const Candidate candidate = posing ? *posing : wanted == "auto" ? fastest(needs) : named(wanted);
    if (!opened.contains(candidate.info.name)) opened.emplace(candidate.info.name, backend::adopt(candidate));
    opened.emplace(key, opened.at(candidate.info.name));
  }
  return opened.at(key);
}

std::vector<DeviceInfo> Device::list() {
  if (const auto posing = backend::find_posing_device()) return {posing->info};
  const detail::StandardFloatMode mode;
  std::vector<DeviceInfo> all;
  for (const Backend& backend : backends) {
    for (const Candidate& candidate : candidates_of(backend)) all.push_back(candidate.info);
  }
  return all;
}

}  // namespace sennit
