// The IR's text, its verifier, and the passes that serve every target.

#include "ir/builder.hpp"
#include "ir/verify.hpp"
#include "passes/step.hpp"
#include "runtime/state.hpp"

namespace sennit::test {
namespace {

using ir::Op;
using ir::Scalar;

TEST_CASE("the IR is printed with its arrays, types and nesting") {
  const auto halve = for_each("halve", [](Val<i64> i, InOut<float> x) { when(i < 3, [&] { x[i] *= 0.5f; }); },
                              {.labels = {"x"}});
  std::string text = emit(halve, "ir");
  std::erase_if(text, [after_sign = false](char c) mutable {
    const bool is_number = after_sign && std::isdigit(c) != 0;
    after_sign = c == '%' || is_number;
    return is_number;
  });
  CHECK(text == R"(kernel halve
  in_out x@0: f32[]
  %: i64 = phase extent
    %: bool = lt %, 3
    branch %
      %: f32 = load x@0[%]
      %: f32 = mul %, 0.5f
      store x@0[%], %
)");
}

TEST_CASE("a rule that only a pass can break is an internal error") {
  ir::Builder out({.name = "broken", .group_size = 1});
  const ir::Id variable = out.variable(out.number(Scalar::i32, 1));
  SUBCASE("operands of two types") {
    out.append({Op::add, Scalar::i32, {out.get(variable), out.number(Scalar::i64, 1)}});
  }
  SUBCASE("a vector in a scalar") {
    out.set(variable, out.append({.op = Op::lane, .type = Scalar::i32, .lanes = 4}));
  }
  CHECK_THROWS_AS(verify(out.kernel()), InternalError);
}

TEST_CASE("a user's rule that is broken after tracing is an internal error too") {
  ir::Builder out({.name = "broken", .group_size = 1});
  out.append({Op::exit});
  CHECK_THROWS_AS(verify(out.kernel()), TraceError);
  CHECK_THROWS_AS(passes::lower(out.finish(), gpu_target()), InternalError);
}

TEST_CASE("remove_dead_code keeps only what an effect needs") {
  const auto traced = for_each("k", [](Val<i64> i, PARAMETERS) {
    Var<i32> unused = x[i];
    loop(0, 9, [&](Val<i32> k) { unused += k; });
    y[i] = 3;
  });
  CHECK(count(traced.state().code, Op::load) == 0);
  CHECK(count(traced.state().code, Op::loop) == 0);
  CHECK(count(traced.state().code, Op::store) == 1);
}

TEST_CASE("number_values merges equal values, but not reads of what changes") {
  const Step step("number_values",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             Var<i32> factor = 3;
                             y[i] += x[i + n] * factor;
                             y[i] += x[n + i] * factor;
                           }),
                  gpu_target());
  CHECK(count(step.before, Op::load) == 4);
  CHECK(count(step.after, Op::load) == 3);
  CHECK(count(step.after, Op::mul) == 1);
  CHECK(count(step.after, Op::variable) == 0);
}

TEST_CASE("number_values takes a loop's index for a variable that counts its rounds, and for no other") {
  const auto counting = for_each("k", [](Val<i64> i, PARAMETERS) {
    Var<i32> rounds;
    Var<i32> late = 1;
    Var<i32> sometimes;
    loop(0, x[i] & 15, [&](Val<i32> k) {
      break_if(x[k] == x[i]);
      rounds += 1;
      late += 1;
      when(x[k] > 3, [&] { sometimes += 1; });
    });
    y[i] = rounds * 400 + late * 20 + sometimes;
  });
  const Step step("number_values", counting, gpu_target());
  CHECK(count(step.after, Op::get) == 3 + 2);
}

TEST_CASE("define_edge_cases guards only what ranges allow to go wrong") {
  const Step step(
      "define_edge_cases",
      for_each("k",
               [](Val<i64> i, PARAMETERS) { y[i] = y[i] / x[i] + 100 / x[i + 1] + 100 / ((x[i] & 7) + 1); }),
      gpu_target());
  CHECK(count(step.after, Op::div) == 3);
  CHECK(count(step.after, Op::eq) == 3);  // with 0 and -1 for the first, and with 0 for the second
}

TEST_CASE("split_accesses cuts a chunk into aligned pieces") {
  const Step step("split_accesses",
                  for_each("k",
                           [](Val<i64> i, PARAMETERS) {
                             for (const Val<i32>& value : x.load_chunk(i % 1000, 8)) y[i] += value;
                           }),
                  gpu_target());
  CHECK(count(step.after, [](const auto& each) { return each.op == Op::load && each.access.width == 4; }) ==
        2);
}

TEST_CASE("lower_atomics makes a loop of what the target lacks") {
  const Step step("lower_atomics", for_each("k", [](Val<i64> i, PARAMETERS) { y.atomic(i % 7).max(x[i]); }),
                  gpu_target());
  CHECK(count(step.after, Op::loop) == 1);
  CHECK(count(step.after, [](const auto& each) { return each.atomic == ir::Atomic::max; }) == 0);
}

}  // namespace
}  // namespace sennit::test
