#include "runtime/state.hpp"
#include "self_test/trial.hpp"
#include "sennit/emit.hpp"
#include "sennit/kernels/catalog.hpp"
#include "sennit/sennit.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/program.hpp"
#include "vulkan/spirv/spirv_source.hpp"

namespace sennit::test {
namespace {

void check_module(const AnyKernel& kernel, const backend::VulkanFeatures& features) {
  INFO(kernel.name());
  const std::vector<u32> words = backend::assemble_spirv(
      backend::spirv_source(backend::specialise(kernel.state().code, {}), features).text);
  const Scratch scratch;
  const auto file = scratch.write(
      "kernel.spv", std::string(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(u32)));
  const Outcome outcome = run_program({SPIRV_VAL, "--target-env", "vulkan1.2", file.string()});
  CHECK_MESSAGE(outcome.status == 0, outcome.errors);
}

/// With the parts that Mesa's CPU driver leaves unused.
const backend::VulkanFeatures rich_gpu{.floats = {.can_keep_subnormals = true, .has_atomic_add = true},
                                       .doubles = {.can_keep_subnormals = true, .has_atomic_add = true},
                                       .starts_groups_in_order = true};

TEST_CASE("the library's kernels are valid SPIR-V") {
  for (const AnyKernel& kernel : library_kernels(typical_traits("spirv"))) check_module(kernel, rich_gpu);
}

TEST_CASE("random kernels are valid SPIR-V, at any width of subgroup") {
  for (u64 seed = 1; seed <= 14; ++seed) {
    CAPTURE(seed);
    backend::VulkanFeatures features = rich_gpu;
    features.subgroup_width = 1 << seed % 7;
    check_module(self_test::Trial(seed).kernel(), features);
  }
}

TEST_CASE("small integers that the driver lacks are emulated, and doubles refused by name") {
  const auto widen = for_each("widen", [](Val<i64> i, In<u8> a, InOut<i16> b, Out<double> out) {
    out[i] = cast<double>(a[i]) + cast<double>(++b[i]);
  });
  const ir::Kernel& code = widen.state().code;
  const backend::VulkanFeatures poor{.has_8_bit_integers = false, .has_16_bit_integers = false};
  check_module(widen, poor);
  const std::string text = backend::spirv_source(code, poor).text;
  for (const char* word : {"Int8", "Int16", "BitAccess"}) CHECK(text.find(word) == std::string::npos);
  check_error([&] { backend::spirv_source(code, {.has_double = false}); }, {"'widen'", "double"});
}

}  // namespace
}  // namespace sennit::test
