#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sennit/traits.hpp"

namespace sennit::backend {

/// A device that kernels can be compiled for in its absence.
struct BundleTarget {
  /// The compiler's name for it: "sm_90" or "x86-64-v3".
  std::string architecture;
  /// Of a GPU, as 90 for 9.0; else 0.
  int capability = 0;
  /// What kernels are tuned by, both when they are recorded and when they run.
  Traits traits;

  /// The architecture, a colon and the compute units.
  std::string name() const;
};

/// Reads a name, in which the compute units are optional.
BundleTarget parse_target(std::string_view name);

/// The x86-64 levels that this machine can run, the highest first.
std::vector<std::string> host_architectures();

}  // namespace sennit::backend
