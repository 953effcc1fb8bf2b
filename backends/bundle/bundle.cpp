#include "bundle/bundle.hpp"

#include <cstdlib>
#include <set>

#include "runtime/cache.hpp"

namespace sennit::backend {
namespace {

/// Of the targets with this architecture, the one whose compute units are nearest the device's.
std::optional<BundleTarget> nearest(const std::set<std::string>& names, const std::string& architecture,
                                    int units) {
  const auto distance = [&](const BundleTarget& target) {
    return std::abs(target.traits.compute_units - units);
  };
  std::optional<BundleTarget> best;
  for (const std::string& name : names) {
    if (!name.starts_with(architecture + ':')) continue;
    if (BundleTarget target = parse_target(name); !best || distance(target) < distance(*best))
      best = std::move(target);
  }
  return best;
}

}  // namespace

std::filesystem::path chosen_bundle() {
  const char* path = std::getenv("SENNIT_BUNDLE");
  return path != nullptr ? path : "";
}

const Bundle& loaded_bundle() {
  static const Bundle bundle = read_bundle(chosen_bundle());
  return bundle;
}

BundleKey key_of(const BundleTarget& target, const Source& source) {
  // The printed form holds all of the IR that matters, whatever is added to either. Source positions do not.
  return {target.name(), source.signature.name, digest(without_line_marks(source.text))};
}

std::optional<BundledKernels> BundledKernels::find(const std::vector<std::string>& architectures,
                                                   DeviceInfo& device) {
  if (chosen_bundle().empty()) return std::nullopt;
  std::set<std::string> names;
  for (const auto& [key, binary] : loaded_bundle()) names.insert(key.target);
  for (const std::string& architecture : architectures) {
    auto target = nearest(names, architecture, device.traits.compute_units);
    if (!target) continue;
    target->traits.memory_bytes = device.traits.memory_bytes;
    device.traits = target->traits;
    device.model += fmt::format(" (from a bundle for {})", target->name());
    return BundledKernels(*target);
  }
  std::string held;
  for (const std::string& name : names) held += (held.empty() ? "" : ", ") + name;
  throw DeviceUnavailable(
      fmt::format("the bundle '{}' is for {}, which {} cannot run; record it with SENNIT_POSE={}",
                  chosen_bundle().string(), held, device.name,
                  architectures.empty() ? "another target" : architectures.front()));
}

const std::string& BundledKernels::binary_of(const Source& source) const {
  const Bundle& bundle = loaded_bundle();
  const BundleKey key = key_of(target_, source);
  if (const auto found = bundle.find(key); found != bundle.end()) return found->second;
  const auto next = bundle.lower_bound({key.target, key.name, {}});
  const bool has_namesake =
      next != bundle.end() && next->first.target == key.target && next->first.name == key.name;
  throw NotInBundle(fmt::format(
      "kernel '{}' is not in the bundle '{}'{}; add it by running the same program and settings with "
      "SENNIT_POSE={}",
      key.name, chosen_bundle().string(),
      has_namesake ? ", which has that name only with other code, constants or types" : "", key.target));
}

}  // namespace sennit::backend
