// Reads the options with which an unchanged program is checked.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "check/machine.hpp"
#include "runtime/environment.hpp"

namespace sennit::checking {
namespace {

u64 seed_from(const std::string& text) {
  u64 seed = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, seed);
  if (text.empty() || (parsed.ec == std::errc() && parsed.ptr == end)) return seed;
  throw Error(fmt::format("SENNIT_CHECK_SEED is '{}', and must be a whole number, 0 for no shuffling", text));
}

Finding::Kind kind_from(const std::string& name) {
  using Kind = Finding::Kind;
  if (name == "race") return Kind::race;
  if (name == "scope") return Kind::scope;
  if (name == "streams") return Kind::streams;
  if (name == "unwritten") return Kind::unwritten;
  if (name == "unwritten_copy") return Kind::unwritten_copy;
  if (name == "host_state") return Kind::host_state;
  throw Error(
      fmt::format("SENNIT_CHECK_IGNORE names '{}'; choose from race, scope, streams, unwritten, "
                  "unwritten_copy and host_state",
                  name));
}

}  // namespace

CheckOptions options_from_environment() {
  CheckOptions options{.seed = seed_from(detail::setting("SENNIT_CHECK_SEED")),
                       .profile = detail::is_switched_on("SENNIT_CHECK_PROFILE")};
  std::string list = detail::setting("SENNIT_CHECK_IGNORE");
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream names(list);
  for (std::string name; names >> name;) options.ignored.push_back(kind_from(name));
  return options;
}

}  // namespace sennit::checking
