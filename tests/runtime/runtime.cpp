// Devices, buffers, streams and events, and what happens when they are misused.

#include <atomic>
#include <numeric>
#include <thread>
#include <utility>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;
using test::check_error;
using test::on_each_device;

namespace {

const auto& increment() {
  static const auto made =
      for_each("increment", [](Val<i64> i, In<i32> from, Out<i32> to) { to[i] = from[i] + 1; },
               {.labels = {"from", "to"}});
  return made;
}

void check_usable(const Device& device) {
  const Buffer<i32> to(device, 2);
  device.launch(increment(), 2, Buffer(device, std::vector{1, 2}), to);
  CHECK(to.read() == std::vector{2, 3});
}

}  // namespace

TEST_CASE("devices are opened by name") {
  CHECK(Device::open("serial") == Device::open("Serial"));
  CHECK(Device::open("serial") != Device::open("cpu"));
  CHECK_THROWS_AS(Device::open("cuda:99"), DeviceUnavailable);
  check_error([] { Device::open("abacus"); }, {"'abacus'", "cpu, serial"});
}

TEST_CASE("slices share their buffer's memory, and keep it alive") {
  on_each_device([](const Device& device) {
    Buffer<i32> whole(device, std::vector<i32>(10), "whole");
    whole.slice(2, 5).fill(0x01020304);
    whole.slice(2, 5).slice(1, 2).write(std::vector{7, 8});
    device.launch(increment(), 2, whole.slice(3, 2), whole.slice(8, 2));
    CHECK(whole.read() == std::vector{0, 0, 0x01020304, 7, 8, 0x01020304, 0x01020304, 0, 8, 9});
    check_error([&] { whole.slice(8, 3); }, {"3 elements from 8", "'whole'", "10"});
    check_error([&] { whole.write(std::vector{1}); }, {"'whole' has 10 elements", "other side 1"});
    check_error([&] { whole.slice(1, 2).as<i64>(); }, {"offset 4"});

    const Buffer<i32> tail = std::exchange(whole, {}).slice(8, 2);
    CHECK(tail.read() == std::vector{8, 9});
  });
}

TEST_CASE("empty launches and empty buffers are fine") {
  on_each_device([](const Device& device) {
    const Buffer<i32> none(device, 0);
    device.launch(increment(), 0, none, Buffer<i32>());
    none.fill(1);
    CHECK(none.read().empty());
    check_usable(device);
  });
}

TEST_CASE("a view of host memory is read in place or copied") {
  const std::vector values{5, 6, 7};
  on_each_device([&](const Device& device) {
    const Buffer<i32> to(device, 2);
    const auto view = Buffer<i32>::view(device, std::span(values).subspan(1));
    device.launch(increment(), 2, view, to);
    test::check_error([&] { device.launch(increment(), 2, to, view); }, {"launch", "cannot be written"});
    test::check_error([&] { view.slice(0, 1).fill(0); }, {"fill", "cannot be written"});
    CHECK(to.read() == std::vector{7, 8});
  });
}

TEST_CASE("events order streams, and time them") {
  constexpr int count = 1 << 14;
  on_each_device([](const Device& device) {
    const Stream first = device.new_stream();
    const Stream second = device.new_stream();
    const std::vector<i32> zeros(count);
    std::vector<i32> result(count);
    const Buffer<i32> a(device, count);
    const Buffer<i32> b(device, count);

    const Event start = first.record();
    first.copy(zeros, a);
    for (int i = 0; i < 5; ++i) {
      first.launch(increment(), count, a, b);
      first.launch(increment(), count, b, a);
    }
    const Event ready = first.record();
    second.wait(ready);
    {
      const Buffer<i32> dropped_early = second.temporary<i32>(count);
      second.launch(increment(), count, a, dropped_early);
      second.copy(dropped_early, result);
    }
    second.synchronize();
    CHECK(result == std::vector<i32>(count, 11));
    CHECK(ready.done());
    CHECK(ready.seconds_since(start) > 0);
  });
}

