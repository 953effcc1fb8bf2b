// Functions that are traced once.

#include "language/agreement.hpp"
#include "sennit/function.hpp"
#include "support/errors.hpp"

using namespace sennit;

namespace {

struct Window {
  SENNIT_PARAMETERS((InView<i32, 2>)image, (std::vector<Val<i32>>)weights);
};

/// The first place of `wanted`, or -1.
auto find_function() {
  return Function("find", [](In<i32> values, Val<i32> wanted) {
    loop(0, values.size(), [&](Val<i64> k) { return_if(values[k] == wanted, cast<i32>(k)); });
    return Val<i32>(-1);
  });
}

}  // namespace

TEST_CASE("a function is traced once, and called from kernels and other functions") {
  int traces = 0;
  const Function gcd("gcd", [&](Val<i32> first, Val<i32> second) {
    ++traces;
    Var<i32> a = first;
    Var<i32> b = second;
    loop([&] {
      return_if(b == 0, a);
      a %= b;
      std::swap(a, b);
    });
    return a;
  });
  const Function reduced("reduced", [&](Val<int2> fraction, Val<bool> flips) {
    const Val<int2> lowest = fraction / gcd(fraction.x, fraction.y);
    return select(flips, Val<int2>(lowest.y, lowest.x), lowest);
  });
  const auto fractions = for_each("fractions", [&](Val<i64> i, InOut<i32> x) {
    const Val<int2> lowest = reduced({x[i], 12}, i == 1);
    x[i] = lowest.x * 100 + lowest.y + gcd(x[i], 0) * 10000;
  });
  test::check_result(fractions, 3, {8, 9, 7}, {80203, 90403, 70712});

  const auto common = kernel("common", GroupSize{3}, [&](Group g, InOut<i32> x) {
    const auto own = g.per_item<i32>();
    g.each([&](Val<i32> t) { own[0] = x[t]; });
    x[0] = gcd(g.reduce(own, gcd), 4);
  });
  test::check_result(common, 1, {12, 18, 30}, {2, 18, 30});
  CHECK(traces == 1);

  const std::string text = emit(fractions, "ir");
  CHECK(text.starts_with("function gcd"));
  CHECK(text.rfind("function gcd") == 0);
  CHECK(text.find("= call reduced") != std::string::npos);
}

TEST_CASE("a function's array parameter takes any array that allows its uses") {
  const auto find = find_function();
  const Function count_up("count_up", [](Out<i32> values, Val<i32> first) {
    loop(0, cast<i32>(values.size()), [&](Val<i32> k) { values[k] = first + k; });
  });
  const Function reversed_place("reversed_place", [&](Val<i32> wanted) {
    const LocalArray<i32> values(5);
    count_up(values, 1);
    return 4 - find(values, wanted);
  });
  const Function tally("tally", [](Accum<i32> counts, Val<i32> place) { counts.add(place, 1); });
  const auto places = kernel("places", GroupSize{2}, [&](Group g, InOut<i32> x) {
    const auto shared = g.shared<i32>("shared", 3);
    const auto own = g.per_item<i32>(4);
    count_up(shared, 10);
    const Val<i32> in_buffer = find(x, 7);
    g.each([&](Val<i32> t) {
      count_up(own, t);
      tally(shared, 0);
    });
    g.each([&](Val<i32> t) {
      x[t] =
          find(shared, 11 + t) * 1000 + find(own, 3) * 100 + reversed_place(t + 1) * 10 + reversed_place(5);
    });
    x[2] = in_buffer * 10 + find(ConstantTable{4, 5, 6}.array(), 6);
  });
  test::check_result(places, 1, {0, 0, 7}, {1340, 230, 22});
}

