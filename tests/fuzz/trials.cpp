#include "fuzz/trials.hpp"

#include <algorithm>
#include <cstdio>

#include "cpu/source/cpp_source.hpp"
#include "fuzz/interpreting_device.hpp"
#include "fuzz/targets.hpp"
#include "runtime/state.hpp"
#include "support/devices.hpp"

namespace sennit::test {

void compare_with_interpreter(const AnyKernel& kernel, unsigned seed,
                              const std::function<std::vector<i64>(const Device&)>& run) {
  static const Device plain = interpreting_device("the interpreter", std::nullopt);
  const passes::Target threads{.items_are_threads = true,
                               .native_atomics = [](const auto&, const auto&) { return true; }};
  static const std::array lowering{
      interpreting_device("passes for 16 bytes", backend::lowering_for({16, true})),
      interpreting_device("passes for 32 bytes", backend::lowering_for({32, true})),
      interpreting_device("passes for 64 bytes", backend::lowering_for({64, true})),
      interpreting_device("passes for threads", threads)};
  kernel.state().find_host_state = [] { return std::nullopt; };  // the dice are host state, on purpose
  if (const char* target = std::getenv("SENNIT_FUZZ_EMIT")) std::puts(emit(kernel, target).c_str());
  const std::vector<i64> expected = run(plain);
  std::vector<Device> all = devices();
  if (has_own_cpu()) {
    if (!compiler_targets().empty()) all.push_back(compiler_targets()[seed % compiler_targets().size()]);
    if (seed % 3 == 0) CHECK_NOTHROW(compile_for_widest(kernel.state().code, seed % 2 == 0));
  }
  all.push_back(lowering.at(seed % lowering.size()));
  for (const Device& device : all) {
    INFO("on ", device.name());
    std::vector<i64> found = expected;
    CHECK_NOTHROW(found = run(device));
    const auto first_difference = std::ranges::mismatch(found, expected).in1 - found.begin();
    CHECK(first_difference == std::ssize(expected));
  }
}

void for_seeds(unsigned usual, const std::function<void(unsigned)>& trial) {
  unsigned first = 1;
  unsigned last = usual;
  if (const char* chosen = std::getenv("SENNIT_FUZZ_SEEDS"))
    REQUIRE(std::sscanf(chosen, "%u-%u", &first, &last) == 2);
  for (unsigned seed = first; seed <= last; ++seed) {
    CAPTURE(seed);
    trial(seed);
  }
}

}  // namespace sennit::test
