// Kernels in a process that does other things too: its floating-point mode, small stacks, forks, many
// kernels.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <numeric>

#include "sennit/kernels/exact_sum.hpp"
#include "sennit/kernels/reduce.hpp"
#include "sennit/kernels/scan.hpp"
#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

using namespace sennit;

struct Body {
  double mass;
  float3 position;
  float4 velocity;
};
SENNIT_STRUCT(Body, mass, position, velocity);

namespace {

/// Rounds up, traps a division by zero, and flushes subnormals.
class HostileMode {
public:
  HostileMode() {
    fegetenv(&usual_);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
  }
  ~HostileMode() { fesetenv(&usual_); }

private:
  fenv_t usual_{};
};

/// The status of a child that runs `action`: 0 if it returns true, 2 if it throws an Error that speaks of the
/// fork.
template <class Action>
int in_child(const Action& action) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(action() ? 0 : 1);
    } catch (const Error& error) {
      _exit(std::string_view(error.what()).find("fork") != std::string_view::npos ? 2 : 3);
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int first_number() { return 1; }
int second_number() { return 2; }

}  // namespace

TEST_CASE("kernels ignore the caller's floating-point mode, and leave it alone") {
  constexpr int count = 50'000;
  const std::vector<float4> given(count, {0x1p-126f, 1, 1, 0});
  const std::vector<double> subnormals(1000, 0x1p-1070);
  test::on_each_device([&](const Device& device) {
    const Buffer x(device, given);
    double total = 0;
    {
      const HostileMode mode;
      const auto compute = for_each("mode", [](Val<i64> i, InOut<float4> v) {
        const Val<float4> old = v[i];
        v[i] = Val<float4>(old.x / 2, old.y + 0x1p-30f, old.z / old.w,
                           Val<float>(0x1p-140f) / 2 + (Val<float>(1) + 0x1p-30f - 1));
      });
      device.launch(compute, count, x);
      total = exact_sum(device.stream(), Buffer(device, subnormals));
      CHECK(fegetround() == FE_UPWARD);
      CHECK(fetestexcept(FE_DIVBYZERO) == 0);
    }
    CHECK(x.read() == std::vector<float4>(count, {0x1p-127f, 1, INFINITY, 0x1p-141f}));
    CHECK(total == 1000 * 0x1p-1070);
  });
}

TEST_CASE("a kernel at the limits runs from a thread with a small stack") {
  test::on_each_real_device([](const Device& device) {
    if (device.name().starts_with("opencl") && device.traits().kind == Traits::Kind::cpu)
      return;  // it refuses this one
    const int items = std::min(device.traits().max_group_size, 4096);
    const auto words = static_cast<int>(std::min<i64>(device.traits().shared_bytes, 1 << 20) / 4);
    const auto large = kernel("large", GroupSize{items}, [=](Group g, InOut<i32> x) {
      const auto all = g.shared<i32>("all", words);
      const auto own = g.per_item<i32>(1024);
      g.each(words, [&](Val<i32> t) { all[t] = t; });
      g.each([&](Val<i32> t) { loop(0, 1024, [&](Val<i32> k) { own[k] = all[words - 1 - k] + t; }); });
      g.each([&](Val<i32> t) { x[g.id() * items + t] = own[x[g.id() * items + t]] - t; });
    });
    device.prepare(large);
    const Buffer x(device, std::vector<i32>(4 * items, 1000));
    auto launch = [&] { device.launch(large, 4, x); };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    pthread_t thread{};
    const auto start = [](void* context) -> void* {
      return (*static_cast<decltype(launch)*>(context))(), nullptr;
    };
    REQUIRE(pthread_create(&thread, &attributes, start, &launch) == 0);
    pthread_join(thread, nullptr);
    CHECK(x.read() == std::vector<i32>(4 * items, words - 1001));
  });
}

