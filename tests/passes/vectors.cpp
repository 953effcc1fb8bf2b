// The passes that make a CPU's vector code.

#include "passes/step.hpp"
#include "runtime/state.hpp"

namespace sennit::test {
namespace {

using ir::Op;
using ir::Scalar;

auto collatz() {
  return for_each("k", [](Val<i64> i, PARAMETERS) {
    Var<i32> value = x[i];
    Var<i32> steps;
    loop([&] {
      break_if(value <= 1);
      value = select((value & 1) == 0, value >> 1, 3 * value + 1);
      steps += 1;
    });
    when(steps > 9, [&] { y[i] = steps; });
  });
}

TEST_CASE("promote_item_arrays keeps elements in variables through a loop") {
  const Step step("promote_item_arrays", accumulating(), cpu_target());
  CHECK(count(step.after, Op::variable) == 4);
  walk(step.after, step.after.body, [&](ir::Id id) {
    if (step.after[id].op == Op::loop)
      CHECK_FALSE(
          any_of(step.after, step.after[id].body, [](const auto& each) { return each.op == Op::store; }));
  });
}

TEST_CASE("flatten_branches makes a select of an assignment") {
  const Step step("flatten_branches",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             Var<i32> value = x[i];
                             when(value > 9, [&] { value -= 9; });
                             y[i] = value;
                           }),
                  cpu_target());
  CHECK(count(step.after, Op::branch) == 0);
}

TEST_CASE("recompute_item_values lets a shuffle by a constant pattern be a permutation") {
  const auto traced = kernel("k", GroupSize{64}, [](Group g, PARAMETERS) {
    auto own = g.per_item<i32>();
    g.each([&](Val<i32> t) { own[0] = x[t]; });
    auto other = g.shuffle(own, 16, [](Val<i32> t) { return t ^ 3; });
    g.each([&](Val<i32> t) { y[g.id() * 64 + t] = other[0]; });
  });
  const Step step("recompute_item_values", traced, cpu_target());
  CHECK(count(step.after, Op::store) == count(step.before, Op::store) - 1);
  const Step wide("widen", traced, cpu_target());
  CHECK(gathers_in(wide.after) == 0);
  CHECK(count(wide.after, Op::shuffle) == 1);
}

TEST_CASE("join_accesses moves the fields of an item's record together") {
  const Step step("join_accesses",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             for (const int k : {2, 0, 1}) y[3 * i + k] += x[2 * i + k % 2] * x[i + k];
                           }),
                  cpu_target());
  const auto of_width = [&](Op op, int width) {
    return count(step.after, [&](const auto& each) { return each.op == op && each.access.width == width; });
  };
  CHECK(of_width(Op::load, 3) == 1);
  CHECK(of_width(Op::load, 2) == 1);
  CHECK(of_width(Op::load, 1) == 3);
  CHECK(of_width(Op::store, 3) == 1);
  CHECK(of_width(Op::store, 1) == 0);
}

TEST_CASE("join_accesses gives a GPU only aligned records") {
  const Step step("join_accesses",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             return_if(i >= 2000);
                             for (int k = 0; k < 4; ++k) y[4 * i + k] = x[2 * i + 1 + k] + x[3 * i + k];
                           }),
                  gpu_target());
  const auto of_width = [&](int width) {
    return count(step.after,
                 [&](const auto& each) { return ir::is_access(each.op) && each.access.width == width; });
  };
  CHECK(of_width(4) == 1);
  CHECK(of_width(2) == 1);
  CHECK(of_width(1) == 6);
}

TEST_CASE("widen writes backwards in whole vectors") {
  const Step step("widen", for_each("k", [](Val<i64> i, PARAMETERS) { y[3000 - i] = x[i]; }), cpu_target());
  CHECK(count(step.after, [](const auto& each) { return each.op == Op::store && each.lanes >= 8; }) == 1);
}

TEST_CASE("widen reads a coarser grid without gathers") {
  const auto traced = for_each("k", [](Val<i64> i, PARAMETERS) { y[i] = x[(i + 1) / 2 + n] - x[i >> 2]; });
  const Step step("widen", traced, cpu_target());
  CHECK(count(step.after, [&](const auto& each) {
          return each.op == Op::load && step.after[each.operands[0]].lanes > 1 && !each.access.is_gated;
        }) == 0);
}

