// What `check` finds in the host code of a kernel's bodies, and in the indices of views.

#include <fstream>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace sennit;

namespace {

/// The line of the finding, or 0 if there is none.
int line_of_host_state(const Kernel<InOut<i32>>& kernel) {
  const Device device = Device::open("check");
  try {
    device.launch(kernel, 1, Buffer(device, std::vector<i32>(8)));
  } catch (const CheckError& error) {
    CHECK(error.finding().kind == Finding::Kind::host_state);
    return error.finding().use.where.line;
  }
  return 0;
}

}  // namespace

TEST_CASE("a host counter, flag or swap in a body is found") {
  const int counter_line = __LINE__ + 3;
  const auto counter = for_each("counter", [](Val<i64>, InOut<i32> y) {
    int n = 0;
    loop(0, 3, [&](Val<i32>) { ++n; });
    y[0] = n;
  });
  CHECK(line_of_host_state(counter) == counter_line);

  const int flag_line = __LINE__ + 4;
  const auto flag = kernel("flag", GroupSize{8}, [](Group g, InOut<i32> y) {
    g.each([&](Val<i32> t) {
      bool found = false;
      when(y[t] > 5, [&] { found = true; });
      y[t] = found ? 1 : 0;
    });
  });
  CHECK(line_of_host_state(flag) == flag_line);

  const int swap_line = __LINE__ + 3;
  const auto swapped = for_each("swapped", [](Val<i64>, InOut<i32> y) {
    std::vector<Val<i32>> now{y[0]}, next{y[1]};
    loop(0, 4, [&](Val<i32> k) {
      y[k] = now[0];
      now.swap(next);
    });
  });
  CHECK(line_of_host_state(swapped) == swap_line);
}

TEST_CASE("the program sees its lambda run once, and can let host state pass") {
  const Device device = Device::open("check");
  int slot = 0;
  const auto numbered = for_each("numbered", [&](Val<i64>, InOut<i32> y) {
    for (int k = 0; k < 2; ++k) when(y[7] == 0, [&] { y[slot++] = 1; });
    y[slot] = 2;
  });
  CHECK(slot == 2);
  CHECK(line_of_host_state(numbered) != 0);
  const CheckOptions before = check_options(device);
  set_check_options(device, {.ignored = {Finding::Kind::host_state}});
  CHECK(line_of_host_state(numbered) == 0);
  set_check_options(device, before);
}

TEST_CASE("the program's open files are read and written once") {
  const Device device = Device::open("check");
  const test::Scratch folder;
  std::ifstream terms(folder.write("terms", "1 2 3"));
  std::ofstream log(folder.path() / "log");
  const auto total = for_each("total", [&](Val<i64>, InOut<i32> y) {
    for (int term = 0; terms >> term;) when(y[1] > 0, [&] { y[0] += term; });
    log << "traced" << std::flush;
  });
  const Buffer y(device, std::vector{0, 1});
  device.launch(total, 1, y);
  CHECK(y.read()[0] == 6);
  CHECK(test::read_file(folder.path() / "log") == "traced");
}

TEST_CASE("a return that ends a body is found, and an empty body is not") {
  const test::Scratch folder;
  const std::string file = folder.write("guard.cpp", R"(when(i >= n, [&] { return; });
when(f(i), [&] {
  y[i] = 0;  // (
  return;
});
when(i >= n, [&] { if constexpr (logs) print("{return;}"); });
when(i >= n, [&] { if (!logs) { return; } print("late"); });
)");
  for (const int line : {1, 2, 6, 7}) {
    const auto guarded = for_each("guarded", [&](Val<i64> i, InOut<i32>) {
      when(
          i > 0, [] {}, Where{file.c_str(), line});
    });
    CHECK(line_of_host_state(guarded) == (line <= 2 ? line : 0));
  }
}

TEST_CASE("each index of a view is tested against its own extent") {
  const auto row = for_each("row", [](Val<i64> x, OutView<i32, 2> a) { a(0, x) = 0; },
                            {.labels = {"a"}, .check_bounds = true});
  const auto halo = for_each("halo",
                             [](Val<i64> x, InView<i32, 2> a, Out<i32> seen) {
                               const At place = a.at({1, x - 1});
                               a.flat().prefetch(place);
                               seen[x] = a.flat().load_or(place, -1);
                               when(x == 1, [&] { seen[4] = a.flat()[place]; });
                             },
                             {.check_bounds = true});
  test::on_each_device([&](const Device& device) {
    const View<i32, 2> all(Buffer(device, std::vector{1, 2, 3, 4, 5, 6}), {2, 3});
    const View<i32, 2> window = all.window({0, 0}, {2, 2});
    test::check_error([&] { device.launch(row, 3, window); },
                      {"out of bounds", "element 2 of 'a'", "dimension 1, whose extent is 2"});
    CHECK(all.buffer().read()[2] == 3);
    const Buffer<i32> seen(device, 5);
    device.launch(halo, 4, window, seen);
    CHECK(seen.read() == std::vector{-1, 4, 5, -1, 4});
  });
}
