#include "sennit/emit.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "sennit/error.hpp"
#include "sennit/kernels/catalog.hpp"

namespace sennit::app {

void print_kernel(const std::string& kernel, const std::string& target) {
  for (const AnyKernel& known : library_kernels(typical_traits(target))) {
    if (kernel.empty()) fmt::print("{}\n", known.name());
    if (kernel == known.name()) return fmt::print("{}", emit(known, target));
  }
  if (!kernel.empty()) throw Error(fmt::format("there is no kernel '{}'; `sennit emit` lists them", kernel));
}

}  // namespace sennit::app