TEST_CASE("after a fork, the host's devices run and the others refuse") {
  const auto add = kernel("add", GroupSize{64},
                          [](Group g, InOut<i32> y) { g.each([&](Val<i32> t) { ++y[g.id() * 64 + t]; }); });
  test::on_each_device([&](const Device& device) {
    const Buffer y(device, std::vector(6400, 0));
    const Stream other = device.new_stream();
    device.launch(add, 100, y);
    device.synchronize();
    const bool is_check = device.name().starts_with("check");
    const bool survives = device.name() == "cpu" || device.name() == "serial" || is_check;
    CHECK(in_child([&] {
            device.launch(add, 100, y);
            return y.read() == std::vector(6400, 2);
          }) == (survives ? 0 : 2));
    CHECK(in_child([&] { return other.synchronize(), true; }) == (is_check ? 0 : 2));
    CHECK(y.read() == std::vector(6400, 1));
  });
}

TEST_CASE("kernels that nothing refers to are unloaded, and those in use are not") {
  const Device device = Device::open("serial");
  const Buffer y(device, std::vector{0});
  const auto adding = [&](int amount) {
    return for_each("add" + std::to_string(amount), [=](Val<i64> i, InOut<i32> x) { x[i] += amount; });
  };
  const auto loaded = [] { return std::ranges::count(test::read_file("/proc/self/maps"), '\n'); };
  const auto kept = adding(1000);
  device.launch(kept, 1, y);
  for (int amount = 1; amount <= 20; ++amount) device.launch(adding(amount), 1, y);
  const auto before = loaded();
  for (int amount = 21; amount <= 30; ++amount) device.launch(adding(amount), 1, y);
  CHECK(loaded() < before + 10);  // each has at least two mappings
  device.launch(kept, 1, y);
  CHECK(y.read()[0] == 2000 + 30 * 31 / 2);
}

TEST_CASE("records pass through shared and per-item arrays") {
  test::on_each_device([](const Device& device) {
    for (const int n : {16, 64}) {
      const auto reverse = kernel("reverse", GroupSize{n}, [=](Group g, InOut<Body> bodies) {
        const auto staged = g.shared<Body>("staged", n);
        const auto own = g.per_item<Body>();
        g.each([&](Val<i32> t) { staged[t] = bodies[g.id() * n + t]; });
        g.each([&](Val<i32> t) { own[0] = staged[n - 1 - t]; });
        g.each([&](Val<i32> t) { bodies[g.id() * n + t] = own[0]; });
      });
      std::vector<Body> bodies(n);
      for (int i = 0; i < n; ++i) bodies[i].mass = i;
      const Buffer buffer(device, bodies);
      device.launch(reverse, 1, buffer);
      CHECK(buffer.read()[0].mass == n - 1);
    }
  });
}

TEST_CASE("a fill or an identity that does not fit is refused") {
  const Device device = Device::open("serial");
  const Buffer bytes(device, std::vector<u8>{200, 250});
  const Buffer<float> floats(device, 1);
  test::check_error([&] { bytes.fill(300); }, {"300 does not fit", "u8"});
  test::check_error([&] { device.stream().fill(bytes, -1); }, {"-1 does not fit"});
  test::check_error([&] { bytes.fill(2.5); }, {"2.5 does not fit"});
  test::check_error([&] { floats.fill(1e40); }, {"does not fit", "f32"});
  test::check_error([&] { reduce(device.stream(), bytes, 256, Minimum{}); }, {"256 does not fit"});
  test::check_error([&] { exclusive_scan(device.stream(), bytes, bytes, 256, Minimum{}); },
                    {"256 does not fit"});
  CHECK(reduce(device.stream(), bytes, 255, Minimum{}) == 200);
  floats.fill(0.1);
  CHECK(floats.read()[0] == 0.1f);
}

TEST_CASE("each function has its own keys in a device's cache") {
  const Device device = Device::open("serial");
  CHECK(device.cached("key", first_number) == 1);
  CHECK(device.cached("key", &second_number) == 2);
  CHECK(device.cached("key", std::function(second_number)) == 2);
  CHECK(device.cached("key", std::function([] { return 3; })) == 3);
  for (const int number : {4, 5}) CHECK(device.cached("key", [=] { return number; }) == 4);
}

TEST_CASE("auto gives a device that has what is needed, and a name gives that device") {
  const Needs all{.doubles = true, .atomics_of_64_bits = true, .exact_floats = true};
  const Traits traits = Device::open("auto", all).traits();
  CHECK((traits.has_double && traits.has_64_bit_atomics && traits.has_exact_floats));
  CHECK_FALSE(Device::open("check:minimal", all).traits().has_exact_floats);
}
