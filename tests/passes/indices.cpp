// The passes that make indices cheaper.

#include <random>

#include "passes/step.hpp"
#include "runtime/state.hpp"

namespace sennit::test {
namespace {

using ir::Op;
using ir::Scalar;

TEST_CASE("mark_index_parameters tells sizes from data") {
  const auto traced = for_each("k", [](Val<i64> i, Val<i64> width, Val<i64> offset, Val<i64> seed,
                                       Out<i64> y) { y[i * width] = offset + (i ^ seed); });
  const std::vector<ir::Parameter>& parameters = traced.state().code.parameters;
  CHECK(parameters[0].shapes_indices);
  CHECK_FALSE(parameters[1].shapes_indices);
  CHECK_FALSE(parameters[2].shapes_indices);
}

TEST_CASE("fold_by_ranges drops a clamp that cannot act") {
  const Step step("fold_by_ranges",
                  kernel("k", GroupSize{32},
                         [](Group g, PARAMETERS) {
                           g.each([&](Val<i32> t) { y[g.id() * 32 + t] = clamp(t, 0, 31) + min(t, 30); });
                         }),
                  gpu_target());
  CHECK(count(step.after, Op::max) == 0);
  CHECK(count(step.after, Op::min) == 1);
}

TEST_CASE("narrow_integers computes in 32 bits what fits") {
  const Step step("narrow_integers",
                  for_each("k", [](Val<i64> i, PARAMETERS) { y[i + n] = cast<i32>(i * i >> 9); }),
                  gpu_target());
  CHECK(count(step.after, Op::add, Scalar::i64) == 0);
  CHECK(count(step.after, Op::mul, Scalar::i64) == 1);
}

TEST_CASE("narrow_indices lets neighbours share a 32-bit sum") {
  const Step step("narrow_indices",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             const Val<i64> row = x[i];
                             y[i] = x[row * n + (i + 1)] - x[(i + 2) + row * n];
                           }),
                  gpu_target());
  const ir::Kernel merged = passes::number_values(step.after);
  CHECK(count(merged, Op::mul, Scalar::i64) == 0);
  CHECK(count(merged, [&](const auto& each) {
          return each.op == Op::advance && merged[each.operands[1]].op == Op::constant;
        }) == 2);
}

TEST_CASE("narrow_indices promises that a product is small only if nothing can cancel it") {
  const auto promises = [](int first) {
    const auto walking = for_each("k", [=](Val<i64> i, PARAMETERS) {
      loop(1, n, [&](Val<i64> k) { y[i] += x[k * n + (i + first)]; });
    });
    return count(Step("narrow_indices", walking, gpu_target()).after, Op::scale);
  };
  CHECK(promises(1) == 1);
  CHECK(promises(-1) == 0);
}

TEST_CASE("multiply_by_reciprocals leaves no division by a parameter") {
  const Step step("multiply_by_reciprocals",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             y[i] = cast<i32>((i - 700) / n + i % (n / 2)) +
                                    x[i] * -123456789 % cast<i32>(n) + cast<i32>(i % (n / 51));
                           }),
                  gpu_target());
  CHECK(step.after.divisors.size() >= 3);
  CHECK(count(step.after, Op::rem) == 0);
}

TEST_CASE("multiply_by_reciprocals takes divisors that are negative, or have wrapped around") {
  const Step step("multiply_by_reciprocals",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             const Val<i32> side = cast<i32>(n);
                             y[i] = cast<i32>(i / (side * side) + (i - 900) / (7 - side) + i % (49 - side)) +
                                    (x[i] << 31) / (side << 30) + (x[i] << 31) / (49 - side);
                           }),
                  gpu_target());
  CHECK(count(step.after, Op::div) + count(step.after, Op::rem) == 0);
}

TEST_CASE("a reciprocal gives every quotient") {
  std::mt19937_64 random(1);
  int wrong = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const u32 divisor = std::max<u32>(random() >> (33 + trial % 31), 1);
    const ir::Reciprocal reciprocal(divisor);
    const u32 multiple = static_cast<u32>(random()) / divisor * divisor;
    for (const u64 x : {0u, multiple, multiple - 1, ~0u})
      wrong += ((x * reciprocal.multiplier >> 32) + x) >> reciprocal.shift != x / divisor ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("unguard_tiles gives inner tiles a phase without tests") {
  const Step step(
      "unguard_tiles",
      kernel("k", GroupSize{8},
             [](Group g, PARAMETERS) {
               g.each(20, [&](Val<i32> t) { when(g.id() * 20 + t < n, [&] { y[g.id() * 20 + t] = t; }); });
             }),
      gpu_target());
  CHECK(count(step.after, Op::phase) == 2);
  CHECK(count(step.after, Op::branch) == 2);  // between the copies, and in one of them
}

TEST_CASE("narrow_integers leaves the high half of a 64-bit product alone") {
  const Step step(
      "narrow_integers",
      for_each("k", [](Val<i64> i, PARAMETERS) { y[i] = cast<i32>(mul_high(i, Val<i64>(1 << 30))); }),
      gpu_target());
  CHECK(count(step.after, Op::mul_high, Scalar::i64) == 1);
}

}  // namespace
}  // namespace sennit::test
