#include <algorithm>
#include <sennit/tape.hpp>
#include <utility>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

struct Mixture {
  SENNIT_PARAMETERS((InView<double, 1>) from, (Accum<double>) total);
};

const auto& turn() {
  static const auto made =
      for_each("turn", [](Val<i64> i, Val<double> a, InOut<double> x) { x[i] = a * sin(x[i]); },
               {.labels = {"a", "x"}});
  return made;
}

const auto& square() {
  static const auto made = for_each(
      "square", [](Val<i64> i, In<double> x, Out<double> y) { y[i] = x[i] * x[i]; }, {.labels = {"x", "y"}});
  return made;
}

/// The derivatives of x after some turns, by its first value and by a.
std::pair<double, double> slopes_after(int turns, double a, double x) {
  double by_x = 1, by_a = 0;
  for (int n = 0; n < turns; ++n, x = a * std::sin(x)) {
    by_x *= a * std::cos(x);
    by_a = std::sin(x) + a * std::cos(x) * by_a;
  }
  return {by_x, by_a};
}

TEST_CASE("a tape is right whatever overwrites its buffers, and copies only what it needs") {
  const auto squares = for_each_2d(
      "squares", [](Val<i64>, Val<i64> i, const Mixture& m) { m.total.add(0, m.from(i) * m.from(i)); });
  const Device device = Device::open("check");
  const Dual x(Buffer(device, Numbers{0.5}), zeros(device, 1));
  const Dual a(1.25, zeros(device, 1));
  const Dual total(zeros(device, 1), Buffer(device, Numbers{1}));
  Tape tape(device.stream());
  for (int n = 0; n < 2; ++n) tape.launch(turn(), 1, a, x);
  tape.launch(squares, {1, 1},
              Dual(Mixture::Arguments{{x.value, {1}}, total.value},
                   Mixture::Arguments{{x.shadow, {1}}, total.shadow}));
  CHECK(tape.bytes() == 3 * sizeof(double));
  const double last = x.value.read()[0];
  x.value.fill(100);
  tape.backward();

  const auto [by_x, by_a] = slopes_after(2, 1.25, 0.5);
  check_close({x.shadow.read()[0], a.shadow.read()[0], total.value.read()[0]},
              {2 * last * by_x, 2 * last * by_a, last * last});
  CHECK(tape.bytes() == 0);
}

TEST_CASE("a tape follows its own copies and fills, and refuses a chain that is broken") {
  const Device device = Device::open("check");
  Dual a(Buffer(device, Numbers{2}), zeros(device, 1));
  Dual b(zeros(device, 1), Buffer(device, Numbers{1}));
  Tape tape(device.stream());
  tape.launch(square(), 1, a, b);
  tape.copy(b, a);
  tape.fill(b, 7);
  tape.launch(square(), 1, a, b);
  tape.backward();
  CHECK(a.shadow.read()[0] == 32);  // of a^4 at 2

  tape.launch(square(), 1, a, b);
  check_error([&] { tape.launch(square(), 1, b.value, a); }, {"'x' holds a result"});
  device.stream().copy(b.value, a.value);
  check_error([&] { tape.launch(square(), 1, a, b); }, {"'x' was written without its shadow"});

  const auto reverse = [&](const std::function<void()>& after_launch) {
    reverse_steps(device.stream(), 3, 1, {a.value, b.value}, [&](Tape& own, i64) {
      own.launch(square(), 1, a, b);
      after_launch();
    });
  };
  check_error([&] { reverse([&] { std::swap(a, b); }); }, {"launched something else"});
  check_error([&] { reverse([&] { b.value.fill(0); }); }, {"'y' was written without its shadow"});
}

