// The profile's counters, against what follows from the access patterns by hand.

#include "planted.hpp"

using namespace sennit;
using namespace sennit::test;

namespace {

KernelProfile profile_of(const std::function<void()>& launches, const Device& device = checker()) {
  const WithOptions options(device, {.profile = true});
  launches();
  const std::vector<KernelProfile> profiles = take_profile(device);
  REQUIRE(profiles.size() == 1);
  return profiles[0];
}

ProfileCounters on_line(const KernelProfile& profile, int line) {
  for (const LineProfile& each : profile.lines) {
    if (each.where.line == line) return each.counters;
  }
  FAIL("no line ", line, " in ", to_string(profile));
  return {};
}

template <class T>
i64 conflicts_at_stride(int stride) {
  const auto spread = kernel("spread", GroupSize{32}, [=](Group g) {
    auto tile = g.shared<T>("tile", 32 * stride);
    g.each([&](Val<i32> t) { tile[t * stride] = 0; });
  });
  return profile_of([&] { checker().launch(spread, 1); }).total.bank_conflicts;
}

}  // namespace

TEST_CASE("sectors follow stride and alignment, line by line") {
  const int line = __LINE__;
  const auto gather = for_each("gather", [](Val<i64> i, Val<i64> stride, In<float> x, Out<float> y) {
    const Val<float> value = x[i * stride];
    y[i] = value * value + 1;
  });
  const Buffer x = counting<float>(2048);
  const Buffer y = counting<float>(65);
  for (const auto& [stride, sectors] : {std::pair{0, 2}, {1, 8}, {2, 16}, {8, 64}, {32, 64}}) {
    const int step = stride;
    const KernelProfile profile = profile_of([&] { checker().launch(gather, 64, step, x, y.slice(1, 64)); });
    const ProfileCounters load = on_line(profile, line + 2);
    CHECK(load.global_requests == 2);
    CHECK(load.sectors == sectors);
    CHECK(load.bytes_used == (stride == 0 ? 8 : 256));
    CHECK(load.operations == 64);
    const ProfileCounters store = on_line(profile, line + 3);
    CHECK(store.sectors == 10);
    CHECK(store.float_operations == 128);
  }
}

TEST_CASE("a wide element takes several requests, and a wide subgroup fewer") {
  const auto clear = for_each("clear", [](Val<i64> i, Out<double4> x) { x[i] = 0; });
  for (const Device& device : {checker(), Device::open("check:wave64")}) {
    const ProfileCounters total =
        profile_of([&] { device.launch(clear, 64, Buffer<double4>(device, 64)); }, device).total;
    CHECK(total.global_requests == 2 * 64 / device.traits().subgroup_width);
    CHECK(total.bytes_fetched() == 2 * total.bytes_used);
  }
}

TEST_CASE("bank conflicts follow the stride's common factor with 32") {
  for (const int stride : {1, 2, 3, 8, 32, 33, 48})
    CHECK(conflicts_at_stride<float>(stride) == std::gcd(stride, 32) - 1);
  CHECK(conflicts_at_stride<u8>(1) == 0);
  CHECK(conflicts_at_stride<double>(1) == 0);
  CHECK(conflicts_at_stride<double>(2) == 2);
  CHECK(conflicts_at_stride<float4>(1) == 0);
  CHECK(conflicts_at_stride<float4>(8) == 4 * 7);
}

TEST_CASE("atomic contention and divergence are counted, and launches add up") {
  const auto count = for_each("count", [](Val<i64> i, Accum<u32> bins) {
    when((i < 64) | (i % 4 == 0), [&] { bins.add(i % 2, 1); });
  });
  const KernelProfile profile = profile_of([&] {
    for (int launch = 0; launch < 2; ++launch) checker().launch(count, 128, counting<u32>(2));
  });
  CHECK(profile.launches == 2);
  CHECK(profile.total.branches == 2 * 4);
  CHECK(profile.total.divergent_branches == 2 * 2);
  CHECK(profile.total.atomics == 2 * 80);
  CHECK(profile.total.atomic_collisions == 2 * (30 + 30 + 7 + 7));
  CHECK(profile.total.busiest_element == 48);
  CHECK(profile.total.lanes - profile.total.active_lanes == 2 * 2 * 24 * 2);
  const std::string table = to_string(profile);
  CHECK(table.starts_with("kernel 'count', 2 launches\n"));
  CHECK(table.find("profile_test.cpp:") != std::string::npos);
  CHECK(table.find("conflicts") == std::string::npos);
}
