// What `check` must let pass, its options, and its agreement with a brute-force search for races.

#include <random>
#include <set>

#include "planted.hpp"
#include "support/errors.hpp"

using namespace sennit;
using namespace sennit::test;

namespace {

enum Action : i32 { idle, load, store, atomic_load, atomic_add, group_add, wide_load, wide_store, actions };

constexpr int group_size = 3;
constexpr int indices = 5;
constexpr int phases = 3;
constexpr int cells = 4;

/// In each phase, each index does what its entry of the script says: {action, cell}.
auto scripted_kernel(bool on_shared) {
  return kernel(
      "scripted", GroupSize{group_size}, [=](Group g, In<int2> script, InOut<i32> buffer, Accum<i32> sink) {
        const auto play = [&](auto memory) {
          loop(0, phases, [&](Val<i32> phase) {
            g.each(indices, [&](Val<i32> t) {
              const Val<int2> step = script[(g.id() * phases + phase) * indices + t];
              const auto on = [&](Action action, const auto& body) { when(step.x == i32{action}, body); };
              on(load, [&] { sink.add(0, memory[step.y]); });
              on(store, [&] { memory[step.y] = t; });
              on(atomic_load, [&] { sink.add(0, memory.atomic(step.y).load()); });
              on(atomic_add, [&] { memory.atomic(step.y).add(1); });
              on(group_add, [&] { memory.atomic(step.y, Scope::group).add(1); });
              on(wide_load, [&] { sink.add(0, memory.load_chunk(step.y / 2, 2)[0]); });
              on(wide_store, [&] { memory.store_chunk(step.y / 2, {t, t}); });
            });
          });
        };
        if (!on_shared) return play(buffer);
        auto shared = g.shared<i32>("cells", cells);
        g.each(cells, [&](Val<i32> t) { shared[t] = 0; });
        play(shared);
      });
}

/// The language's rule, for two places in a script.
bool clash(const std::vector<int2>& script, int i, int j, bool on_shared) {
  const int2 a = script[i];
  const int2 b = script[j];
  const auto either = [&](const std::set<i32>& some) { return some.contains(a.x) || some.contains(b.x); };
  const bool meet = either({wide_load, wide_store}) ? a.y / 2 == b.y / 2 : a.y == b.y;
  if (either({idle}) || !meet || !either({store, atomic_add, group_add, wide_store})) return false;
  const bool has_plain = either({load, store, wide_load, wide_store});
  if (i / (phases * indices) != j / (phases * indices))
    return !on_shared && (has_plain || either({group_add}));
  return has_plain && i / indices == j / indices && i % indices % group_size != j % indices % group_size;
}

bool has_clash(const std::vector<int2>& script, bool on_shared) {
  for (int i = 0; i < std::ssize(script); ++i) {
    for (int j = 0; j < i; ++j) {
      if (clash(script, i, j, on_shared)) return true;
    }
  }
  return false;
}

std::vector<i32> tickets(u64 seed) {
  const auto draw = kernel("draw", GroupSize{70}, [](Group g, InOut<i32> next, Out<i32> drawn) {
    g.each([&](Val<i32> t) { drawn[g.id() * 70 + t] = next.atomic(0).add(1); });
  });
  const WithOptions options(checker(), {.seed = seed});
  const Buffer<i32> drawn(checker(), 700);
  checker().launch(draw, 10, counting<i32>(1), drawn);
  return drawn.read();
}

}  // namespace

TEST_CASE("random scripts are refused exactly when two of their steps clash") {
  std::mt19937 random(5);
  for (const bool on_shared : {false, true}) {
    const auto scripted = scripted_kernel(on_shared);
    int refused = 0;
    constexpr int trials = 1500;
    for (int trial = 0; trial < trials; ++trial) {
      const int groups = 1 + trial % 3;
      std::vector<int2> script(groups * phases * indices);
      for (int step = 0; step < 3 + trial % 11; ++step)
        script[random() % script.size()] = {static_cast<i32>(random() % actions),
                                            static_cast<i32>(random() % cells)};
      const WithOptions options(checker(), {.seed = static_cast<u64>(trial % 2 * trial)});
      const auto error = error_of([&] {
        checker().launch(scripted, groups, Buffer(checker(), script), counting<i32>(cells), counting<i32>(1));
      });
      REQUIRE_MESSAGE(error.has_value() == has_clash(script, on_shared), "trial ", trial);
      refused += error.has_value();
    }
    CHECK(refused > trials / 10);
    CHECK(refused < trials * 9 / 10);
  }
}

