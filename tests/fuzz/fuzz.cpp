// Random kernels on every device, against the interpreter. SENNIT_FUZZ_SEEDS=FIRST-LAST chooses the seeds.
// Beside `serial`, the first hundred and then every eleventh also run on the compiler targets, in turn.
// Every second one runs on aarch64, under qemu.

#include <fmt/core.h>

#include <cstdio>

#include "cpu/source/cpp_source.hpp"
#include "fuzz/emulated_arm.hpp"
#include "fuzz/targets.hpp"
#include "ir/collective.hpp"
#include "runtime/state.hpp"
#include "self_test/trial.hpp"
#include "sennit/sennit.hpp"
#include "support/devices.hpp"

namespace sennit::test {
namespace {

using self_test::Trial;

/// Interprets what the passes make of a kernel for a CPU, whose vectors this machine need not have. If that
/// differs, finds the first pass that is at fault.
std::string fault_in_passes(const Trial& trial, int vector_bytes) {
  const ir::Kernel& traced = trial.kernel().state().code;
  const self_test::Generator& generator = trial.generator();
  if (has_prefix(traced)) return {};  // its launches are the runtime's
  const ir::Kernel kernel =
      backend::specialise(traced, {.large_parameters = generator.period() < 0 ? ~__uint128_t{0} : 0});
  const auto fault_in = [&](const ir::Kernel& lowered) -> std::string {
    try {
      return trial.difference_of(lowered);
    } catch (const Error& error) {
      return error.what();
    }
  };
  passes::Target target =
      backend::lowering_for({.vector_bytes = vector_bytes, .is_threaded = !generator.portable()});
  if (fault_in(passes::lower(kernel, target)).empty()) return {};
  std::string first;
  target.watch = [&](std::string_view pass, const ir::Kernel& result) {
    if (const std::string fault = first.empty() ? fault_in(result) : ""; !fault.empty())
      first = fmt::format("after {}, for {} bytes: {}", pass, vector_bytes, fault);
  };
  passes::lower(kernel, target);
  return first;
}

TEST_CASE("random kernels give the interpreter's results") {
  unsigned first = 1;
  unsigned last = 12;
  if (const char* chosen = std::getenv("SENNIT_FUZZ_SEEDS"))
    REQUIRE(std::sscanf(chosen, "%u-%u", &first, &last) == 2);
  const std::vector<Device> arms = has_own_cpu() ? open_emulated_arms() : std::vector<Device>();

  for (unsigned seed = first; seed <= last; ++seed) {
    CAPTURE(seed);
    const Trial trial(seed);
    const AnyKernel& kernel = trial.kernel();
    if (const char* target = std::getenv("SENNIT_FUZZ_EMIT")) std::puts(emit(kernel, target).c_str());
    std::string fault;
    CHECK_NOTHROW(fault = fault_in_passes(trial, 16 << seed % 3));
    CHECK_MESSAGE(fault.empty(), fault);
    const auto compare = [&](const Device& device) {
      INFO("on ", device.name());
      std::string difference;
      CHECK_NOTHROW(difference = trial.difference_on(device));
      CHECK_MESSAGE(difference.empty(), difference);
    };
    for (const Device& device : devices()) compare(device);
    const std::vector<Device>& targets = has_own_cpu() ? compiler_targets() : std::vector<Device>();
    if (!targets.empty() && (seed < 100 || seed % 11 == 0)) compare(targets[seed % targets.size()]);
    if (!arms.empty() && seed % 2 == 0) compare(arms[seed / 2 % arms.size()]);
    if (has_own_cpu() && seed % 3 == 0) CHECK_NOTHROW(compile_for_widest(kernel.state().code, seed % 2 == 0));
  }
}

}  // namespace
}  // namespace sennit::test
