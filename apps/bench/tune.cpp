#include <fmt/core.h>

#include "bench/bench.hpp"
#include "bench/workloads.hpp"
#include "sennit/kernels/reduce.hpp"
#include "sennit/kernels/scan.hpp"
#include "sennit/kernels/select.hpp"
#include "sennit/tuning.hpp"

namespace sennit::app {
namespace {

/// Some values from all over a buffer, and its last.
template <class T>
std::vector<double> spot_check(const Buffer<T>& buffer) {
  constexpr int spots = 16;
  std::vector<double> values;
  for (int i = 0; i <= spots; ++i)
    values.push_back(buffer.slice((buffer.size() - 1) * i / spots, 1).read()[0] % (T{1} << 30));
  return values;
}

void tune_tiling(const Device& device, std::string_view name, int value_bytes, const Tiling& usual,
                 const std::function<Trial(const Tiling&)>& make) {
  const bool is_gpu = device.traits().kind == Traits::Kind::gpu;
  const Tuned tuned = autotune(
      device,
      {.name = Tiling::tuning_name(name, value_bytes),
       .usual = usual.as_tuning(),
       .choices = {{"items", is_gpu ? std::vector{128, 256, 512, 1024} : std::vector{16, 64, 256, 1008}},
                   {"rows", {1, 2, 4, 8, 16}},
                   {"run", {1, 2, 4, 8, 16}}},
       .make = [&](const Tuning& tuning) { return make(usual.with(tuning)); }});
  fmt::print("{:<7} {} bytes: {}, {:.3f} x the speed before, of {} tried\n", name, value_bytes,
             to_string(tuned.best), tuned.usual_timing.seconds / tuned.timing.seconds, tuned.tried);
}

template <class T>
void tune_for(const Buffer<T>& values) {
  const Device device = values.device();
  const Stream& stream = device.stream();
  const Buffer<T> results(device, values.size());
  const Buffer<i64> count(device, 1);
  constexpr int bytes = sizeof(T);

  tune_tiling(device, "reduce", bytes, Tiling::for_reduce(device.traits(), bytes), [&](const Tiling& tiling) {
    const Reduction<T, T> reduction(tiling, 0, Plus{}, [](Val<T> x) { return x; });
    return Trial{[=] { reduction(stream, values, results.slice(0, 1)); },
                 [=] { return spot_check(results.slice(0, 1)); }};
  });
  tune_tiling(device, "scan", bytes, Tiling::for_scan(device.traits(), bytes), [&](const Tiling& tiling) {
    const Scan<T> scan(tiling, ScanKind::inclusive, 0, Plus{});
    return Trial{[=] { scan(stream, values, results); }, [=] { return spot_check(results); }};
  });
  tune_tiling(device, "select", bytes, Tiling::for_select(device.traits(), bytes), [&](const Tiling& tiling) {
    const Selection<T> selection(tiling, [](Val<T> x) { return x % 8 == 0; });
    return Trial{[=] { selection.values(stream, values, values, results, count); },
                 [=] { return spot_check(results.slice(0, count.read()[0])); }};
  });
}

}  // namespace

void tune_library(const std::string& device, int size) {
  const Sample sample(Device::open(device), size);
  tune_for(sample.values.as<u32>());
  tune_for(sample.values.as<u64>());
}

}  // namespace sennit::app
