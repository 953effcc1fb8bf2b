#include "passes/step.hpp"

#include <algorithm>

#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "runtime/reciprocals.hpp"
#include "runtime/state.hpp"

namespace sennit::test {

std::vector<i32> interpreted(const ir::Kernel& kernel, i64 extent) {
  constexpr u64 size = 8192;
  std::vector<i32> x(size);
  for (u64 i = 0; i < size; ++i) x[i] = static_cast<i32>(i * i % 37);
  std::vector<i32> y(size, 1);
  const std::vector<backend::Binding> given{{nullptr, 50}, {nullptr, size}, {nullptr, size}};
  std::vector<ir::HostArgument> arguments;
  for (const backend::Binding& binding : detail::with_reciprocals(kernel, extent, given))
    arguments.push_back({nullptr, binding.value});
  arguments[1].data = reinterpret_cast<std::byte*>(x.data());
  arguments[2].data = reinterpret_cast<std::byte*>(y.data());
  interpret(kernel, extent, arguments);
  return y;
}

passes::Target gpu_target() {
  const auto adds_integers = [](const ir::Array&, const ir::Instruction& atomic) {
    return atomic.atomic == ir::Atomic::add;
  };
  return {.items_are_threads = true,
          .subgroup_width = 32,
          .native_atomics = adds_integers,
          .group_order = passes::GroupOrder::ascending};
}

passes::Target cpu_target(int vector_bytes) {
  return {.items_are_threads = false,
          .native_atomics = [](const ir::Array&, const ir::Instruction&) { return true; },
          .group_order = passes::GroupOrder::on_demand,
          .vector_bytes = vector_bytes};
}

Step::Step(std::string_view pass, const AnyKernel& kernel, passes::Target target) {
  const ir::Kernel& traced = kernel.state().code;
  bool is_found = false;
  const bool only_marks = pass == "choose_lanes" || pass == "mark_tile_loops";
  const auto size_of = [](const ir::Kernel& code) {
    return std::pair(count(code, [](const auto&) { return true; }), code.arrays.size());
  };
  target.watch = [&](std::string_view name, const ir::Kernel& result) {
    if (is_found) return;
    after = result;
    is_found = name == pass && (size_of(before) != size_of(after) || only_marks);
    if (!is_found) before = result;
  };
  const ir::Kernel lowered = passes::lower(backend::specialise(traced, {}), target);
  REQUIRE_MESSAGE(is_found, std::string(pass), " left this as it was:\n", to_text(traced));
  if (lowered.has_log || lowered.prefix.record_words > 0) return;
  const i64 extent = traced.is_for_each() ? 2500 : 3;
  CHECK(interpreted(after, extent) == interpreted(traced, extent));
  CHECK(interpreted(lowered, extent) == interpreted(traced, extent));
}

int count(const ir::Kernel& kernel, const Test& test) {
  int found = 0;
  walk(kernel, kernel.body, [&](ir::Id id) { found += test(kernel[id]) ? 1 : 0; });
  return found;
}

int count(const ir::Kernel& kernel, ir::Op op) {
  return count(kernel, [&](const ir::Instruction& each) { return each.op == op; });
}

int count(const ir::Kernel& kernel, ir::Op op, ir::Scalar type) {
  return count(kernel, [&](const ir::Instruction& each) { return each.op == op && each.type == type; });
}

int gathers_in(const ir::Kernel& kernel) {
  return count(kernel, [&](const auto& each) {
    return each.op == ir::Op::load && kernel[each.operands[0]].lanes > 1;
  });
}

AnyKernel accumulating() {
  return kernel("k", GroupSize{32}, [](Group g, PARAMETERS) {
    auto sums = g.per_item<i32>(4);
    g.each([&](Val<i32> t) {
      for (int e = 0; e < 4; ++e) sums[e] = t;
    });
    g.each([&](Val<i32> t) {
      loop(0, n, [&](Val<i64> k) { loop(0, 4, [&](Val<i32> e) { sums[e] += x[k + t] * e; }); });
    });
    g.each([&](Val<i32> t) { y[g.id() * 32 + t] = sums[1] - sums[3]; });
  });
}

int count_arrays(const ir::Kernel& kernel, ir::Role role) {
  return static_cast<int>(std::ranges::count(kernel.arrays, role, &ir::Array::role));
}

}  // namespace sennit::test
