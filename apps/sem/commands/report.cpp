#include "sem/commands/report.hpp"

#include <fmt/core.h>

namespace sennit::sem {

void print_warning(const std::string& message) { fmt::print(stderr, "warning: {}\n", message); }

void print_fact(std::string_view label, std::string_view value) {
  fmt::print("{:<17}{}\n", label, value);
  std::fflush(stdout);  // A log should have it before a long run, and in order with the warnings.
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace sennit::sem
