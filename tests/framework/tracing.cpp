// Mistakes in a kernel: those that C++ refuses, and those that tracing reports.

#include "sennit/sennit.hpp"
#include "support/errors.hpp"

using namespace sennit;
using test::check_error;

namespace {

template <class V>
concept Branches = requires(V v) {
  v ? 1 : 2;
};
template <class V>
concept ShortCircuits = requires(V a, V b) {
  a&& b;
};
template <class Array>
concept Writable = requires(Array a) {
  a[0] = 1.0f;
};
template <class Array>
concept Readable = requires(Array a) {
  Val<float>(a[0]);
};
template <class Array>
concept WritableByMember = requires(Array a, Val<float> v) {
  a[0].x = v;
};
template <class... Arguments>
concept Launches = requires(Device device, Kernel<Val<float>, Val<i32>, In<float>> kernel,
                            Arguments... arguments) {
  device.launch(kernel, 1, arguments...);
};

static_assert(Branches<bool> && !Branches<Val<bool>> && !ShortCircuits<Val<bool>> &&
              !ShortCircuits<Var<bool>>);
static_assert(!std::is_copy_constructible_v<Var<float>> && std::is_move_constructible_v<Var<float>>);
static_assert(Writable<Out<float>> && Writable<InOut<float>> && !Writable<In<float>> &&
              !Writable<Accum<float>>);
static_assert(Readable<In<float>> && !Readable<Out<float>> && !WritableByMember<InOut<float4>>);
static_assert(std::is_convertible_v<Val<u32>, Val<i64>> && !std::is_convertible_v<Val<i64>, Val<i32>>);
static_assert(!std::is_convertible_v<Val<double>, Val<float>> && !std::is_convertible_v<float, Val<i32>>);
static_assert(Launches<float, int, Buffer<float>> && !Launches<float, int> &&
              !Launches<float, int, Buffer<double>>);
static_assert(!Launches<double, int, Buffer<float>> && !Launches<float, float, Buffer<float>>);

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
