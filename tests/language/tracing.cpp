// Mistakes in a kernel that tracing reports. Those that C++ refuses are in refused.cpp.

#include <optional>

#include "sennit/sennit.hpp"
#include "support/errors.hpp"

using namespace sennit;
using test::check_error;

namespace {

static_assert(std::is_convertible_v<Val<u32>, Val<i64>> && !std::is_convertible_v<Val<i64>, Val<i32>>);
static_assert(!std::is_convertible_v<Val<double>, Val<float>> && !std::is_convertible_v<float, Val<i32>>);
template <class... Arguments>
constexpr bool launches = detail::passes_as<Kernel<Val<float>, Val<i32>, In<float>>, Arguments...>;
static_assert(launches<float, int, Buffer<float>> && !launches<float, int> &&
              !launches<float, int, Buffer<double>>);
static_assert(!launches<double, int, Buffer<float>> && !launches<float, float, Buffer<float>>);

/// Checks that tracing `body` fails with these words, and with this file's `line`.
template <class Body>
void check_mistake(int line, std::string_view words, const Body& body) {
  check_error([&] { kernel("mistaken", GroupSize{8}, [&](Group g, InOut<i32> x) { body(g, x); }); },
              {"kernel 'mistaken'", "tracing.cpp:" + std::to_string(line), words});
  CHECK_NOTHROW(for_each("next", [](Val<i64> i, Out<i32> x) { x[i] = 1; }));
}

}  // namespace

TEST_CASE("a value cannot leave its region") {
  check_mistake(__LINE__ + 2, "inside the phase", [](Group g, InOut<i32> x) {
    Val<i32> leaked;
    g.each([&](Val<i32> t) { leaked = t; });
    x[0] = leaked;
  });
  check_mistake(__LINE__ + 2, "Declare it as a Var", [](Group, InOut<i32> x) {
    Val<i32> total = 0;
    loop(0, 4, [&](Val<i32> k) { total += x[k]; });
  });
  check_mistake(__LINE__ + 2, "the items would race", [](Group g, InOut<i32> x) {
    Var<i32> total;
    g.each([&](Val<i32> t) { total += x[t]; });
  });
}

TEST_CASE("no handle carries a change out of a region") {
  check_mistake(__LINE__ + 3, "assign it to a Var", [](Group, InOut<i32> x) {
    const Val<i32> a = x[0];
    Val<i32> r;
    when(
        a > 0, [&] { r = a; }, [&] { r = a; });
    x[0] = r;
  });
  check_mistake(__LINE__ + 3, "is used after it", [](Group, InOut<i32> x) {
    const Val<int2> pair(x[0], x[1]);
    std::optional<Val<int2>> found;
    when(pair.x > 0, [&] { found = pair; });
    x[0] = Val<int2>(*found).y;
  });
  check_mistake(__LINE__ + 2, "Declare it as a Var", [](Group, InOut<i32> x) {
    Val<i32> a = x[0], b = x[1];
    loop(0, 4, [&](Val<i32>) { std::swap(a, b); });
  });
  check_mistake(__LINE__ + 2, "use the halves of one array", [](Group g, InOut<i32>) {
    auto from = g.shared<i32>("from", 8), to = g.shared<i32>("to", 8);
    loop(0, 4, [&](Val<i32>) { std::swap(from, to); });
  });
  check_mistake(__LINE__ + 2, "an array that was named inside", [](Group, InOut<i32> x) {
    std::optional<InOut<i32>> chosen;
    when(x[0] > 0, [&] { chosen = x; });
    (*chosen)[0] = 1;
  });
}

TEST_CASE("a reference to an element never gives a value that may be stale") {
  check_mistake(__LINE__ + 1, "is read after a write that may have changed it", [](Group g, InOut<i32> x) {
    const auto& first = x[g.id() + 1];
    x[g.id() + 1] = 5;
    x[1] = first;
  });
  check_mistake(__LINE__ + 2, "reads through a reference", [](Group, InOut<i32> x) {
    const auto& pivot = x[0];
    loop(0, 4, [&](Val<i32> k) { x[k] /= pivot; });
  });
}

TEST_CASE("a loop's end and step stay as they are") {
  check_mistake(__LINE__ + 2, "the end or the step", [](Group, InOut<i32> x) {
    Var<i32> end = 4;
    loop(0, end, [&](Val<i32> k) { when(x[k] > 0, [&] { ++end; }); });
  });
  check_mistake(__LINE__ + 2, "the end or the step", [](Group, InOut<i32>) {
    Var<i32> step = 1;
    loop(0, 64, step, [&](Val<i32>) { step *= 2; });
  });
  check_mistake(__LINE__ + 1, "the end or the step", [](Group, InOut<i32> x) {
    loop(0, x[0], [&](Val<i32>) { ++x[0]; });  //
  });
  check_mistake(__LINE__ + 1, "step is 0", [](Group, InOut<i32>) {
    loop(0, 4, 0, [](Val<i32>) {});  //
  });
}

TEST_CASE("an exception that leaves a body cannot be caught") {
  check_mistake(__LINE__ + 2, "an exception left the branch", [](Group, InOut<i32> x) {
    try {
      when(x[0] > 0, [] { throw std::range_error("none"); });
    } catch (const std::range_error&) {
      x[0] = 7;
    }
  });
}

TEST_CASE("a float constant neither overflows nor vanishes") {
  for (const double constant : {1e40, -1e40, 1e-50}) {
    check_mistake(__LINE__ + 1, "does not fit f32", [&](Group, InOut<i32> x) {
      x[0] = cast<i32>(cast<float>(x[0]) * constant);  //
    });
  }
}

TEST_CASE("an unroll that no compiler could take is refused at once") {
  const auto unrolled = [](Val<i64> i, InOut<float> y) {
    Val<float> sum = y[i];
    for (int k = 0; k < 100'000; ++k) sum += sum;
    y[i] = sum;
  };
  check_error([&] { for_each("unrolled", unrolled); }, {"'unrolled'", "the limit is", "loop()"});
}

TEST_CASE("phases and loops nest only as they can run") {
  check_mistake(__LINE__ + 1, "inside another", [](Group g, InOut<i32>) {
    g.each([&](Val<i32>) { g.each([](Val<i32>) {}); });  //
  });
  check_mistake(__LINE__ + 1, "no loop() to leave", [](Group g, InOut<i32>) {
    loop(0, 2, [&](Val<i32>) { g.each([](Val<i32> t) { break_if(t == 0); }); });
  });
  check_mistake(__LINE__ + 1, "outside a phase", [](Group g, InOut<i32>) {
    g.per_item<i32>()[0] = 1;  //
  });
}

TEST_CASE("other mistakes are named") {
  check_mistake(__LINE__ + 1, "the lambda threw while it was traced: no such order", [](Group, InOut<i32> x) {
    when(x[0] > 0, [] { throw std::invalid_argument("no such order"); });
  });
  check_mistake(__LINE__ + 1, "4294967296 does not fit i32", [](Group, InOut<i32> x) {
    x[0] += i64{1} << 32;  //
  });
  check_error([] { kernel("empty", GroupSize{0}, [](Group) {}); }, {"group size is 0"});
  check_error([] { return Val<float>(1.0f); }, {"no kernel is being traced"});

  Val<i64> kept;
  for_each("first", [&](Val<i64> i) { kept = i; });
  check_error([&] { for_each("second", [&](Val<i64> i, Out<i64> x) { x[i] = kept; }); }, {"another kernel"});
}
