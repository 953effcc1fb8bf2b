#include "runtime/environment.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cstdlib>

#include "sennit/error.hpp"

namespace sennit::detail {

std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  std::string text = value != nullptr ? value : "";
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool is_switched_on(const char* variable) {
  const std::string value = setting(variable);
  if (value == "1" || value == "on" || value == "yes" || value == "true") return true;
  if (value.empty() || value == "0" || value == "off" || value == "no" || value == "false") return false;
  throw Error(fmt::format("{} is '{}', and must be 1 or 0", variable, value));
}

}  // namespace sennit::detail