TEST_CASE("a function takes views, lists and parameter structs, and check looks inside it") {
  const int line = __LINE__ + 4;
  const Function filter("filter",
                        [](const Window& window, Val<i64> x) {
                          Val<i32> sum = 0;
                          for (int y = 0; y < 2; ++y) sum += window.weights[y] * window.image(y, x);
                          assert_that(sum > 0, "the sum is {}", sum);
                          return sum;
                        },
                        {.lengths = {2}});
  const auto make = [&](int weights) {
    return for_each("filtered",
                    [&](Val<i64> i, const Window& window, Out<i32> out) {
                      assert_that(i < 9, "too far");
                      out[i] = filter(window, i);
                    },
                    {.lengths = {weights}});
  };
  const auto filtered = make(2);
  test::on_each_device([&](const Device& device) {
    const View<i32, 2> image(Buffer(device, std::vector{1, 2, 3, 4}), {2, 2});
    const Buffer<i32> out(device, 3);
    device.launch(filtered, 2, {image, {10, 1}}, out);
    CHECK(out.slice(0, 2).read() == std::vector{13, 24});
    test::check_error([&] { device.launch(filtered, 1, {image, {-4, 1}}, out); }, {"the sum is -1"});
    test::check_error(
        [&] {
          device.launch(filtered, 3, {image, {1, 1}}, out);
        },
        {"element 2 of 'image' in dimension 1", "calls.cpp:" + std::to_string(line)});
  });
  test::check_error([&] { make(3); }, {"'filter' is given lists of 3, and was made for 2"});

  const Function forgetful("forgetful", [](Val<i32> n) {
    int rounds = 0;
    loop(0, n, [&](Val<i32>) { ++rounds; });
    return n + rounds;
  });
  const Device device = Device::open("check");
  const auto caller = for_each("caller", [&](Val<i64> i, Out<i32> x) { x[i] = forgetful(3); });
  test::check_error([&] { device.launch(caller, 1, Buffer<i32>(device, 1)); }, {"host state"});
}

TEST_CASE("mistakes with functions are refused at their line") {
  using Body = std::function<void(Group, In<i32>, InOut<i32>)>;
  const auto check_refusal = [](int line, std::string_view words, const Body& body) {
    test::check_error(
        [&] { kernel("k", GroupSize{4}, [&](Group g, In<i32> x, InOut<i32> y) { body(g, x, y); }); },
        {"calls.cpp:" + std::to_string(line), words});
  };
  const Function copy("copy", [](In<i32> from, Out<i32> to) { to[0] = from[0]; }, {.labels = {"from", "to"}});
  check_refusal(__LINE__ + 1, "'to' of the function 'copy' is an Out, and is given an In",
                [&](Group, In<i32> x, InOut<i32> y) { copy(y, x); });
  check_refusal(__LINE__, "the same array", [&](Group, In<i32>, InOut<i32> y) { copy(y, y); });
  check_refusal(__LINE__ + 2, "is read after a write", [&](Group, In<i32> x, InOut<i32> y) {
    const auto& first = y[0];
    copy(x, y);
    print("{}", first);
  });
  check_refusal(__LINE__ + 1, "from outside the function", [](Group g, In<i32>, InOut<i32>) {
    const Function captures("captures", [id = g.id()] { return id + 1; });
  });
  check_refusal(__LINE__ + 1, "it uses a Group", [](Group g, In<i32>, InOut<i32>) {
    const Function grouped("grouped", [&] { return g.id(); });
  });
  check_refusal(__LINE__ + 2, "given (i32), and the function returns (f32)", [](Group, In<i32>, InOut<i32>) {
    const Function mistyped("mistyped", [](Val<float> x) {
      return_if(x < 0, 0);
      return x;
    });
  });
  check_refusal(__LINE__ + 1, "operator writes memory", [&](Group g, In<i32> x, InOut<i32> y) {
    g.reduce(g.per_item<i32>(), [&](Val<i32> a, Val<i32>) { return copy(x, y), a; });
  });

  // The code grows a thousandfold with each level, so the limit must hold before it is made.
  test::check_error(
      [] {
        Function<Val<i32>(Val<i32>)> level("level", [](Val<i32> x) { return x * x + 1; });
        for (int i = 0; i < 8; ++i) {
          level = {"level", [&](Val<i32> x) {
                     for (int call = 0; call < 1000; ++call) x = level(x);
                     return x;
                   }};
        }
      },
      {"function 'level'", "too many operations"});
}
