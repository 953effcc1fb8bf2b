#include "sennit/bundle.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"

namespace sennit::app {

void print_bundle(const std::string& path) {
  for (const BundledKernel& kernel : list_bundle(path))
    fmt::print("{:<14} {:>9} bytes  {}\n", kernel.target, kernel.bytes, kernel.name);
}

}  // namespace sennit::app
