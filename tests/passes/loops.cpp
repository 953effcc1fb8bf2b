// The passes that reshape loops and phases for a CPU.

#include <algorithm>

#include "passes/step.hpp"
#include "runtime/state.hpp"

namespace sennit::test {
namespace {

using ir::Op;

bool has_inside(const ir::Kernel& kernel, Op outer, Op inner) {
  return count(kernel, [&](const auto& region) {
           return region.op == outer &&
                  any_of(kernel, region.body, [&](const auto& each) { return each.op == inner; });
         }) > 0;
}

TEST_CASE("unroll_short_loops unrolls the loop that picks elements") {
  const Step step("unroll_short_loops", accumulating(), cpu_target());
  CHECK(count(step.before, Op::loop) == 2);
  CHECK(count(step.after, Op::loop) == 1);
}

TEST_CASE("trim_phases drops the items that would do nothing") {
  const Step step(
      "trim_phases",
      kernel("k", GroupSize{64},
             [](Group g, PARAMETERS) {
               g.each([&](Val<i32> t) { when(t < cast<i32>(n), [&] { y[g.id() * 64 + t] = t; }); });
               g.each([&](Val<i32> t) { when(t == 0, [&] { y[g.id() * 64] += 5; }); });
             }),
      cpu_target());
  CHECK(count(passes::number_values(step.after), Op::branch) == 0);
}

TEST_CASE("split_rows walks a tile with a halo row by row") {
  const Step step("split_rows",
                  kernel("k", GroupSize{64},
                         [](Group g, PARAMETERS) {
                           when(g.id() == 0, [&] {
                             g.each(60,
                                    [&](Val<i32> t) { y[t] = x[t % 10] + 3 * (t / 10) + t % 30 * (t / 30); });
                           });
                         }),
                  cpu_target());
  CHECK(count(step.after, Op::loop) == 1);
  CHECK(count(step.after, [&](const auto& each) {
          return each.op == Op::rem && step.after[each.operands[0]].op == Op::phase;
        }) == 0);
}

TEST_CASE("chunk_row_loops loads an item's own row in fours, and nothing else") {
  const Step step("chunk_row_loops",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             const Val<i64> row = x[i];
                             loop(1, n, [&](Val<i64> k) { y[i] = 3 * y[i] + x[row * n + k] * x[i + k]; });
                           }),
                  cpu_target());
  CHECK(count(step.after, [](const auto& each) { return each.access.width == 4; }) == 1);
}

TEST_CASE("unguard_loops copies a loop over neighbours without its clamps and tests") {
  const Step step("unguard_loops",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             loop(-n, n + 1, [&](Val<i64> k) {
                               when((i + k >= 0) & (i + k < 2400),
                                    [&] { y[i] += x[clamp(i - k, 0, 2000)] * cast<i32>(k); });
                             });
                           }),
                  cpu_target());
  const ir::Block& inside = step.after[step.after[step.after.body.back()].body.back()].otherwise;
  CHECK(count(step.after, Op::loop) == 2);
  CHECK_FALSE(any_of(step.after, inside, [](const auto& each) {
    return each.op == Op::branch || each.op == Op::min || each.op == Op::max;
  }));
}

TEST_CASE("unguard_loops copies a loop over wrapped neighbours without its remainder") {
  const Step step("unguard_loops",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             loop(-n, n + 1, [&](Val<i64> k) { y[i] += x[(i + k + 2400) % 2400]; });
                           }),
                  cpu_target());
  CHECK(count(step.after, Op::loop) == 2);
  CHECK_FALSE(any_of(step.after, step.after[step.after[step.after.body.back()].body.back()].otherwise,
                     [](const auto& each) { return each.op == Op::rem; }));
}