TEST_CASE("a tape refuses a result that has lost its shadow, changes it or shares it") {
  const Device device = Device::open("check");
  const auto dual = [&] { return Dual(Buffer(device, Numbers{2, 3}), zeros(device, 2)); };
  const auto a = dual(), b = dual(), c = dual();
  const auto refused = [&](const auto& result, const auto& from, const auto& to, const char* words) {
    Tape tape(device.stream());
    tape.launch(square(), 1, a, result);
    check_error([&] { tape.launch(square(), 1, from, to); }, {words});
  };
  refused(b.value, b.value, c, "'x' holds a result");
  refused(b.value, b, c, "'x' was written without its shadow");
  refused(b, Dual(b.value, a.shadow), c, "'x' had another shadow");
  refused(b, Dual(b.value.slice(0, 1), b.shadow.slice(1, 1)), c, "'x' had another shadow");
  refused(b, b, Dual(c.value, a.shadow), "'y' shares its shadow");
  refused(b, a, Dual(c.value, c.value), "'y' has a shadow that overlaps 'y'");

  Tape tape(device.stream());
  tape.launch(square(), 2, a, b);
  check_error([&] { tape.launch(turn(), 1, Dual(1.0, b.shadow), c); }, {"'a' shares its shadow"});
  tape.fill(Dual(b.value, Buffer<double>()), 1);
  check_error([&] { tape.launch(square(), 1, b, c); }, {"'x' was written without its shadow"});
}

TEST_CASE("a tape takes steps, stated constants and what it only writes without a Dual") {
  const auto split = for_each("split", [](Val<i64> i, In<double> x, Out<double> whole, Out<double> copy) {
    whole[i] = floor(x[i]);
    copy[i] = x[i];
  });
  const Device device = Device::open("check");
  const Dual x(Buffer(device, Numbers{2.5}), zeros(device, 1));
  const Dual total(zeros(device, 1), Buffer(device, Numbers{1}));
  const Buffer whole = zeros(device, 1), copy = zeros(device, 1);
  const auto add = for_each(
      "add", [](Val<i64> i, In<double> a, In<double> b, Accum<double> sum) { sum.add(0, a[i] * b[i]); });
  Tape tape(device.stream());
  for (int n = 0; n < 2; ++n) tape.launch(split, 1, x, whole, copy);
  tape.launch(add, 1, x, whole, total);
  tape.launch(add, 1, x, Dual(copy, Buffer<double>()), total);
  tape.launch(add, 1, x, x, total);
  tape.backward();
  CHECK(x.shadow.read() == Numbers{2 + 2.5 + 2 * 2.5});
}

TEST_CASE("a tape keeps its own copy of any argument, on a grid of any rank") {
  struct Named : Buffer<double> {};
  const auto weigh = for_each_nd<4>(
      "weigh",
      [](Val<i64> w, Val<i64> z, Val<i64>, Val<i64>, const std::vector<Val<double>>& factors, In<double> x,
         Accum<double> y) { y.add(0, factors[1] * x[2 * w + z] * x[2 * w + z]); },
      {.lengths = {2}});
  const Device device = Device::open("check");
  const Dual x(Named{Buffer(device, Numbers{1, 2, 3, 4})}, zeros(device, 4));
  const Dual y(zeros(device, 1), Buffer(device, Numbers{1}));
  Numbers factors{0, 3};
  check_agrees(check_gradient(weigh, {2, 2, 1, 1}, factors, x, y));
  Tape tape(device.stream());
  tape.launch(weigh, {2, 2, 1, 1}, factors, x, y);
  factors[1] = 0;
  x.value.fill(0);
  tape.backward();
  CHECK(x.shadow.read() == Numbers{6, 12, 18, 24});
}

TEST_CASE("reverse_steps repeats steps no more often than it promises") {
  const Device device = Device::open("check");
  // The steps are C(c + r, c).
  for (const auto& [steps, checkpoints, repeats] :
       {std::array{1, 1, 0}, {5, 1, 4}, {35, 3, 4}, {56, 5, 3}, {9, 8, 1}}) {
    const Dual x(Buffer(device, Numbers{0.5}), Buffer(device, Numbers{1}));
    const Dual a(1.03125, zeros(device, 1));
    std::vector<int> runs(steps);
    reverse_steps(device.stream(), steps, checkpoints, {x.value}, [&](Tape& tape, i64 n) {
      ++runs[n];
      tape.launch(turn(), 1, a, x);
    });
    double last = 0.5;
    for (int n = 0; n < steps; ++n) last = a.value * std::sin(last);
    const auto [by_x, by_a] = slopes_after(steps, a.value, 0.5);
    check_close({x.value.read()[0], x.shadow.read()[0], a.shadow.read()[0]}, {last, by_x, by_a});
    CHECK(*std::ranges::max_element(runs) <= repeats + 1);
  }

  const auto step = [&](Tape& tape, i64) { tape.launch(turn(), 1, 1.0, zeros(device, 1)); };
  check_error([&] { reverse_steps(device.stream(), 3, 2, {}, step); },
              {"'turn' writes 'x', which is not in the state"});
  check_error([&] { reverse_steps(device.stream(), 3, 0, {}, step); }, {"must be 1 to"});
}

