// Ordinary C++ habits inside a kernel, against what the same code does on the host.

#include <algorithm>
#include <random>
#include <utility>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"

// Each of these names is also one of the library's own.
struct Cell {
  float host;
  int each;
};
SENNIT_STRUCT(Cell, host, each);
struct Node {
  ::Cell Field;
  sennit::int2 members;
};
SENNIT_STRUCT(Node, Field, members);

using namespace sennit;
using test::on_each_device;

namespace {

/// Checks what one item of `body` makes of a buffer.
template <class T, class Body>
void check_result(const std::vector<T>& before, const std::vector<T>& after, const Body& body) {
  const auto habit = for_each("habit", body);
  on_each_device([&](const Device& device) {
    const Buffer buffer(device, before);
    device.launch(habit, 1, buffer);
    CHECK(buffer.read() == after);
  });
}

template <class T>
T squared(T value) {
  return value * value;
}

/// A digest of the indices that a loop visits, in their order.
template <class Sum, class Index>
Sum digest_with(const Sum& digest, const Index& index) {
  return digest * 31 + cast<u32>(index) + 1;
}

u32 digest_of_loop(i64 begin, i64 end, i64 step) {
  u32 digest = 0;
  for (i64 k = begin; step < 0 ? k > end : k < end; k += step == 0 ? 1 : step)
    digest = digest_with(digest, k);
  return digest;
}

}  // namespace

TEST_CASE("variables are swapped, moved and copied as in C++") {
  check_result<i32>({3, 0, 0, 0, 0, 0}, {3, 89, 89, 9, 3, 12}, [](Val<i64>, InOut<i32> y) {
    Var<i32> a = 0, b = 1, c = 0, d = 1;
    loop(0, 10, [&](Val<i32>) {
      a += b;
      std::swap(a, b);
      d = std::exchange(c, d) + d;
    });
    y[1] = b;
    y[2] = d;
    Var<i32> n = y[0];
    y[3] = squared(n);
    const auto old = n;
    std::vector<Var<i32>> moved;
    moved.push_back(std::move(n));
    loop(0, 9, [&](Val<i32>) { moved[0]++; });
    y[4] = old;
    y[5] = moved[0];
  });
}

TEST_CASE("a reference to an element is the element, and a copy is not") {
  check_result<i32>({0, 10, 20, 30, 40, 50, 0}, {2, 16, 30, 20, 40, 7, 41 + 16 + 50},
                    [](Val<i64>, InOut<i32> y) {
                      auto&& cell = y[0];
                      cell += 1;
                      [](auto&& x) { ++x; }(y[0]);
                      auto& total = y[1];
                      loop(0, 4, [&](Val<i32> k) { total += k; });
                      std::swap(y[2], y[3]);
                      auto copy = y[4];
                      copy += 1;
                      const auto at = [&](int k) { return y[k]; };
                      const Val<i32> old = at(5);
                      at(5) = 7;
                      y[6] = copy + total + old;
                    });
  check_result<int4>({{1, 2, 3, 4}}, {{1, 7, 4, 30}}, [](Val<i64> i, InOut<int4> v) {
    v[i].w = dot(v[i], v[i]);
    auto& element = v[i];
    element.x = element.x + 0;
    element.y = element.y + 5;
    [](Val<i32>& member) { member += 1; }(v[i].z);
  });
}

TEST_CASE("what is valid beside those mistakes stays valid") {
  check_result<i32>({1, 0, 0, 0}, {1, 2, 3, 4}, [](Val<i64>, InOut<i32> y) {
    Val<i32> scratch;
    for (int k = 1; k <= 2; ++k) {
      when(y[0] > 0, [&] {
        scratch = y[0] + k;
        y[k] = scratch;
      });
    }
    const bool option = false;
    when(y[0] > 0, [&] {
      if (option) y[0] = 9;
    });
    loop(0, 2, [&](Val<i32> k) {
      for (int round = 0; round < 0; ++round) y[k] = 9;
    });
    Var<i32> end = 100;
    Var<i32> rounds;
    loop(0, Val<i32>(end), [&](Val<i32>) {
      for (int k = 0; k < 3; ++k) {
        break_if(rounds == 4);
        ++rounds;
        --end;
      }
    });
    y[3] = option ? 0 : Val<i32>(rounds);
  });
}

