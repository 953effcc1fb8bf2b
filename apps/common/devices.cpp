#include "common/devices.hpp"

#include <cstdlib>

namespace sennit::app {

std::vector<std::string> devices_for_ranks(const Device& first, std::string_view asked, int ranks) {
  if (const char* preset = std::getenv("SENNIT_DEVICE"); asked == "auto" && preset != nullptr) asked = preset;
  const auto has_number = [](std::string_view name) { return name.find(':') != std::string_view::npos; };
  if (ranks == 1 || has_number(asked) || !has_number(first.name())) return {first.name()};
  return devices_like(first.name(), first.model(), Device::list());
}

std::vector<std::string> devices_like(std::string_view name, std::string_view model,
                                      std::span<const DeviceInfo> present) {
  std::vector<std::string> alike;
  for (const DeviceInfo& info : present) {
    if (info.available() && info.model == model && info.name.starts_with(name.substr(0, name.find(':') + 1)))
      alike.push_back(info.name);
  }
  return alike;
}

}  // namespace sennit::app
