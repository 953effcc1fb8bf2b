// The passes that deal with a group's collectives, memory and threads.

#include "passes/step.hpp"
#include "runtime/state.hpp"

namespace sennit::test {
namespace {

using ir::Op;
using ir::Role;

auto scanning(int scans) {
  return kernel("k", GroupSize{64}, [=](Group g, PARAMETERS) {
    auto own = g.per_item<i32>();
    g.each([&](Val<i32> t) { own[0] = x[t]; });
    loop(0, 2, [&](Val<i32>) {
      for (int i = 0; i < scans; ++i) g.inclusive_scan(own);
    });
    g.each([&](Val<i32> t) { y[g.id() * 64 + t] = own[0]; });
  });
}

TEST_CASE("lower_collectives leaves shuffles to threads, and nothing to a CPU") {
  CHECK(count(Step("lower_collectives", scanning(1), gpu_target()).after, Op::collective) > 1);
  CHECK(count(Step("lower_collectives", scanning(1), cpu_target()).after, Op::collective) == 0);
}

TEST_CASE("lower_prefix needs stages only where groups cannot wait for each other") {
  const auto traced =
      kernel("k", GroupSize{32}, [](Group g, PARAMETERS) { y[g.id()] = g.prefix(x[g.id()], 0); });
  passes::Target unordered = gpu_target();
  unordered.group_order = passes::GroupOrder::none;
  CHECK_FALSE(Step("lower_collectives", traced, gpu_target()).after.prefix.has_stages);
  CHECK(Step("lower_collectives", traced, unordered).after.prefix.has_stages);
}

TEST_CASE("share_arrays lets three scans use the scratch memory of one") {
  for (const passes::Target& target : {gpu_target(), cpu_target()}) {
    const Step one("share_arrays", scanning(1), target);
    const Step three("share_arrays", scanning(3), target);
    CHECK(three.before.shared_bytes() == 3 * one.before.shared_bytes());
    CHECK(three.after.shared_bytes() == one.after.shared_bytes());
    CHECK(count_arrays(three.after, Role::per_item) == count_arrays(one.after, Role::per_item));
  }
}

TEST_CASE("mark_tile_loops marks the short, fixed loops over shared memory") {
  const auto tiled = kernel("k", GroupSize{64}, [](Group g, PARAMETERS) {
    const auto tile = g.shared<i32>("tile", 64);
    g.each([&](Val<i32> t) { tile[t] = x[t]; });
    g.each([&](Val<i32> t) {
      Var<i32> sum;
      loop(0, 31, 2, [&](Val<i32> k) { sum += tile[k] * t; });
      loop(0, 64, [&](Val<i32> k) { sum += tile[k]; });
      loop(0, 8, [&](Val<i32> k) { sum += x[k]; });
      y[g.id() * 64 + t] = sum;
    });
  });
  const ir::Kernel after = Step("mark_tile_loops", tiled, gpu_target()).after;
  CHECK(count(after, [](const auto& each) { return each.op == Op::loop && each.immediate == 16; }) == 1);
  CHECK(count(after, [](const auto& each) { return each.op == Op::loop && each.immediate == 0; }) == 2);
}

TEST_CASE("combine_atomics makes one update for a group") {
  const Step step("combine_atomics",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             when(x[i] > 5, [&] { y.atomic(n).add(x[i]); });
                             y.atomic(n).add(2);
                             when(x[i] < 0,
                                  [&] { y.atomic(n * n * n).add(1); });  // out of bounds, but never reached
                           }),
                  gpu_target());
  CHECK(count(step.after, Op::atomic) == 2);
  walk(step.after, step.after.body, [&](ir::Id id) {
    if (step.after[id].op == Op::phase)
      CHECK_FALSE(
          any_of(step.after, step.after[id].body, [](const auto& each) { return each.op == Op::atomic; }));
  });
}

TEST_CASE("spread_atomics has neighbours add the components of one vector") {
  passes::Target target = gpu_target();
  target.native_atomics = [](const ir::Array&, const ir::Instruction& atomic) {
    return atomic.access.width == 1;
  };
  const auto traced = kernel("k", GroupSize{30}, [](Group g, InOut<float4> y) {
    g.each([&](Val<i32> t) {
      when(t % 3 != 0, [&] { y.atomic(t / 2).add(Val<float4>(float4{1, 2, 3, 4})); });
    });
  });
  const ir::Kernel lowered = passes::lower(backend::specialise(traced.state().code, {}), target);
  CHECK(count(lowered, Op::collective) == 2);
  CHECK(count(lowered, Op::atomic) == 4);
}

TEST_CASE("combine_atomics takes no memory from a kernel that is at a limit") {
  constexpr int shared_count = 8192;
  constexpr int local_count = 1024;
  const auto crowded = [](int shared, int local) {
    const auto traced = kernel("k", GroupSize{64}, [=](Group g, PARAMETERS) {
      auto tile = g.shared<i32>("tile", shared);
      g.each(shared, [&](Val<i32> t) { tile[t] = t; });
      g.each([&](Val<i32> t) {
        const LocalArray<i32> own(local, t);
        y.atomic(0).add(tile[x[t]] + own[x[t]]);
      });
    });
    return passes::lower(traced.state().code, gpu_target());
  };
  CHECK(crowded(shared_count, 64).shared_bytes() == shared_count * sizeof(i32));
  CHECK(crowded(64, local_count).per_item_bytes() == local_count * sizeof(i32));
}

TEST_CASE("privatise_updates gives a CPU's thread its own copy of a small buffer") {
  const auto traced = kernel("k", GroupSize{64}, [](Group g, PARAMETERS) {
    g.each(20000, [&](Val<i32> t) { y.atomic(x[t % 8192] * 200).min(t % 11 - 5); });
  });
  const Step step("privatise_updates", traced, cpu_target());
  CHECK(count(step.after,
              [](const auto& each) { return each.op == Op::atomic && each.scope == Scope::group; }) == 1);
}

TEST_CASE("elect_one_item moves a store between phases into a phase of one") {
  const Step step("elect_one_item", kernel("k", GroupSize{32}, [](Group g, PARAMETERS) { y[g.id()] += 1; }),
                  gpu_target());
  CHECK(count(step.before, Op::phase) == 0);
  CHECK(count(step.after, Op::phase) == 1);
}

TEST_CASE("place_barriers puts one only where memory links two phases") {
  const Step step("place_barriers",
                  kernel("k", GroupSize{32},
                         [](Group g, PARAMETERS) {
                           auto a = g.shared<i32>("a", 32);
                           auto b = g.shared<i32>("b", 32);
                           auto own = g.per_item<i32>();
                           g.each([&](Val<i32> t) { own[0] = x[t]; });
                           g.each([&](Val<i32> t) { a[t] = own[0]; });
                           g.each([&](Val<i32> t) { b[t] = x[t + 32]; });
                           g.each([&](Val<i32> t) { y[g.id() * 32 + t] = a[31 - t] + b[0]; });
                         }),
                  gpu_target());
  CHECK(count(step.after, Op::barrier) == 1);
}

TEST_CASE("serialise_items leaves one item without phases") {
  passes::Target target = cpu_target(0);
  const ir::Kernel serial = passes::serialise_items(passes::lower(scanning(1).state().code, target));
  CHECK(serial.group_size == 1);
  CHECK(count(serial, Op::phase) == 0);
  CHECK(count_arrays(serial, Role::per_item) == 0);
}

}  // namespace
}  // namespace sennit::test
