#include "kokkos/workloads.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "sem/solver/benchmark.hpp"
#include "sennit/kernels/query.hpp"
#include "sennit/kernels/reduce.hpp"
#include "sennit/kernels/select.hpp"
#include "sennit/sennit.hpp"

namespace sennit::test {
namespace {

using Answer = std::vector<double>;

/// Whole numbers, so that their sum is the same in any order; enough for several groups and a ragged end.
std::vector<double> numbers() {
  std::mt19937 random(8);
  std::vector<double> values(20'011);
  for (double& value : values) value = static_cast<double>(random() % 2001) - 1000;
  return values;
}

Answer reductions(const Device& device) {
  const Buffer values(device, numbers());
  return {sum(device.stream(), values), exact_sum(device.stream(), values)};
}

Answer host_reductions() {
  const std::vector<double> values = numbers();
  return Answer(2, std::accumulate(values.begin(), values.end(), 0.0));
}

/// It has a prefix over groups, and so three launches.
Answer selection(const Device& device) {
  return select_values(device.stream(), Buffer(device, numbers()), [](Val<double> x) { return x > 900.0; })
      .read();
}

Answer host_selection() {
  std::vector<double> values = numbers();
  std::erase_if(values, [](double x) { return x <= 900; });
  return values;
}

Answer plane_count(const Device& device) {
  const PackedColumn column = pack(device.stream(), Buffer(device, numbers()), {.bits = 4});
  return {static_cast<double>(Query(device.stream(), {column}, ColumnAt{0} > 900.0).count())};
}

Answer host_count() { return {static_cast<double>(host_selection().size())}; }

Answer waves(const Device& device) {
  const sem::Case simulation = sem::benchmark_case({.cells = 2, .stations = 2});
  sem::Solver solver(device, simulation);
  solver.start_from(sem::benchmark_motion);
  solver.advance(4);
  Answer samples;
  for (const sem::Seismogram& trace : solver.seismograms())
    samples.insert(samples.end(), trace.samples.begin(), trace.samples.end());
  return samples;
}

Answer serial_waves() { return waves(Device::open("serial")); }

/// What the header has to spell out itself, written to every other cell of a strided view.
Answer helpers(const Device& device) {
  const auto each = for_each(
      "helpers", [](Val<i64>, Val<i64> big, Val<float> zero, OutView<double, 2, Contiguous::none> out) {
        out(0, 0) = cast<double>(mul_high(big, big + 12345));
        out(0, 1) = cast<double>(mul_high(cast<u64>(big), Val<u64>(u64{1000})));
        out(0, 2) = cast<double>(popcount(cast<i32>(big)));
        out(1, 0) = cast<double>(leading_zeros(cast<u32>(zero)));
        out(1, 1) = cast<double>(bit_cast<u32>(min(zero, -zero)));
        out(1, 2) = cast<double>(max(sqrt(zero - 1.0f), sqrt(zero + 4.0f)));
      });
  const Buffer cells(device, Answer(11));
  device.launch(each, 1, -(i64{1} << 40) - 1, 0.0f, View<double, 2>(cells, {2, 3}, {2, 4}));
  return cells.read();
}

Answer host_helpers() { return {65535, 0, 32, 0, 999, 0, 0x80000000, 0, 32, 0, 2}; }

}  // namespace

std::vector<Workload> workloads() {
  return {{"reductions", reductions, host_reductions},
          {"selection", selection, host_selection},
          {"bit planes", plane_count, host_count},
          {"waves", waves, serial_waves, 1e-5},
          {"helpers", helpers, host_helpers}};
}

}  // namespace sennit::test
