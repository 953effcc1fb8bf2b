// What is generated for GPUs that no test can run on.

#include <fmt/core.h>

#include "bundle/targets.hpp"
#include "runtime/state.hpp"
#include "tiles/matrices.hpp"

namespace sennit::test {
namespace {

template <class T>
AnyKernel small_product(Precision precision = Precision::full) {
  constexpr int depth = 128 / sizeof(T);
  return kernel("small_product", GroupSize{128},
                [=](Group, InView<T, 2> a, InView<T, 2> b, Out<ProductSum<T>> c) {
                  Tile<ProductSum<T>> sums({64, 16});
                  loop(0, a.extent(1), depth, [&](Val<i64> k) {
                    sums.add_product(Tile<T>({64, depth}, a, {0, k}),
                                     transposed(Tile<T>({16, depth}, b, {0, k})), precision);
                  });
                  sums.each([&](Val<i32> i, Val<i32> j, Val<ProductSum<T>> sum) { c[16 * i + j] = sum; });
                });
}

TEST_CASE("each GPU gets its own matrix instructions, and its compiler takes them") {
  const std::array kernels{small_product<half>(),   small_product<bfloat16>(),
                           small_product<i8>(),     small_product<float>(),
                           small_product<double>(), small_product<float>(Precision::tf32)};
  // For each of those; empty where plain arithmetic must do.
  using Names = std::array<std::string_view, kernels.size()>;
  const Names ampere{"m16n8k16.row.col.f32.f16", "m16n8k16.row.col.f32.bf16", "m16n8k32", "", "m8n8k4",
                     "m16n8k8.row.col.f32.tf32"};
  const Names blackwell{ampere[0], ampere[1], ampere[2], "", "m16n8k4.row.col.f64", ampere[5]};
  const std::vector<std::pair<std::string, Names>> targets{
      {"sm_75", {"m16n8k8.row.col.f32.f16", "", "m8n8k16"}},
      {"sm_80", ampere},
      {"sm_86", ampere},
      {"sm_89", ampere},
      {"sm_90",
       {"m64n16k16.f32.f16", "m64n16k16.f32.bf16", "m64n16k32.s32.s8", "", blackwell[4],
        "m64n16k8.f32.tf32"}},
      {"sm_100", blackwell},
      {"sm_120", blackwell},
      {"gfx90a", {"x16f16", "x16bf16_1k", "x16i8", "x4f32", "x4f64", "x4f32"}},
      {"gfx942", {"x16f16", "x16bf16_1k", "x32_i8", "x4f32", "x4f64", "x4f32"}},
      {"gfx1100", {"_f16_w32(", "_bf16_w32(", "_iu8_w32("}},
      {"gfx1201", {"_f16_w32_gfx12", "_bf16_w32_gfx12", "_iu8_w32_gfx12"}}};
  for (const auto& entry : targets) {
    const std::string& architecture = entry.first;
    const Names& names = entry.second;
    const backend::BundleTarget target = backend::parse_target(architecture);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      INFO("kernel ", i, " for ", architecture);
      const backend::Source source = target.print(backend::specialise(kernels[i].state().code, {}));
      const auto has = [&](std::string_view text) { return source.text.find(text) != std::string::npos; };
      CHECK((names[i].empty() ? !has("mma") && !has("mfma") : has(names[i])));
      CHECK(has("cp.async") == (architecture.starts_with("sm") && architecture != "sm_75"));
      try {
        CHECK_FALSE(target.compile(source).empty());
      } catch (const DeviceUnavailable& error) {
        if (i == 0) fmt::print("skipped compiling for {}: {}\n", architecture, error.what());
      }
    }
  }
}

}  // namespace
}  // namespace sennit::test