TEST_CASE("hoist_loads leaves no masked load of an item's own value in a loop") {
  const Step step("hoist_loads",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             Var<i32> sum;
                             loop(0, n,
                                  [&](Val<i64> k) { when(k != i, [&] { sum += x[i] * cast<i32>(k); }); });
                             y[i] = sum;
                           }),
                  cpu_target());
  CHECK(has_inside(step.before, Op::loop, Op::load));
  CHECK_FALSE(has_inside(step.after, Op::loop, Op::load));
}

TEST_CASE("follow_rows makes a phase of a row's rounds, unless one reads what another wrote") {
  const auto along_rows = [](int back) {
    return for_each("k", [=](Val<i64> i, PARAMETERS) {
      return_if(i >= 160);
      loop(1, n, [&](Val<i64> k) {
        const Val<i64> cell = i * n + k;
        y[cell] = y[back == 0 ? cell : cell - back] + x[k];
      });
    });
  };
  CHECK(count(Step("follow_rows", along_rows(0), cpu_target()).after, Op::phase) > 1);
  passes::Target target = cpu_target();
  target.watch = [](std::string_view pass, const ir::Kernel& result) {
    if (pass == "follow_rows") CHECK(count(result, Op::phase) == 1);
  };
  passes::lower(along_rows(1).state().code, target);
}

TEST_CASE("unswitch_phases tests before a phase what its items share") {
  const Step step(
      "unswitch_phases",
      for_each("k", [](Val<i64> i,
                       PARAMETERS) { when(n > 3, [&] { loop(0, n, [&](Val<i64> k) { y[i] += x[k]; }); }); }),
      cpu_target());
  CHECK(has_inside(step.before, Op::phase, Op::branch));
  CHECK_FALSE(has_inside(step.after, Op::phase, Op::branch));
}

TEST_CASE("cut_phases finds a row once for all its runs") {
  const Step step("cut_phases",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             const Val<i64> column = i % 100;
                             when((column > 0) & (column < n), [&] { y[i] = x[i - 1] + x[i / 100]; },
                                  [&] { y[i] = x[column]; });
                           }),
                  cpu_target());
  CHECK(count(step.after, Op::loop) == 2);
}

TEST_CASE("jam_rows lets a tile's columns be read in fours") {
  const auto traced = kernel("k", GroupSize{256}, [](Group g, PARAMETERS) {
    auto tile = g.shared<i32>("tile", 16 * 17);
    g.each([&](Val<i32> t) { tile[t / 16 * 17 + t % 16] = x[g.id() * 256 + t]; });
    g.each([&](Val<i32> t) { y[g.id() * 256 + t] = tile[t % 16 * 17 + t / 16] + t; });
  });
  CHECK(count(Step("jam_rows", traced, cpu_target()).after, Op::load) == 5);
  CHECK(count(Step("join_accesses", traced, cpu_target()).after, Op::load) == 2);
}

TEST_CASE("distribute_sums gives each loop half as many sums as there are registers") {
  const auto traced = for_each("k", [](Val<i64> i, PARAMETERS) {
    std::array<Var<i32>, 20> sums;
    loop(0, n, [&](Val<i64> k) {
      for (int e = 0; e < 20; ++e) sums[e] += x[i + k + e % 4] * x[k + e / 4];
    });
    for (const Var<i32>& sum : sums) y[i] = 3 * y[i] + sum;
  });
  CHECK(count(Step("distribute_sums", traced, cpu_target()).after, Op::loop) == 3);
}

TEST_CASE("sweep_columns lets the items take each row together") {
  const Step step("sweep_columns",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             Var<i32> sum = x[i];
                             loop(0, n, [&](Val<i64> k) { sum = 3 * sum + x[k * n + i]; });
                             y[i] = sum;
                           }),
                  cpu_target());
  const ir::Block& swept = step.after[step.after.body.back()].otherwise;
  CHECK(any_of(step.after, swept, [](const auto& each) { return each.op == Op::phase; }));
  walk(step.after, swept, [&](ir::Id id) {
    if (step.after[id].op == Op::phase)
      CHECK_FALSE(
          any_of(step.after, step.after[id].body, [](const auto& each) { return each.op == Op::loop; }));
  });
}

