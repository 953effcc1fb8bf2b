#pragma once

#include <string>
#include <vector>

#include "sennit/types.hpp"

// A bundle is a file of kernels compiled ahead of time. A program records one when SENNIT_BUNDLE and
// SENNIT_POSE are set, and runs from it, with no compiler, when SENNIT_BUNDLE alone is.
namespace sennit {

struct BundledKernel {
  /// The architecture and its compute units, such as "sm_90:132".
  std::string target;
  std::string name;
  i64 bytes;
};

/// What a bundle holds. Throws if the file is missing, damaged or of another version.
std::vector<BundledKernel> list_bundle(const std::string& path);

}  // namespace sennit
