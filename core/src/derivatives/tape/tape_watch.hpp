#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "sennit/tape.hpp"

namespace sennit::detail {

inline bool lies_within(const Region& part, const Region& whole) {
  return part.allocation == whole.allocation && whole.offset <= part.offset &&
         part.offset + part.bytes <= whole.offset + whole.bytes;
}

/// What a piece of work on a tape does with one buffer. A scalar has only its shadow.
struct TapeAccess : TapeArgument {
  std::string_view label;
  bool is_read = false;
  bool is_written = false;
  /// Whether it is given values that have derivatives, and has no `Dual` to pass those on.
  bool loses_derivatives = false;

  bool has_shadow() const { return shadow && shadow->bytes > 0; }
};

/// Refuses what would break a tape's chain of gradients. A gradient gets from the work that reads a result to
/// the work that wrote it only if both have the same shadow, which nothing else has, and if nothing else
/// writes the result in between.
class TapeWatch {
public:
  void before(std::string_view work, std::span<const TapeAccess> accesses);
  void after(std::span<const TapeAccess> accesses);

  /// The value is about to be replaced as a whole, so what has happened to it does not matter.
  void forget(const TapeArgument& replaced);
  /// Forgets all values outside these buffers' allocations.
  void keep_only(std::span<const AnyBuffer> kept);
  /// Tells allocations apart, even from those that had their address before.
  std::size_t number_of(const Region& region) {
    return numbers_.try_emplace(region.allocation, numbers_.size()).first->second;
  }

private:
  struct Use {
    Region value;
    /// Empty for a result whose derivatives were lost.
    Region shadow;
    bool is_result;
    /// Whether the value has been written without this shadow.
    bool is_stale;
  };
  /// Of one allocation.
  struct Memory {
    u64 writes = 0;
    std::vector<Use> as_value;
    std::vector<Use> as_shadow;
  };

  Memory* find(const Region& region);
  void notice_writes(const Region& value);
  void check(std::string_view work, const TapeAccess& access);
  void note(const TapeAccess& access);

  std::map<const backend::Allocation*, Memory> watched_;
  std::map<std::weak_ptr<const backend::Allocation>, std::size_t, std::owner_less<>> numbers_;
};

}  // namespace sennit::detail