TEST_CASE("a host number that is shifted takes a wider count's type") {
  check_result<i64>({40, 0, 0}, {40, i64{1} << 40, i64{1} << 40}, [](Val<i64>, InOut<i64> y) {
    y[1] = 1 << y[0];
    y[2] = i64{1} << cast<u8>(y[0]);
  });
}

TEST_CASE("a loop with a negative step counts down") {
  const auto expected = std::vector{digest_of_loop(9, -1, -1), digest_of_loop(10, 0, -3),
                                    digest_of_loop(0, 5, -1), digest_of_loop(10, 2, -2)};
  check_result<u32>({0, 10, 0, 10}, expected, [](Val<i64>, InOut<u32> y) {
    const auto run = [](auto begin, auto end, auto step) {
      Var<u32> digest;
      loop(begin, end, step, [&](auto k) { digest = digest_with<Val<u32>>(digest, k); });
      return Val<u32>(digest);
    };
    y[0] = run(9, -1, -1);
    y[1] = run(y[1], 0, -3);  // unsigned
    y[2] = run(0, 5, -1);
    y[3] = run(Val<i64>(y[3]), 2, -Val<i64>(y[3] % 4) / 2 - 1);
  });
}

TEST_CASE("a loop goes the way of its step, for any bounds") {
  std::mt19937 random(5);
  std::vector<char4> bounds{{127, -128, -128}, {-128, 127, 127}, {100, -100, -128},
                            {-128, 127, 1},    {127, -128, -1},  {0, 3, 0}};
  while (bounds.size() < 500) bounds.push_back(std::bit_cast<char4>(static_cast<u32>(random())));
  std::vector<u32> expected;
  expected.reserve(bounds.size());
  for (const char4& each : bounds) expected.push_back(digest_of_loop(each.x, each.y, each.z));

  const auto walk = for_each("walk", [](Val<i64> i, In<char4> given, Out<u32> narrow, Out<u32> wide) {
    const Val<char4> b = given[i];
    Var<u32> first, second;
    loop(b.x, b.y, b.z, [&](Val<i8> k) { first = digest_with<Val<u32>>(first, k); });
    loop(Val<i64>(b.x), b.y, b.z, [&](Val<i64> k) { second = digest_with<Val<u32>>(second, k); });
    narrow[i] = first;
    wide[i] = second;
  });
  on_each_device([&](const Device& device) {
    const Buffer<u32> narrow(device, std::ssize(bounds)), wide(device, std::ssize(bounds));
    device.launch(walk, narrow.size(), Buffer(device, bounds), narrow, wide);
    CHECK(narrow.read() == expected);
    CHECK(wide.read() == expected);
  });
}

TEST_CASE("a struct and its members may have any name") {
  const auto update = for_each("update", [](Val<i64> i, InOut<Node> nodes) {
    nodes[i].Field = Cell{0.5f, 7};
    nodes[i].members.y += nodes[i].Field.each;
  });
  on_each_device([&](const Device& device) {
    const Buffer nodes(device, std::vector<Node>{{{0, 0}, {1, 2}}});
    device.launch(update, 1, nodes);
    CHECK(nodes.read()[0].Field.host == 0.5f);
    CHECK(nodes.read()[0].members == int2{1, 9});
  });
}

TEST_CASE("a float that goes through an integer loses the sign of its zero") {
  const auto round_trip =
      for_each("round_trip", [](Val<i64> i, InOut<float> x) { x[i] = cast<float>(cast<i32>(x[i])); });
  on_each_device([&](const Device& device) {
    const Buffer x(device, std::vector(37, -0.5f));
    device.launch(round_trip, x.size(), x);
    CHECK(x.as<u32>().read() == std::vector<u32>(37, 0));
  });
}
