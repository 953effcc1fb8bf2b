#pragma once

#include <string>

namespace sennit::detail {

/// An environment variable in lower case; empty if it is not set.
std::string setting(const char* variable);
/// Throws unless the variable is empty, or a usual word for yes or no.
bool is_switched_on(const char* variable);

}  // namespace sennit::detail
