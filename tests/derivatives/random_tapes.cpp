// Seeded random tapes over slices of a few buffers, some with a mistake. Each must give the gradient that
// forward differentiation on the host gives, or else have a mistake and be refused.

#include <sennit/kernels/on_tape.hpp>
#include <valarray>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

constexpr i64 tape_buffers = 3, tape_length = 4, tape_inputs = tape_buffers * tape_length;

/// A number, and its derivatives by all the inputs.
struct Tracked {
  double value = 0;
  std::valarray<double> slopes = std::valarray<double>(tape_inputs);

  Tracked operator+(const Tracked& other) const { return {value + other.value, slopes + other.slopes}; }
  Tracked operator*(const Tracked& other) const {
    return {value * other.value, slopes * other.value + other.slopes * value};
  }
};

class RandomTape {
public:
  RandomTape(const Device& device, u64 seed)
      : device_(device), random_(seed), tape_(device.stream()), values_(uniform_numbers(tape_inputs, seed)) {
    for (i64 i = 0; i < tape_inputs; ++i) {
      host_[i].value = values_[i];
      host_[i].slopes[i] = 1;
    }
    for (i64 b = 0; b < tape_buffers; ++b) {
      buffers_.push_back(tape_.temporary<double>(tape_length));
      tape_.copy(slice_of(inputs_, b * tape_length, tape_length), buffers_.back());
    }
  }

  bool has_mistake() const { return has_mistake_; }

  /// A mistake changes only how an argument is passed, or which stream does the work.
  void step(bool may_err) {
    static const auto multiply = for_each(
        "multiply", [](Val<i64> i, In<double> a, In<double> b, Out<double> c) { c[i] = a[i] * b[i]; });
    static const auto scale =
        for_each("scale", [](Val<i64> i, In<double> a, InOut<double> c) { c[i] *= a[i]; });
    const i64 count = pick(tape_length + 1), to = pick(tape_buffers);
    const auto other = [&] { return (to + 1 + pick(tape_buffers - 1)) % tape_buffers; };
    const Part a = part(other(), count, may_err), b = part(other(), count, may_err),
               c = part(to, count, may_err);
    const auto on_each = [&](const std::function<Tracked(i64)>& made) {
      for (i64 i = 0; i < count; ++i) c.host[i] = made(i);
    };
    const i64 kind = pick(may_err ? 9 : 6);
    has_mistake_ |= kind >= 6;
    switch (kind) {
      case 0: tape_.copy(a.dual, c.dual); return on_each([&](i64 i) { return a.host[i]; });
      case 1: tape_.fill(c.dual, 0.5); return on_each([&](i64) { return Tracked{0.5}; });
      case 2:
        inclusive_scan(tape_, c.dual, c.dual);
        return on_each([&](i64 i) { return i == 0 ? c.host[0] : c.host[i - 1] + c.host[i]; });
      case 3:
        tape_.launch(scale, count, a.dual, c.dual);
        return on_each([&](i64 i) { return c.host[i] * a.host[i]; });
      case 6: tape_.launch(multiply, count, a.dual.value, b.dual, c.dual); break;
      case 7: tape_.launch(multiply, count, a.dual, b.dual, c.dual.value); break;
      case 8: device_.launch(multiply, count, a.dual.value, b.dual.value, c.dual.value); break;
      default: tape_.launch(multiply, count, a.dual, b.dual, c.dual);
    }
    on_each([&](i64 i) { return a.host[i] * b.host[i]; });
  }

  /// By a weighted sum of all the buffers.
  void check_gradient() {
    Tracked loss;
    for (i64 b = 0; b < tape_buffers; ++b) {
      const double weight = 1.0 + static_cast<double>(b);
      sum(tape_, buffers_[b], Dual(zeros(device_, 1), Buffer(device_, Numbers{weight})));
      for (i64 i = 0; i < tape_length; ++i) loss = loss + Tracked{weight} * host_[b * tape_length + i];
    }
    tape_.backward();
    check_close(inputs_.shadow.read(), {std::begin(loss.slopes), std::end(loss.slopes)});
  }

private:
  struct Part {
    DualBuffer<double> dual;
    Tracked* host;
  };

  static DualBuffer<double> slice_of(const DualBuffer<double>& whole, i64 first, i64 count) {
    return {whole.value.slice(first, count), whole.shadow.slice(first, count)};
  }

  i64 pick(i64 count) { return static_cast<i64>(random_() % count); }

  Part part(i64 buffer, i64 count, bool may_err) {
    const i64 first = pick(tape_length - count + 1);
    Part made{slice_of(buffers_[buffer], first, count), &host_[buffer * tape_length + first]};
    if (may_err && pick(4) == 0) {
      has_mistake_ = true;
      made.dual.shadow =
          pick(2) == 0 ? zeros(device_, count) : buffers_[pick(tape_buffers)].shadow.slice(0, count);
    }
    return made;
  }

  const Device device_;
  std::mt19937_64 random_;
  Tape tape_;
  const Numbers values_;
  const DualBuffer<double> inputs_{Buffer(device_, values_), zeros(device_, tape_inputs)};
  std::vector<DualBuffer<double>> buffers_;
  std::array<Tracked, tape_inputs> host_;
  bool has_mistake_ = false;
};

TEST_CASE("a random tape has the right gradient, or has a mistake and is refused") {
  const Device device = Device::open("check");
  int refused = 0;
  for (u64 seed = 0; seed < 400; ++seed) {
    INFO("seed ", seed);
    RandomTape tape(device, seed);
    try {
      for (u64 step = 0; step < 6; ++step) tape.step(step == seed % 8);
      tape.check_gradient();
    } catch (const Error& error) {
      INFO(error.what());
      CHECK(tape.has_mistake());
      CHECK(std::string_view(error.what()).starts_with("tape, "));
      ++refused;
    }
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace sennit::test
