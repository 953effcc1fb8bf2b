// Seeded random kernels, whose tangent and adjoint must be each other's transpose.
// SENNIT_DERIVATIVE_SEEDS=1-5000 runs those on each device.

#include <cstdlib>
#include <deque>
#include <sennit/check.hpp>

#include "derivatives/support.hpp"

namespace sennit::test {
namespace {

/// Writes race-free code whose values stay small. Each item has two elements of `y` to itself. Only one pair
/// of seeds in eight has elementary functions, which take most of the time to compile.
class RandomCode {
public:
  RandomCode(u64 seed, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums)
      : random_(seed), has_functions_(seed / 2 % 8 == 7), x_(x), y_(y), sums_(sums) {
    readers_.emplace_back([=] { return a; });
  }

  void item(Val<i64> i, bool may_update) {
    const Scope scope(*this);
    indices_.push_back(cast<i32>(i));
    const LocalArray<double> local(3, x_[i]);
    Var<double> first = may_update ? Val<double>(y_[2 * i]) : value(1);
    Var<double> second = value(1);
    add_place(first);
    add_place(second);
    readers_.emplace_back([&] { return Val<double>(local[index(3)]); });
    writers_.emplace_back([&](Val<double> v) { local[index(3)] = v; });
    writers_.emplace_back([&](Val<double> v) { sums_.add(index(sample_size), v); });
    statements(2, false);
    if (!may_update) return;
    for (int left = pick(3); left >= 0; --left) {
      const Val<double> old = y_[2 * i + index(2)];
      const Val<double> made = squash(old * value(1) + first * second);
      when(condition(), [&] { y_[2 * i + index(2)] = made; });
    }
  }

  void group(Group g) {
    const std::array tiles{g.shared<double>("even", 12), g.shared<double>("odd", 12)};
    const auto own = g.per_item<double>();
    for (const Shared<double>& tile : tiles) g.each(12, [&](Val<i32> t) { tile[t] = x_[t + g.id()]; });
    g.each([&](Val<i32> t) { own[0] = x_[t + 20]; });
    indices_.push_back(cast<i32>(g.id()));
    Var<double> common = value(1);
    readers_.emplace_back([&] { return Val<double>(common); });

    const auto phase = [&](bool is_last) {
      const int to = pick(2);
      g.each(is_last || pick(2) == 0 ? 12 : 4 + index(9), [&](Val<i32> t) {
        const Scope scope(*this);
        Var<double> cell = tiles[to][t];
        add_place(cell);
        readers_.emplace_back([&] { return Val<double>(tiles[1 - to][index(12)]); });
        readers_.emplace_back([&] { return Val<double>(own[0]); });
        writers_.emplace_back([&](Val<double> v) { own[0] = v; });
        item(g.id() * 12 + t, is_last);
        tiles[to][t] = cell;
      });
    };
    const std::function<void(int)> steps = [&](int depth) {
      for (int left = 1 + pick(2); left > 0; --left) {
        switch (pick(depth > 0 ? 7 : 4)) {
          case 0: common = squash(common + collective(g, own)); break;
          case 1: tiles[0][index(12)] = common * tiles[1][index(12)] / 2; break;
          case 4: when(condition(), [&] { steps(depth - 1); }); break;
          case 5:
          case 6:
            loop(0, 1 + index(3), [&](Val<i32>) {
              steps(depth - 1);
              if (pick(3) == 0) break_if(condition());
            });
            break;
          default: phase(false);
        }
      }
    };
    steps(1);
    steps(1);
    phase(true);
    sums_.add(0, common);
  }

private:
  /// Forgets at its end what was added meanwhile.
  struct Scope {
    explicit Scope(RandomCode& owner)
        : code(owner), sizes{owner.readers_.size(), owner.writers_.size(), owner.indices_.size()} {}
    ~Scope() {
      code.readers_.resize(sizes[0]);
      code.writers_.resize(sizes[1]);
      while (code.indices_.size() > sizes[2]) code.indices_.pop_back();
    }
    RandomCode& code;
    std::array<std::size_t, 3> sizes;
  };

  int pick(std::size_t count) { return static_cast<int>(random_() % count); }

  Val<double> squash(Val<double> v) const { return has_functions_ ? sin(v) : v / (1 + abs(v)); }

  void add_place(Var<double>& variable) {
    readers_.emplace_back([&] { return Val<double>(variable); });
    writers_.emplace_back([&](Val<double> v) { variable = v; });
  }

  Val<i32> index(int count) {
    const int offset = pick(7);
    return (indices_[pick(indices_.size())] + offset) % count;
  }

  Val<bool> condition() { return pick(2) == 0 ? index(3) != 0 : value(1) > 0.0123; }

