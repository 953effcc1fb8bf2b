#pragma once

#include "ir/kernel.hpp"

namespace sennit::ir {

/// Bounds on an integer value, both included.
struct Range {
  Wide low = 0;
  Wide high = 0;
  /// Whether the operation that makes the value is known not to wrap.
  bool exact = false;

  bool within(Wide from, Wide to) const { return from <= low && high <= to; }
  bool fits(Scalar type) const { return within(lowest(type), highest(type)); }
  bool holds(Wide value) const { return low <= value && value <= high; }
};

/// A range for every integer instruction. They let passes drop guards and use narrower types, and printers
/// tell the compiler below that an index cannot wrap.
std::vector<Range> find_ranges(const Kernel& kernel);

}  // namespace sennit::ir
