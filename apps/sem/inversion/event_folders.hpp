#pragma once

#include <filesystem>
#include <vector>

namespace sennit::sem {

/// The folders in `events`, by name, but for hidden ones and `output`. Throws if there is none, or if an
/// event or one of its optional files would be passed over by mistake.
std::vector<std::filesystem::path> list_events(const std::filesystem::path& events,
                                               const std::filesystem::path& output);

}  // namespace sennit::sem
