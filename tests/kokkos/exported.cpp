#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kokkos/dispatch.hpp"
#include "kokkos/export_device.hpp"
#include "kokkos/workloads.hpp"

namespace sennit::test {
namespace {

HostLaunch compiled_header(const ir::Kernel& kernel) {
  return [name = export_uniquely(kernel).name](i64 count, std::span<const ir::HostArgument> arguments) {
    std::vector<ExportedArgument> given;
    for (const ir::HostArgument& argument : arguments) given.push_back({argument.data, argument.value});
    launch_exported(name, count, given.data());
  };
}

TEST_CASE("exported reductions, selects and waves give the right answers under Kokkos") {
  MESSAGE(Device::open("kokkos").model());  // which also initialises Kokkos
  const Device device = export_device(compiled_header);
  for (const Workload& workload : workloads()) {
    INFO(workload.name);
    const std::vector<double> found = workload.run(device);
    const std::vector<double> expected = workload.expected();
    REQUIRE(found.size() == expected.size());
    double largest = 0;
    for (const double value : expected) largest = std::max(largest, std::abs(value));
    CHECK(largest > 0);
    const auto is_close = [&](double a, double b) { return std::abs(a - b) <= workload.tolerance * largest; };
    CHECK(std::mismatch(found.begin(), found.end(), expected.begin(), is_close).first - found.begin() ==
          std::ssize(found));
  }
}

}  // namespace
}  // namespace sennit::test
