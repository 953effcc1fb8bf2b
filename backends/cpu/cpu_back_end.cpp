#include <omp.h>

#include "back_end.hpp"
#include "cpu/compiler.hpp"
#include "cpu/cpu.hpp"
#include "cpu/host.hpp"
#include "cpu/source/cpp_source.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

Source threaded_source(const ir::Kernel& kernel, int vector_bytes) {
  return cpp_source(kernel, {.vector_bytes = vector_bytes, .is_threaded = true});
}

/// GCC evaluates a call's arguments in one order for x86 and in the other for Arm. So the two builds of a
/// program trace different code, and neither would find the other's kernels.
void require_own_family(std::string_view architecture) {
  if (is_arm(architecture) == is_arm("native")) return;
  throw Error(
      fmt::format("a bundle for {} must be recorded by the program as it is built for that; on this "
                  "machine, run that build under qemu, as docs/bundles.md shows",
                  architecture));
}

BundleTarget cpu(const char* architecture, int vector_bytes) {
  Traits traits = host().traits;
  traits.compute_units = omp_get_max_threads();
  traits.vector_bytes = vector_bytes;
  traits.cache_bytes = 32 << 20;
  return {architecture, traits,
          [=](const ir::Kernel& kernel) { return threaded_source(kernel, vector_bytes); },
          [=](const Source& source) {
            require_own_family(architecture);
            return compile_to_library(require_compiler(), source, architecture).binary;
          }};
}

std::vector<BundleTarget> known_cpus() {
  return {cpu("x86-64", 16), cpu("x86-64-v2", 16), cpu("x86-64-v3", 32), cpu("x86-64-v4", 64),
          cpu("armv8-a", 16)};
}

}  // namespace

BackEnd cpu_back_end() {
  const auto to_cpp = [](const ir::Kernel& kernel) {
    return threaded_source(specialise(kernel, {}), host().traits.vector_bytes).text;
  };
  return {.devices = {{"cpu", find_threaded_cpu}, {"serial", find_serial_cpu}},
          .sources = {{"cpp", [] { return host().traits; }, to_cpp}},
          .bundle_targets = known_cpus};
}

}  // namespace sennit::backend
