#include <numeric>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace sennit {
namespace {

const auto& affine() {
  static const auto kernel =
      for_each("affine", [](Val<i64> i, Val<i32> a, In<i32> b, InOut<i32> x) { x[i] = a * x[i] + b[i]; });
  return kernel;
}

TEST_CASE("a recording runs nothing until it is replayed, and then runs in order each time") {
  test::on_each_device([](const Device& device) {
    const Buffer x(device, std::vector{1, 2, 3});
    const Buffer b(device, std::vector{1, 1, 1});
    const Recording steps(device, [&](const Stream& stream) {
      stream.launch(affine(), 3, 2, b, x);
      const Buffer<i32> sevens = stream.temporary<i32>(3);  // dropped long before the replays
      stream.fill(sevens, 7);
      stream.launch(affine(), 3, 3, sevens, x);
    });
    CHECK(x.read() == std::vector{1, 2, 3});
    device.stream().replay(steps);
    CHECK(x.read() == std::vector{16, 22, 28});

    b.fill(0);
    device.synchronize();
    const Stream other = device.new_stream();
    other.replay(Recording(device, [&](const Stream& stream) {
      stream.replay(steps);
      stream.replay(steps);
    }));
    other.synchronize();
    CHECK(x.read() == std::vector{36 * 16 + 49, 36 * 22 + 49, 36 * 28 + 49});
  });
}

TEST_CASE("a recording's copies read and write host memory at each replay") {
  test::on_each_device([](const Device& device) {
    const PinnedBuffer<i32> in(device, 100);
    std::vector<i32> out(100);
    const Recording round_trip(device, [&](const Stream& stream) {
      const Buffer<i32> a(device, 100);
      const Buffer<i32> b(device, 100);
      stream.copy(in, a);
      stream.copy(a, b);
      stream.launch(affine(), 100, 10, a, b);
      stream.copy(b, out);
    });
    for (const int first : {0, 500}) {
      std::iota(in.begin(), in.end(), first);
      device.stream().replay(round_trip);
      device.synchronize();
      CHECK(out.front() == 11 * first);
      CHECK(out.back() == 11 * (first + 99));
    }
  });
}

TEST_CASE("what a recording cannot do is refused, and leaves the device usable") {
  test::on_each_device([](const Device& device) {
    const auto record = [&](const auto& work) { return [&device, work] { Recording(device, work); }; };
    const Buffer x(device, std::vector{5});
    test::check_error(record([](const Stream& stream) { stream.synchronize(); }),
                      {"Recording", "waited for"});
    test::check_error(record([](const Stream& stream) { stream.record(); }), {"Recording", "event"});
    test::check_error(record([&](const Stream& stream) { stream.launch(affine(), 1, 1, x, x); }),
                      {"overlap"});

    Stream escaped = device.stream();
    const Recording empty(device, [&](const Stream& stream) { escaped = stream; });
    test::check_error([&] { escaped.fill(x, 0); }, {"after the recording"});
    device.stream().replay(empty);
    CHECK(x.read() == std::vector{5});
    const Device other = Device::open(device.name() == "serial" ? "cpu" : "serial");
    test::check_error([&] { other.stream().replay(empty); }, {device.name(), other.name()});
  });
}

}  // namespace
}  // namespace sennit