  Val<double> value(int depth) {
    if (depth == 0) return pick(4) == 0 ? x_[index(sample_size)] : readers_[pick(readers_.size())]();
    const Val<double> a = value(depth - 1);
    const Val<double> b = value(pick(depth));
    switch (pick(7)) {
      case 0: return (a - b) / 2;
      case 1: return squash(a + b);
      case 2: return a / (1 + b * b);
      case 3: return max(a, b);
      case 4: return select(a < b, a * a, has_functions_ ? tanh(b) : abs(b) / 2);
      default: return a * b;
    }
  }

  Val<double> collective(Group g, PerItem<double> own) {
    const int kind = pick(5);
    if (kind == 0) return g.reduce(own);
    if (kind == 1) return g.reduce(own, Maximum{});
    if (kind == 2) return g.inclusive_scan(own, [](Val<double> a, Val<double> b) { return a * b; });
    const auto moved =
        pick(2) == 0 ? g.shuffle(own, 4, [](Val<i32> t) { return 3 * t; }) : g.reduce_runs(own, 2);
    g.each([&](Val<i32>) { own[0] = squash(own[0] + moved[0]); });
    return 0;
  }

  void statements(int depth, bool is_in_loop) {
    const Scope scope(*this);
    const auto inner = [&] { statements(depth - 1, is_in_loop); };
    const auto round = [&](Val<i32> k) {
      const Scope of_round(*this);
      indices_.push_back(k);
      statements(depth - 1, true);
    };
    for (int left = 2 + pick(2); left > 0; --left) {
      const Val<double> made = value(1 + pick(2));
      readers_.emplace_back([=] { return made; });
      switch (pick(depth > 0 ? 8 : 5)) {
        case 4:
          if (is_in_loop) pick(2) == 0 ? break_if(condition()) : continue_if(condition());
          break;
        case 5: when(condition(), inner, inner); break;
        case 6: loop(0, index(depth == 2 && pick(2) == 0 ? 40 : 4), round); break;
        case 7: loop(5, 0, -2, round); break;
        default: writers_[pick(writers_.size())](made);
      }
    }
  }

  std::mt19937_64 random_;
  bool has_functions_;
  In<double> x_;
  InOut<double> y_;
  Accum<double> sums_;
  std::deque<std::function<Val<double>()>> readers_;
  std::deque<std::function<void(Val<double>)>> writers_;
  std::deque<Val<i32>> indices_;
};

Sample random_sample(u64 wanted) {
  static u64 seed;  // `check` would trace a lambda that captures it many times, in search of host state
  seed = wanted;
  if (seed % 2 == 0) {
    return for_each("random", [](Val<i64> i, Val<double> a, In<double> x, InOut<double> y,
                                 Accum<double> sums) { RandomCode(seed, a, x, y, sums).item(i, true); });
  }
  return kernel("random", GroupSize{8},
                [](Group g, Val<double> a, In<double> x, InOut<double> y, Accum<double> sums) {
                  RandomCode(seed, a, x, y, sums).group(g);
                });
}

TEST_CASE("the derivatives of random kernels are each other's transpose") {
  const char* const wanted = std::getenv("SENNIT_DERIVATIVE_SEEDS");
  u64 tried = 0, too_large = 0;
  const Device interpreter = Device::open("check");
  set_check_options(interpreter, {.ignored = {Finding::Kind::host_state}});
  on_each_device([&](const Device& device) {
    // In 6025, NVIDIA's assembler left a warp split at a barrier.
    const char* const usual = device.traits().kind == Traits::Kind::gpu ? "6024-6025" : "0-0";
    const std::string range = wanted != nullptr                     ? wanted
                              : device.name() == interpreter.name() ? "0-59"
                                                                    : usual;
    const u64 last = std::stoull(range.substr(range.find('-') + 1));
    for (u64 seed = std::stoull(range); seed <= last; ++seed, ++tried) {
      INFO("seed ", seed);
      try {
        const Sample sample = random_sample(seed);
        const AdjointOptions options{.reproducible = seed % 5 == 4};
        const auto gradient_on = [&](const Device& chosen) {
          return check_transposes(chosen, sample, seed % 2 == 0 ? 24 : 2, seed, options);
        };
        const Numbers gradient = gradient_on(device);
        if (options.reproducible && device.name() != interpreter.name())
          CHECK(gradient == gradient_on(interpreter));
      } catch (const TraceError& error) {
        if (std::string_view(error.what()).find("bytes of per-item") == std::string_view::npos) throw;
        ++too_large;
      }
    }
  });
  set_check_options(interpreter, {});
  MESSAGE(too_large, " of ", tried, " kernels were refused for their size");
  CHECK(too_large <= 1 + tried / 10);
}

}  // namespace
}  // namespace sennit::test
