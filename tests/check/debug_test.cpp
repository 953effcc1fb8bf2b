// `print`, `assert_that` and checked bounds, on every device.

#include <unistd.h>

#include <cstdio>

#include "planted.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using namespace sennit::test;

namespace {

std::string output_of(const std::function<void()>& action) {
  std::FILE* file = std::tmpfile();
  std::fflush(stdout);
  const int saved = dup(STDOUT_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  const auto error = error_of(action);
  std::fflush(stdout);
  dup2(saved, STDOUT_FILENO);
  close(saved);
  std::string text(lseek(fileno(file), 0, SEEK_END), '\0');
  std::rewind(file);
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return error ? text + error->what() : text;
}

}  // namespace

TEST_CASE("print formats every kind of value") {
  const auto show = for_each("show", [](Val<i64> i, Val<float2> v) {
    when(i % 300 == 1, [&] {
      const Var<i8> small = cast<i8>(-i);
      print("{} {} {:#x} {:.2f} {} {} {} {{%s\"}}", i, small, ~cast<u64>(i), v.x * cast<float>(i), v, i > 1,
            7);
    });
  });
  on_each_device([&](const Device& device) {
    CHECK(output_of([&] {
            device.launch(show, 400, float2{0.1f, -2});
          }) ==
          "1 -1 0xfffffffffffffffe 0.10 (0.1, -2) false 7 {%s\"}\n"
          "301 -45 0xfffffffffffffed2 30.10 (0.1, -2) true 7 {%s\"}\n");
  });
}

TEST_CASE("between phases print speaks once a group, also in each replay of a recording") {
  const auto greet = kernel("greet", GroupSize{64}, [](Group g) {
    print("group {}", g.id());
    g.each([&](Val<i32> t) { when(t == 40, [&] { print("item {}", t); }); });
  });
  on_each_device([&](const Device& device) {
    const Recording recording(device, [&](const Stream& stream) { stream.launch(greet, 2); });
    for (int replay = 0; replay < 2; ++replay)
      CHECK(output_of([&] { device.stream().replay(recording); }) == "group 0\nitem 40\ngroup 1\nitem 40\n");
  });
}

TEST_CASE("a failed assertion throws, whatever the kernel would do next") {
  const int line = __LINE__;
  const auto follow = kernel("follow", GroupSize{32}, [](Group g, In<i32> next, Out<i32> end) {
    g.each([&](Val<i32> t) {
      Var<i32> place = next[g.id() * 32 + t];
      assert_that(place < next.size(), "link {} is too far", place);
      loop([&] {
        break_if(place < 0);
        place = next[place];
      });
      end[g.id() * 32 + t] = place;
    });
  });
  on_each_device([&](const Device& device) {
    std::vector<i32> next(96, -1);
    next[70] = 2'000'000'000;
    const Buffer<i32> end(device, 96);
    const auto error = error_of([&] { device.launch(follow, 3, Buffer(device, next), end); });
    REQUIRE(error);
    CHECK(std::string(error->what()) ==
          "assertion failed: link 2000000000 is too far\n  reached by item 6 of group 2 of 'follow' "
          "at " __FILE__ ":" +
              std::to_string(line + 4));
    CHECK(error->finding().kind == Kind::assertion);

    next[70] = 3;
    device.launch(follow, 3, Buffer(device, next), end);
    CHECK(end.read() == std::vector(96, -1));
  });
}

TEST_CASE("a flood of lines is cut short, and does not hide a failure") {
  constexpr i64 count = 400'000;
  const auto flood = for_each("flood", [](Val<i64> i) {
    print("");
    assert_that(i < count - 1);
  });
  on_each_real_device([&](const Device& device) {
    const std::string output = output_of([&] { device.launch(flood, count); });
    CHECK(output.find("assertion failed\n  reached by item 399999") == (8 << 20) / 24 + 1);
  });
}

TEST_CASE("checked bounds give the same report on every device, and spare the neighbours") {
  const auto probe = [](Group g, Val<int4> at, In<i16> x, InOut<i32> y) {
    auto tile = g.shared<i32>("tile", 5);
    g.each(5, [&](Val<i32> t) { tile[t] = x.load_chunk(select(t == 3, at.x, 0), 4)[3]; });
    y[at.y] = tile[at.z];
    y[1] = y.atomic(at.w).add(1);
  };
  const auto checked =
      kernel("probe", GroupSize{8}, probe, {.labels = {"at", "x", "y"}, .check_bounds = true});
  const std::vector<std::pair<int4, std::string_view>> cases{
      {{2, 0, 0, 0},
       "element 11 of 'x' (buffer 'table'), which has 11\n  read by item 3 of group 0 of 'probe'"},
      {{-1, 0, 0, 0}, "element -4 of 'x'"},
      {{0, 2, 0, 0}, "element 2 of 'y', which has 2\n  written by group 0 of 'probe', between phases"},
      {{0, 0, 5, 0}, "element 5 of 'tile', which has 5"},
      {{0, 0, 0, -1}, "element -1 of 'y', which has 2\n  updated atomically"}};
  on_each_device([&](const Device& device) {
    const Buffer x(device, std::vector<i16>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, "table");
    const Buffer y(device, std::vector{-5, 0, 0, -5});
    for (const auto& each : cases)
      check_error([&] { device.launch(checked, 1, each.first, x, y.slice(1, 2)); },
                  {"out of bounds", each.second});
    device.launch(checked, 1, int4{1, 0, 3, 0}, x, y.slice(1, 2));
    CHECK(y.read() == std::vector{-5, 8, 7, -5});
  });
}

TEST_CASE("a text that does not suit its values is refused when the kernel is made") {
  check_error([] { for_each("few", [](Val<i64> i) { print("{} {}", i); }); }, {"'few'", "{} {}", "1 values"});
  check_error([] { for_each("odd", [](Val<i64> i) { assert_that(i > 0, "{:.2f}", i); }); }, {"{:.2f}"});
}

TEST_CASE("print before a prefix speaks once, though a device may run that code again") {
  const auto offsets = kernel("offsets", GroupSize{32}, [](Group g) {
    print("before {}", g.id());
    print("after {}", g.prefix(Val<i32>(10), 0));
  });
  on_each_device([&](const Device& device) {
    CHECK(output_of([&] { device.launch(offsets, 2); }) == "before 0\nafter 0\nbefore 1\nafter 10\n");
  });
}

TEST_CASE("a race for other tools to find" * doctest::skip()) {
  const auto last = for_each("last", [](Val<i64> i, Out<i64> x) { x[0] = i; });
  on_each_real_device([&](const Device& device) {
    const Buffer<i64> x(device, 1);
    device.launch(last, 2, x);
    CHECK(x.read()[0] < 2);
  });
}
