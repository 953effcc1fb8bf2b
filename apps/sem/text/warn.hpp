#pragma once

#include <functional>
#include <string>

namespace sennit::sem {

/// Receives what the user should know but does not stop a run.
using Warn = std::function<void(const std::string&)>;

}  // namespace sennit::sem