TEST_CASE("a report names the kernel, the buffer, the element, the items and both lines") {
  const int line = __LINE__;
  const auto last = for_each("last", [](Val<i64> i, Out<i64> x) { x[i / 2] = i; }, {.labels = {"x"}});
  const auto error = error_of([&] { checker().launch(last, 2, counting<i64>(1, "winner")); });
  REQUIRE(error);
  const int found = error->finding().use.where.line;
  CHECK((found > line && found < line + 3));
  const std::string place = std::string(__FILE__) + ":" + std::to_string(found);
  CHECK(std::string(error->what())
            .starts_with("race on element 0 of 'x' (buffer 'winner')\n  written by item 0 of 'last' at " +
                         place + "\n  written by item 1 of 'last' at " + place + "\n"));
}

TEST_CASE("streams may share a buffer when they are ordered, read, add, or keep to their own elements") {
  const auto alternate =
      for_each("alternate", [](Val<i64> i, Val<i64> odd, Out<u8> x) { x[2 * i + odd] = 7; });
  const auto add = for_each("add", [](Val<i64> i, In<u8> x, Accum<u32> sum) { sum.add(0, x[i]); });
  const std::array streams{checker().new_stream(), checker().new_stream(), checker().new_stream()};
  const Buffer<u8> x(checker(), 100);
  const Buffer sum = counting<u32>(1);
  streams[0].launch(alternate, 50, 0, x);
  streams[1].launch(alternate, 50, 1, x);
  streams[1].wait(streams[0].record());
  streams[2].wait(streams[1].record());  // and so after streams[0] too
  streams[1].launch(add, 100, x, sum);
  streams[2].launch(add, 100, x, sum);
  streams[1].synchronize();
  streams[2].record().wait();
  CHECK(sum.read()[0] == 1400);
}

TEST_CASE("what nothing depends on may be unwritten") {
  const auto first =
      for_each("first", [](Val<i64> i, In<float4> x, InOut<float> y) { y.atomic(i).exchange(x[i].x); });
  const Buffer<float4> x(checker(), 1);
  x.as<float>().slice(0, 1).fill(3);
  const Buffer<float> y(checker(), 1);
  checker().launch(first, 1, x, y);
  CHECK(y.read()[0] == 3);
  CHECK(x.read()[0].x == 3);
}

TEST_CASE("a long loop that makes progress is no hang") {
  const auto count =
      for_each("count", [](Val<i64>, InOut<i32> x) { loop([&] { break_if(x.atomic(0).add(1) == 5000); }); });
  const Buffer x = counting<i32>(1);
  checker().launch(count, 1, x);
  CHECK(x.read()[0] == 5001);
}

TEST_CASE("a seed shuffles groups, subgroups and lanes, the same way each time") {
  const std::vector<i32> in_order = counting<i32>(700).read();
  CHECK(tickets(0) == in_order);
  const std::vector<i32> shuffled = tickets(1);
  CHECK(shuffled == tickets(1));
  CHECK(shuffled != tickets(2));
  CHECK(std::is_permutation(shuffled.begin(), shuffled.end(), in_order.begin()));
  CHECK_FALSE(std::is_sorted(shuffled.begin(), shuffled.begin() + 32));
  bool groups_moved = false;
  bool subgroups_moved = false;
  for (int group = 0; group < 10; ++group) {
    groups_moved = groups_moved || shuffled[group * 70] / 70 != group;
    subgroups_moved = subgroups_moved || shuffled[group * 70] > shuffled[group * 70 + 32];
  }
  CHECK(groups_moved);
  CHECK(subgroups_moved);
}

TEST_CASE("kinds of finding can be ignored, unless the kernel cannot go on") {
  const auto flag = for_each("flag", [](Val<i64>, Out<i32> any) { any[0] = 1; });
  const WithOptions options(checker(), {.ignored = {Kind::race}});
  const Buffer<i32> any(checker(), 2);
  checker().launch(flag, 9, any);
  CHECK(any.slice(0, 1).read()[0] == 1);
  CHECK_THROWS_AS(any.read(), CheckError);
  check_error([] { set_check_options(checker(), {.ignored = {Kind::out_of_bounds}}); },
              {"cannot be ignored"});
  check_error([] { take_profile(Device::open("serial")); }, {"serial is not a check device"});
}

TEST_CASE("each check device has its GPU's limits") {
  CHECK(checker().name() == "check:h100");
  CHECK(checker().traits().subgroup_width == 32);
  const Device wave64 = Device::open("check:wave64");
  const Device minimal = Device::open("check:minimal");
  CHECK(wave64.traits().subgroup_width == 64);

  const auto big = kernel("big", GroupSize{512}, [](Group g) {
    auto tile = g.shared<u8>("tile", 100'000);
    tile[0] = 0;
  });
  checker().launch(big, 1);
  check_error([&] { wave64.launch(big, 1); }, {"100000 bytes of shared memory", "65536"});
  check_error([&] { minimal.launch(big, 1); }, {"512 items a group", "256"});
  const auto half = for_each("half", [](Val<i64> i, Out<double> x) { x[i] = 0.5; });
  check_error([&] { minimal.launch(half, 1, Buffer<double>(minimal, 1)); }, {"needs double"});
}
