#pragma once

#include "derivatives/sums/places.hpp"

namespace sennit::derivatives {

/// How the accesses to an array are spread over its bytes, if no two items meet in any.
struct Ownership {
  /// Whether not even one item comes to a byte twice.
  bool is_once;
  /// If so, how many bytes are sure to be reached.
  Wide bytes;
};

/// Within a group, the item that owns a byte is the same index of each phase.
std::optional<Ownership> find_owners(const Kernel& kernel, std::span<const Places> accesses);

}  // namespace sennit::derivatives