TEST_CASE("interchange_loops makes one phase of a loop that fills a tile") {
  const Step step("interchange_loops",
                  kernel("k", GroupSize{64},
                         [](Group g, PARAMETERS) {
                           auto tile = g.shared<i32>("tile", 100);
                           g.each([&](Val<i32> t) {
                             loop(t, 100, 64, [&](Val<i32> k) { tile[k] = x[k / 10 * n + k % 10]; });
                           });
                           g.each([&](Val<i32> t) { y[g.id() * 64 + t] = tile[t + 36] - tile[t]; });
                         }),
                  cpu_target());
  CHECK(count(step.after, Op::loop) == 0);
  CHECK(count(step.after, Op::phase) == 2);
}

TEST_CASE("fuse_phases joins phases up to where shared memory links them") {
  const Step step("fuse_phases",
                  kernel("k", GroupSize{32},
                         [](Group g, PARAMETERS) {
                           auto own = g.per_item<i32>();
                           auto all = g.shared<i32>("all", 32);
                           g.each([&](Val<i32> t) { own[0] = x[t]; });
                           g.each([&](Val<i32> t) { all[t] = own[0] + 1; });
                           g.each([&](Val<i32> t) { own[0] -= all[31 - t]; });
                           g.each([&](Val<i32> t) { y[g.id() * 32 + t] = own[0]; });
                         }),
                  cpu_target());
  CHECK(count(step.after, Op::phase) == 2);
}

TEST_CASE("interchange_loops puts a striding loop outside its phase") {
  const Step step("interchange_loops",
                  kernel("k", GroupSize{64},
                         [](Group g, PARAMETERS) {
                           g.each([&](Val<i32> t) {
                             const Val<i32> factor = x[t];
                             Var<i32> sum;
                             loop(g.id() * 64 + t, n * 31, g.count() * 64,
                                  [&](Val<i64> k) { sum = 3 * sum + factor * x[k]; });
                             y[g.id() * 64 + t] = sum;
                           });
                         }),
                  cpu_target());
  CHECK(count(step.after, Op::phase) == 3);
  CHECK(std::ranges::count_if(step.after.body, [&](ir::Id id) { return step.after[id].op == Op::loop; }) ==
        1);
}

TEST_CASE("cut_phases makes whole vectors of wrapped and clamped neighbours") {
  const auto traced = for_each("k", [](Val<i64> i, PARAMETERS) {
    const Val<i64> row = i / n * n;
    const Val<i64> column = i % n;
    when(column != 7, [&] { y[i] = x[row + (column + n - 1) % n] + x[row + min(column + 1, n - 1)]; });
  });
  CHECK(count(Step("cut_phases", traced, cpu_target()).after, Op::loop) == 2);
  CHECK(gathers_in(Step("widen", traced, cpu_target()).after) == 0);
}

TEST_CASE("cut_phases does not cut at a test of some bit") {
  const auto traced = for_each("k", [](Val<i64> i, PARAMETERS) { when((i & n) == 0, [&] { y[i] = x[i]; }); });
  passes::Target target = cpu_target();
  int loops = -1;
  target.watch = [&](std::string_view pass, const ir::Kernel& result) {
    if (pass == "cut_phases") loops = count(result, Op::loop);
  };
  passes::lower(traced.state().code, target);
  CHECK(loops == 0);
}

TEST_CASE("flatten_records makes items of fields that are treated alike") {
  const Step step("flatten_records",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             for (int k = 0; k < 3; ++k)
                               y[3 * i + k] += x[3 * i + k] * x[3 * i + k + 6] + x[n];
                           }),
                  cpu_target());
  CHECK(count(step.before, Op::store) == 3);
  CHECK(count(step.after, Op::store) == 1);
}

}  // namespace
}  // namespace sennit::test
