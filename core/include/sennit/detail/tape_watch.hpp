#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "sennit/detail/argument.hpp"

namespace sennit::detail {

/// Refuses what would break a tape's chain of gradients: a buffer with a shadow that something else has
/// written since the tape last used it, and a result that comes back without its shadow.
class TapeWatch {
public:
  enum class Shadow : u8 { given, empty, missing };

  /// Call it for each buffer of some work, before the work.
  void before(std::string_view work, std::string_view label, const Region& value, Shadow shadow,
              bool is_written);
  /// And this for each that it wrote, afterwards.
  void after(const Region& value);

  /// The value is about to be replaced as a whole.
  void forget(const Region& value);
  /// Forgets all but what lies in these allocations.
  void keep_only(const std::vector<Region>& kept);

private:
  struct Use {
    Region value;
    bool is_result;
    bool is_stale = false;
  };
  struct Memory {
    u64 writes = 0;
    std::vector<Use> uses;
  };

  std::map<const backend::Allocation*, Memory> watched_;
};

}  // namespace sennit::detail
