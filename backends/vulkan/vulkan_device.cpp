#include "sennit/error.hpp"
#include "vulkan/vulkan.hpp"
#include "vulkan/vulkan_program.hpp"
#include "vulkan/vulkan_queue.hpp"

namespace sennit::backend {
namespace vulkan {
namespace {

class VulkanDriver final : public Driver {
public:
  VulkanDriver(Engine& engine, Adapter adapter, bool is_cached)
      : engine_(engine), adapter_(std::move(adapter)), is_cached_(is_cached) {}

  std::shared_ptr<Allocation> allocate(i64 bytes) override { return engine_.memory.allocate(bytes); }
  std::shared_ptr<std::byte> allocate_pinned(i64 bytes) override {
    return engine_.memory.allocate_pinned(bytes);
  }
  i64 available_bytes() override { return engine_.memory.available_bytes(); }
  i64 largest_allocation() const override { return adapter_.largest_allocation; }
  std::unique_ptr<Queue> make_queue(bool) override { return make_vulkan_queue(engine_); }
  NativeDevice native() const override { return {{"Vulkan", /*has_addresses=*/false, {}}}; }

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    const SpirvSource source = spirv_source(kernel, adapter_.features, adapter_.info.name);
    check_limits(source.signature, adapter_.info);
    return std::make_shared<Pipeline>(engine_.device, engine_.layout, adapter_, source, is_cached_);
  }

private:
  Engine& engine_;
  /// With what the probe has found.
  const Adapter adapter_;
  const bool is_cached_;
};

/// `variant` is `reported` with other features, and an identity that says so.
Behaviour behaviour_of(const Adapter& reported, const Adapter& variant) {
  return probe(variant.info, variant.identity, [&] {
    Adapter trusted = variant;
    trusted.features.behaviour = {};
    return std::make_unique<VulkanDriver>(Engine::of(reported), trusted, /*is_cached=*/false);
  });
}

/// Vulkan does not promise that an fma is fused, and on a GPU it can depend on how the rest of the arithmetic
/// is pinned down. Emulating it is many times slower, so this looks for a way to ask that works.
Adapter with_best_floats(const Adapter& reported) {
  const auto rank = [](const Adapter& adapter) {
    const FloatBehaviour& floats = adapter.features.behaviour.floats;
    return 4 * floats.fuses + 2 * floats.has_subnormals + floats.fuses_subnormals;
  };
  Adapter best = reported;
  best.features.behaviour = behaviour_of(reported, reported);
  for (const auto& [marks_fma, asks_rounding] : {std::pair(false, true), {true, false}, {false, false}}) {
    if (reported.info.is_simulated || rank(best) == 7) break;
    Adapter other = reported;
    other.features.marks_fma = marks_fma;
    other.features.floats.can_round_to_even &= asks_rounding;
    other.identity += fmt::format(" {} {}", marks_fma, asks_rounding);
    other.features.behaviour = behaviour_of(reported, other);
    if (rank(other) > rank(best)) best = other;
  }
  return best;
}

Adapter probed(const Adapter& reported) {
  Adapter adapter = with_best_floats(reported);
  VulkanFeatures& features = adapter.features;
  Traits& traits = adapter.info.traits;
  const Behaviour& found = features.behaviour;
  if (!found.shuffles_in_order) traits.subgroup_width = features.subgroup_width = 1;
  // A double has the same bits on every device that has it.
  if (!found.doubles.has_subnormals) traits.has_double = features.has_double = false;
  traits.has_exact_floats = found.floats.has_subnormals && found.floats.fuses_subnormals;
  return adapter;
}

Candidate candidate_for(const Adapter& reported) {
  if (!reported.info.available()) return {reported.info};
  try {
    const Adapter adapter = probed(reported);
    return {adapter.info, [&reported, adapter] {
              return std::make_unique<VulkanDriver>(Engine::of(reported), adapter, /*is_cached=*/true);
            }};
  } catch (const Error& error) {
    return {{.name = reported.info.name, .problem = error.what()}};
  }
}

std::vector<Candidate> find_devices(bool with_software) {
  std::vector<Candidate> found;
  for (const Adapter& adapter : adapters()) {
    if (with_software || !adapter.info.is_simulated) found.push_back(candidate_for(adapter));
  }
  if (found.empty()) throw DeviceUnavailable("no Vulkan driver has a GPU; install your GPU's driver");
  return found;
}

}  // namespace
}  // namespace vulkan

std::vector<Candidate> find_vulkan_devices() { return vulkan::find_devices(/*with_software=*/true); }

std::vector<Candidate> find_vulkan_hardware() { return vulkan::find_devices(/*with_software=*/false); }

std::string vulkan_flaws(std::string_view device) {
  const std::vector<vulkan::Adapter>& all = vulkan::adapters();
  const auto found = std::ranges::find(all, device, [](const auto& adapter) { return adapter.info.name; });
  return found != all.end() ? vulkan::probed(*found).features.behaviour.flaws() : "";
}

}  // namespace sennit::backend
