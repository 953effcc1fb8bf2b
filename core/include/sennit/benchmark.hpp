#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sennit/tuning.hpp"

// Sets kernels beside their peers in one run, on Google Benchmark. Link Sennit::benchmark.
namespace sennit {

/// One way of doing some work on one device.
struct Benchmark {
  /// What is computed, such as "triad/f32". Those with the same work and device are timed in turns.
  std::string work;
  /// Any name for where it runs; the harness does not open it.
  std::string device;
  /// Empty for your kernel. For what it is compared with, a name such as "CUB".
  std::string peer;
  /// How much one run does, in a `unit` such as "B" or "row".
  double amount = 1;
  std::string unit = "run";
  /// Makes the data, checks the answer, and returns the work. It is called only if this benchmark is
  /// selected, and the result is dropped once it is timed. `DeviceUnavailable` and `OutOfMemory` mean that
  /// the benchmark is skipped, and any other exception that it failed.
  std::function<Timed()> prepare;
  /// Another device, if your kernel is also to be compared with itself there.
  std::string baseline_device;
};

/// The body of a `main`, to be called once. Takes Google Benchmark's options, runs the benchmarks that they
/// select by the name WORK/DEVICE/PEER (or WORK/DEVICE/sennit), and ends with a table of median rates and of
/// ratios to the peers. Returns 1 if an option is wrong, nothing is selected or a benchmark failed, and else
/// 0.
int run_benchmarks(int argc, char** argv, const std::vector<Benchmark>& benchmarks);

}  // namespace sennit