TEST_CASE("widen fetches ahead down a matrix's columns, but not along its rows") {
  const auto prefetches = [](const AnyKernel& kernel) {
    return count(Step("widen", kernel, cpu_target()).after, Op::prefetch);
  };
  CHECK(prefetches(for_each(
            "k", [](Val<i64> i, PARAMETERS) { loop(0, n, [&](Val<i64> k) { y[i] += x[k * n + i]; }); })) > 0);
  CHECK(prefetches(for_each(
            "k", [](Val<i64> i, PARAMETERS) { loop(0, n, [&](Val<i64> k) { y[i] += x[k + i]; }); })) == 0);
}

TEST_CASE("narrow_byte_arithmetic uses 16 bits while they suffice") {
  const Step step("narrow_byte_arithmetic",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             const auto byte = [&](Val<i64> at) { return cast<i32>(cast<u8>(x[at] * 7)); };
                             const Val<i32> edge = abs(byte(i) - 2 * byte(i + 1));
                             y[i] = edge * edge;
                           }),
                  cpu_target());
  CHECK(count(step.after, Op::abs, Scalar::i16) == 1);
  CHECK(count(step.after, Op::mul, Scalar::i16) == 1);
}

TEST_CASE("choose_lanes fills a register, unless all the work is lane by lane") {
  const auto lanes_of = [](const AnyKernel& traced, int vector_bytes) {
    const ir::Kernel chosen = Step("choose_lanes", traced, cpu_target(vector_bytes)).after;
    return chosen[chosen.body.back()].immediate;
  };
  const auto with_index = for_each("k", [](Val<i64> i, PARAMETERS) {
    y[i] = bit_cast<i32>(cast<float>(i * 3) * cast<float>(select(x[i] > 5, i, 7)) + cast<float>(x[i]));
  });
  for (const int bytes : {16, 32, 64}) CHECK(lanes_of(with_index, bytes) >= bytes / 4);
  CHECK(lanes_of(for_each("k",
                          [](Val<i64> i, PARAMETERS) {
                            when(y.atomic(x[i] + 4000).load() > 0, [&] { y.atomic(i).exchange(2); });
                          }),
                 32) == 1);
}

TEST_CASE("predicate leaves no branch on which lanes disagree") {
  const Step step("predicate", collatz(), cpu_target());
  CHECK(count(step.after, [](const auto& each) { return each.op == Op::store && each.access.is_gated; }) ==
        1);
  walk(step.after, step.after.body, [&](ir::Id id) {
    if (step.after[id].op != Op::branch) return;
    const ir::Instruction* test = &step.after[step.after[id].operands[0]];
    if (test->op == Op::bit_not) test = &step.after[test->operands[0]];
    CHECK(test->op == Op::any_in_lockstep);
  });
}

TEST_CASE("widen keeps a loop with its own exit in vectors") {
  for (const int bytes : {16, 32, 64}) {
    const Step step("widen", collatz(), cpu_target(bytes));
    CHECK(count(step.after, Op::phase) == 0);
    CHECK(count(step.after, [](const auto& each) { return each.op == Op::variable && each.lanes == 1; }) ==
          0);
    CHECK(count(step.after, Op::shuffle) == 0);
  }
}

TEST_CASE("split_vectors leaves none wider than a register") {
  const Step step("split_vectors",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             Val<i32> mixed = x[i];
                             for (int round = 0; round < 9; ++round) mixed = (mixed ^ mixed >> 3) * 77;
                             y[i] = cast<i32>(select(mixed > 0, cast<double>(mixed) / 3, 2.0));
                           }),
                  cpu_target());
  const auto is_too_wide = [](const auto& each) { return each.lanes * ir::bytes_of(each.type) > 32; };
  CHECK(count(step.before, is_too_wide) > 0);
  CHECK(count(step.after, is_too_wide) == 0);
}

TEST_CASE("predicate masks a branch on the distance that a lane's own loop has gone") {
  const Step step("predicate",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             constexpr i64 far = i64{1} << 40;
                             loop(cast<i32>(i), x[i], [&](Val<i32> k) {
                               when(Val<i64>(k) + far - i == far + 2, [&] { y[i] = k; });
                             });
                           }),
                  cpu_target());
  CHECK(count(step.after, [](const auto& each) { return each.op == Op::store && each.access.is_gated; }) ==
        1);
}

}  // namespace
}  // namespace sennit::test
