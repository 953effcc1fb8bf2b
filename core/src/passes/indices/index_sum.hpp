#pragma once

#include <map>

#include "ir/ranges.hpp"

// The index of an access to a small array is below 2^31, or the access is out of bounds. So it can be
// computed modulo 2^32, whatever the ranges of its parts.
namespace sennit::passes {

/// Whether every index that is in bounds is below 2^31.
bool has_small_indices(const ir::Array& array, const ir::Access& access);

/// An index as a constant plus multiples of other values, modulo 2^32.
struct IndexSum {
  /// Takes apart at most `budget` operations, and counts them off.
  IndexSum(const ir::Kernel& kernel, const std::vector<ir::Range>& ranges, ir::Id index, int& budget);

  std::map<ir::Id, u32> terms;
  u32 constant = 0;
  bool has_wide_product = false;
  /// Whether it has 32-bit arithmetic that may wrap.
  bool may_wrap = false;

private:
  void add(const ir::Kernel& kernel, const std::vector<ir::Range>& ranges, ir::Id id, u32 factor,
           int& budget);
};

}  // namespace sennit::passes
