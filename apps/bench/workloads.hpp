#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sennit/buffer.hpp"

namespace sennit::app {

/// Work that is ready to be timed. Its answer has been checked.
struct Prepared {
  /// How many of the workload's units one run does.
  double amount;
  /// The least memory traffic that one of them needs.
  double bytes_each;
  std::function<void()> run;
};

/// The same seeded numbers on every device, of 31 bits each.
struct Sample {
  /// `size` as in BenchOptions.
  Sample(const Device& on, int size);

  Device device;
  std::vector<i32> host;
  Buffer<i32> values;
};

struct Workload {
  std::string name;
  /// "B", "value", "row", "launch" or "element".
  std::string unit;
  /// Throws if the answer is wrong.
  std::function<Prepared(const Sample&)> prepare;
};

/// Those whose unit is "B" come first: they find the device's memory limit.
const std::vector<Workload>& workloads();

}  // namespace sennit::app
