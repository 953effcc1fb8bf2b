#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sennit/device.hpp"

namespace sennit::bench {

/// A textbook kernel with a known way of using memory, good or bad.
struct Pattern {
  std::string name;
  /// Makes the data for `side` * `side` items, and returns what launches the kernel. `side` is a multiple
  /// of 32.
  std::function<std::function<void()>(const Device& device, i64 side)> prepare;
};

std::vector<Pattern> patterns();

}  // namespace sennit::bench
