#pragma once

#include <span>
#include <string>
#include <vector>

#include "sennit/device.hpp"

namespace sennit::app {

/// The devices that the ranks on one machine take in turn, if `first` is what the name `asked` opens. That is
/// `first` alone if there is one rank, or if the user has given its number.
std::vector<std::string> devices_for_ranks(const Device& first, std::string_view asked, int ranks);

/// Those of `present` with this model and the back end of this name, which is like "cuda:0".
std::vector<std::string> devices_like(std::string_view name, std::string_view model,
                                      std::span<const DeviceInfo> present);

}  // namespace sennit::app