TEST_CASE("reverse_steps refuses a step that depends on more than its number and the state") {
  const Device device = Device::open("check");
  const auto scale = for_each("scale", [](Val<i64> i, In<double> a, InOut<double> x) { x[i] *= a[i]; });
  const auto of = [&](double value) { return Buffer(device, Numbers{value}); };
  const auto slope_of = [&](const std::function<void(Tape&, i64, const DualBuffer<double>&)>& step) {
    const Dual x(of(1), of(1));
    reverse_steps(device.stream(), 4, 2, {x.value}, [&](Tape& tape, i64 n) { step(tape, n, x); });
    return x.shadow.read()[0];
  };
  const auto check_refused = [&](const std::function<void(Tape&, const DualBuffer<double>&)>& step) {
    check_error([&] { slope_of([&](Tape& tape, i64, const auto& x) { step(tape, x); }); },
                {"launched something else when it was repeated"});
  };

  std::array factors{of(2), of(3), of(5)};
  CHECK(slope_of([&](Tape& tape, i64 n, const auto& x) { tape.launch(scale, 1, factors[n % 3], x); }) == 60);
  CHECK(slope_of([&](Tape& tape, i64 n, const auto& x) {
          const Buffer<double> own = tape.temporary<double>(1).value;
          own.fill(static_cast<double>(n + 1));
          tape.launch(scale, 1, own, x);
        }) == 24);

  check_refused([&](Tape& tape, const auto& x) {
    tape.launch(scale, 1, factors[0], x);
    std::rotate(factors.begin(), factors.begin() + 1, factors.end());
  });
  check_refused([&](Tape& tape, const auto& x) {
    device.launch(scale, 1, factors[1], factors[0]);
    tape.launch(scale, 1, factors[0], x);
  });
  double time = 0;
  check_refused([&](Tape& tape, const auto& x) {
    time += 1;
    tape.launch(for_each("at", [time](Val<i64> i, InOut<double> y) { y[i] *= time; }), 1, x);
  });
  DualBuffer<double> last(of(1), of(0));
  check_refused([&](Tape& tape, const auto& x) {
    const DualBuffer<double> next = tape.temporary<double>(1);
    tape.copy(x, next);
    tape.launch(scale, 1, std::exchange(last, next), x);
  });
}

TEST_CASE("reverse_steps keeps within a limit on memory") {
  const Device device = Device::open("check");
  const Dual x(Buffer(device, Numbers{0.5}), Buffer(device, Numbers{1}));
  int runs = 0;
  const auto reverse = [&](i64 doubles, i64 longer_from = 99) {
    reverse_steps(device.stream(), 35, MemoryLimit{8 * doubles}, {x.value}, [&](Tape& tape, i64 n) {
      ++runs;
      for (int i = 0; i < (n < longer_from ? 1 : 2); ++i) tape.launch(turn(), 1, 1.03125, x);
    });
  };
  reverse(5);  // three checkpoints, the last state and the tape's copy
  check_close(x.shadow.read(), {slopes_after(35, 1.03125, 0.5).first});
  // Griewank's least count is (r + 1) n - C(c + r, c + 1), and one more run of each measures the tapes.
  CHECK(runs == 5 * 35 - 35 + 35);
  check_error([&] { reverse(2); }, {"the limit is 16 bytes, and it takes at least 24"});
  check_error([&] { reverse(3, 30); }, {"it takes at least 32"});
}

}  // namespace
}  // namespace sennit::test
