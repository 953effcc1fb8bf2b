#pragma once

#include <string>
#include <vector>

#include "sennit/device.hpp"

namespace sennit::test {

/// A small use of the library or an app, whose kernels are exported to Kokkos.
struct Workload {
  std::string name;
  std::vector<double> (*run)(const Device&);
  /// The answer, found on the host or, for waves, on `serial`.
  std::vector<double> (*expected)();
  /// As a share of the answer's largest value.
  double tolerance = 0;
};

std::vector<Workload> workloads();

}  // namespace sennit::test
