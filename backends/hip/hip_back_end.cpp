#include "back_end.hpp"
#include "hip/hip.hpp"
#include "support/known_traits.hpp"

namespace sennit::backend {
namespace {

BundleTarget hip_target(const std::string& architecture, int compute_units, i64 cache_mebibytes) {
  Traits traits = mi200_traits;
  traits.compute_units = compute_units;
  traits.subgroup_width = wavefront_width(architecture);
  traits.cache_bytes = cache_mebibytes << 20;
  return {architecture, traits,
          [=](const ir::Kernel& kernel) { return hip_source(kernel, architecture, traits.subgroup_width); },
          [=](const Source& source) { return compile_to_code_object(source, architecture); }};
}

/// HIP counts a Radeon's compute units in pairs.
std::vector<BundleTarget> known_amd_gpus() {
  return {hip_target("gfx90a", 110, 8),   // MI250X
          hip_target("gfx942", 304, 4),   // MI300X
          hip_target("gfx1100", 48, 6),   // RX 7900 XTX
          hip_target("gfx1201", 32, 8)};  // RX 9070 XT
}

}  // namespace

BackEnd hip_back_end() {
  const auto to_hip = [](const ir::Kernel& kernel) {
    return hip_source(specialise(kernel, {}), "gfx90a", mi200_traits.subgroup_width).text;
  };
  return {.devices = {{"hip", find_hip_devices}},
          .sources = {{"hip", [] { return mi200_traits; }, to_hip}},
          .bundle_targets = known_amd_gpus};
}

}  // namespace sennit::backend
