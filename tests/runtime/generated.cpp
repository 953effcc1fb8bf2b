// What the generated code looks like, where speed depends on it. No GPU is needed.

#include <doctest/doctest.h>

#include "sennit/sennit.hpp"

using namespace sennit;

namespace {

int occurrences(const std::string& text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace

TEST_CASE("CUDA gets wide read-only loads, vector atomics and no contraction") {
  const auto gather = for_each("gather", [](Val<i64> i, In<u8> bytes, In<float4> x, Accum<float4> y) {
    Val<u8> index = 0;
    for (const Val<u8>& byte : bytes.load_chunk(i, 16)) index ^= byte;
    y.add(index, x[index] * x[i] + 1.0f);
  });
  std::string ptx;
  try {
    ptx = emit(gather, "ptx");
  } catch (const DeviceUnavailable& error) {
    MESSAGE("skipped: ", std::string(error.what()));
    return;
  }
  CHECK(occurrences(ptx, "ld.global") == occurrences(ptx, "ld.global.nc.v4"));
  CHECK(occurrences(ptx, "red.global.v4.f32.add") > 0);
  CHECK(occurrences(ptx, "fma.") == 0);
}

TEST_CASE("CUDA chooses between one and a negative zero by their bits") {
  const auto signs = for_each(
      "signs", [](Val<i64> i, In<float> x, Out<float> y) { y[i] = select(x[i] > 2, Val<float>(1), -0.0f); });
  try {
    const std::string ptx = emit(signs, "ptx");
    CHECK(occurrences(ptx, "selp.b32") > 0);
    CHECK(occurrences(ptx, "selp.f32") == 0);
  } catch (const DeviceUnavailable& error) {
    MESSAGE("skipped: ", std::string(error.what()));
  }
}

TEST_CASE("the CPU gets whole vectors, through guards and inner loops") {
  const auto blur = for_each("blur", [](Val<i64> i, In<float> x, Out<float> y) {
    Var<float> sum;
    loop(0, 5, [&](Val<i32> k) { sum += x.load_or(i + k, 0.0f); });
    y[i] = sum;
  });
  const std::string source = emit(blur, "cpp");
  CHECK(occurrences(source, "load_if_f32x" + std::to_string(typical_traits("cpp").vector_bytes / 4)) > 0);
  CHECK(occurrences(source, "= argument") == 0);
}