TEST_CASE("a refusal gives the figures, and leaves the device usable") {
  on_each_device([](const Device& device) {
    const Traits& traits = device.traits();
    CHECK_THROWS_AS(Buffer<double>(device, INT64_MAX), OutOfMemory);
    check_error([&] { Buffer<u8>(device, i64{1} << 45, "huge"); },
                {device.name(), "'huge' needs 33554432 MiB", "batches"});

    const auto crowded = kernel("crowded", GroupSize{traits.max_group_size + 1}, [](Group) {});
    check_error([&] { device.launch(crowded, 1); },
                {"'crowded'", std::to_string(traits.max_group_size), "smaller GroupSize"});
    const auto greedy =
        kernel("greedy", GroupSize{1}, [&](Group g) { g.shared<u8>("all", traits.shared_bytes + 1); });
    check_error([&] { device.launch(greedy, 1); }, {"shared memory", std::to_string(traits.shared_bytes)});

    const Device other = Device::open(device.name() == "serial" ? "cpu" : "serial");
    const Buffer<i32> foreign(other, 4, "abroad");
    const Buffer<i32> own(device, 4, "own");
    check_error([&] { device.launch(increment(), 4, foreign, own); },
                {"'from'", "'abroad' is on " + other.name()});
    check_error([&] { device.launch(increment(), 2, own.slice(0, 2), own.slice(1, 2)); },
                {"'from' and 'to' overlap", "InOut"});
    check_error([&] { device.launch(increment(), -1, own, own); }, {"the count is -1"});
    check_usable(device);
  });
}

TEST_CASE("a group can have all the shared memory that the traits promise") {
  on_each_device([](const Device& device) {
    const auto count = static_cast<i32>(device.traits().shared_bytes / 16 * 4);
    const auto mirror = kernel("mirror", GroupSize{64}, [=](Group g, Out<i32> out) {
      auto all = g.shared<i32>("all", count);
      g.each(count, [&](Val<i32> t) { all[t] = t; });
      g.each([&](Val<i32> t) { out[t] = all[count - 1 - t]; });
    });
    const Buffer<i32> out(device, 64);
    device.launch(mirror, 1, out);
    CHECK(out.read()[1] == count - 2);
  });
}

TEST_CASE("a launch can have more than 2^31 items") {
  constexpr i64 count = (i64{1} << 31) + 5;
  const auto mark_last = for_each("mark_last", [](Val<i64> i, Out<i64> last) {
    when(i >= count - 8, [&] { last[i - (count - 8)] = i; });
  });
  on_each_device([&](const Device& device) {
    if (device.name().starts_with("check")) return;
    const Buffer last(device, std::vector<i64>(9));
    device.launch(mark_last, count, last);
    std::vector<i64> expected(9);
    std::iota(expected.begin(), expected.end() - 1, count - 8);
    CHECK(last.read() == expected);
  });
}

TEST_CASE("several threads can use one device and one kernel") {
  on_each_device([](const Device& device) {
    const auto triple = for_each("triple", [](Val<i64> i, InOut<i32> x) { x[i] *= 3; });
    std::atomic<int> right = 0;
    const auto work = [&](int number) {
      const Stream stream = number % 2 == 0 ? device.stream() : device.new_stream();
      std::vector<i32> values(3000, number);
      const Buffer x(device, values);
      for (int i = 0; i < 4; ++i) stream.launch(triple, x.size(), x);
      stream.copy(x, values);
      stream.synchronize();
      right += values == std::vector<i32>(3000, 81 * number);
    };
    std::vector<std::thread> threads(4);
    for (int number = 0; number < 4; ++number) threads[number] = std::thread(work, number + 1);
    for (std::thread& thread : threads) thread.join();
    CHECK(right == 4);
  });
}
