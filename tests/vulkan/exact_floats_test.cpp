// The arithmetic that stands in for a driver's, interpreted with a division and a root as poor as Vulkan
// allows.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "ir/interpreter.hpp"
#include "runtime/state.hpp"
#include "self_test/generator.hpp"
#include "sennit/sennit.hpp"
#include "support/term.hpp"
#include "vulkan/spirv/rewrites.hpp"

namespace sennit::test {
namespace {

/// Makes each division and root wrong by up to 2^-21 of its value, depending on its operand.
ir::Kernel with_loose_rounding(const ir::Kernel& kernel) {
  return rewrite(kernel, [&](ir::Rewriter& out, ir::Id old) -> std::optional<ir::Id> {
    const ir::Instruction& source = kernel[old];
    if (!ir::is_float(source.type) || (source.op != ir::Op::div && source.op != ir::Op::sqrt))
      return std::nullopt;
    const backend::terms::Term right{&out, out.copy(old)};
    const backend::terms::Term operand{&out, out.mapped(source.operands.back())};
    return (right * (((operand.bits() & 7).to(source.type) - 4) * right.real(0x1p-23) + 1)).id;
  });
}

template <class T>
void check_stand_ins(const backend::VulkanFeatures& features) {
  constexpr i64 count = 20000;
  std::mt19937_64 random(7);
  const auto near_one = [&](int spread) {
    return std::ldexp(std::uniform_real_distribution<T>(-2, 2)(random),
                      static_cast<int>(random() % (2 * spread)) - spread);
  };
  std::vector<T> cells(3 * count);
  for (i64 i = 0; i < count; ++i) {
    T* const row = &cells[3 * i];
    for (int k = 0; k < 3; ++k) {
      const u64 bits =
          i % 5 == 0 ? self_test::Generator::interesting(random, detail::scalar_of<T>()) : random();
      std::memcpy(row + k, &bits, sizeof(T));
      if (i % 5 > 2) row[k] = near_one(40);
      // Few digits make ties and exact results.
      if (i % 10 == 4)
        row[k] = std::ldexp(static_cast<T>(random() % (u64{2} << std::numeric_limits<T>::digits / 2)),
                            -static_cast<int>(random() % 64));
    }
    if (i % 15 < 5) row[2] = -(row[0] * row[1]) * (i % 2 == 0 ? 1 : near_one(2));
    if (i % 35 == 3)
      row[0] = std::ldexp(row[0], std::numeric_limits<T>::min_exponent),
      row[2] = std::numeric_limits<T>::denorm_min();
  }
  const std::vector<T> given = cells;
  const auto all = for_each("all", [](Val<i64> i, InOut<T> x) {
    const Val<T> a = x[3 * i];
    const Val<T> b = x[3 * i + 1];
    x[3 * i + 2] = fma(a, b, Val<T>(x[3 * i + 2]));
    x[3 * i + 1] = a / b;
    x[3 * i] = sqrt(a);
  });
  const ir::HostArgument argument{reinterpret_cast<std::byte*>(cells.data()), cells.size()};
  ir::interpret(with_loose_rounding(backend::spirv::spell_arithmetic(all.state().code, features)), count,
                {&argument, 1});

  for (i64 i = 0; i < 3 * count; ++i) {
    const T* const row = &given[i / 3 * 3];
    const T expected =
        std::array{std::sqrt(row[0]), row[0] / row[1], std::fma(row[0], row[1], row[2])}[i % 3];
    if (std::isnan(expected) ? std::isnan(cells[i])
                             : cells[i] == expected && std::signbit(cells[i]) == std::signbit(expected))
      continue;
    FAIL(fmt::format("operation {} of {:a}, {:a} and {:a} gives {:a}, not {:a}", i % 3, row[0], row[1],
                     row[2], cells[i], expected));
  }
  CHECK(cells != given);
}

TEST_CASE("division and roots are correctly rounded, from a driver's rough ones") {
  check_stand_ins<float>({});
  check_stand_ins<double>({});
}

/// Makes comparisons and conversions take subnormal floats for zeros, and give zeros for them.
ir::Kernel with_flushing(const ir::Kernel& kernel) {
  using backend::terms::Term;
  const auto flushed = [](Term x) {
    if (x.type() != ir::Scalar::f32) return x;
    return choose(equal(x.bits() & 0x7f800000, 0), (x.bits() & 0x80000000).as(x.type()), x);
  };
  return rewrite(kernel, [&](ir::Rewriter& out, ir::Id old) -> std::optional<ir::Id> {
    if (kernel[old].op != ir::Op::cast && !ir::is_comparison(kernel[old].op)) return std::nullopt;
    ir::Instruction changed = out.translated(old);
    for (ir::Id& operand : changed.operands) operand = flushed({&out, operand}).id;
    return flushed({&out, out.append(changed)}).id;
  });
}

TEST_CASE("where a driver flushes subnormal floats, they still compare and convert exactly") {
  const auto all = for_each("all", [](Val<i64> i, In<double> x, Out<double> y) {
    const Val<float> a = cast<float>(x[2 * i]);
    const Val<float> b = cast<float>(x[2 * i + 1]);
    y[2 * i] = cast<double>(a);
    y[2 * i + 1] = cast<double>(cast<i32>(a < b) + 2 * cast<i32>(a == b) + 4 * cast<i32>(a <= 0));
  });
  constexpr i64 count = 4000;
  std::mt19937_64 random(3);
  std::vector<double> given(2 * count);
  // From below half the least float to well above the least normal one, with ties.
  for (double& x : given)
    x = std::ldexp(static_cast<i64>(random() % 65) - 32, static_cast<int>(random() % 40) - 156);
  std::vector<double> expected;
  for (i64 i = 0; i < count; ++i) {
    const auto a = static_cast<float>(given[2 * i]);
    const auto b = static_cast<float>(given[2 * i + 1]);
    expected.insert(expected.end(), {a, (a < b) + 2.0 * (a == b) + 4.0 * (a <= 0)});
  }
  const auto has_right_bits = [&](const ir::Kernel& kernel) {
    std::vector<double> found(2 * count);
    const std::array arguments{ir::HostArgument{reinterpret_cast<std::byte*>(given.data()), given.size()},
                               ir::HostArgument{reinterpret_cast<std::byte*>(found.data()), found.size()}};
    ir::interpret(with_flushing(kernel), count, arguments);
    return std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(expected)));
  };
  CHECK_FALSE(has_right_bits(all.state().code));
  CHECK(has_right_bits(backend::spirv::keep_subnormals(all.state().code)));
}

TEST_CASE("fma is fused where the driver's is not, with or without doubles") {
  const backend::FloatBehaviour unfused{.fuses = false, .rounds_quotients = false, .rounds_roots = false};
  check_stand_ins<float>({.behaviour = {.floats = unfused}});
  check_stand_ins<float>({.behaviour = {.floats = unfused}, .has_double = false});
  check_stand_ins<double>({.behaviour = {.doubles = unfused}});
}

}  // namespace
}  // namespace sennit::test
