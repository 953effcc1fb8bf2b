#include "sennit/detail/tape_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::detail {

void TapeWatch::before(std::string_view work, std::string_view label, const Region& value, Shadow shadow,
                       bool is_written) {
  if (!value.allocation || value.bytes == 0) return;
  if (shadow != Shadow::given && !watched_.contains(value.allocation.get())) return;
  Memory& memory = watched_[value.allocation.get()];
  // Writes are counted for a whole allocation, so one to any slice counts against all.
  const u64 writes = value.allocation->writes;
  const bool was_written = std::exchange(memory.writes, writes) != writes;
  Use* same = nullptr;
  for (Use& use : memory.uses) {
    use.is_stale |= was_written;
    if (!overlap(use.value, value)) continue;
    if (shadow == Shadow::given && use.is_stale) {
      throw Error(fmt::format(
          "tape, '{}': the buffer of '{}' was written without its shadow since the tape last used it, "
          "so the gradient would be wrong; use tape.launch, tape.copy or tape.fill",
          work, label));
    }
    if (shadow == Shadow::missing && use.is_result) {
      throw Error(fmt::format(
          "tape, '{}': '{}' holds a result of the tape, and has no shadow here; pass its Dual, or "
          "one with an empty shadow to take it as a constant",
          work, label));
    }
    use.is_stale |= is_written && shadow != Shadow::given;
    if (use.value.offset == value.offset && use.value.bytes == value.bytes) same = &use;
  }
  if (shadow != Shadow::given) return;
  (same != nullptr ? *same : memory.uses.emplace_back(Use{value, false})).is_result |= is_written;
}

void TapeWatch::after(const Region& value) {
  if (const auto found = watched_.find(value.allocation.get()); found != watched_.end())
    found->second.writes = value.allocation->writes;
}

void TapeWatch::forget(const Region& value) {
  const auto found = watched_.find(value.allocation.get());
  if (found == watched_.end()) return;
  std::erase_if(found->second.uses, [&](const Use& use) {
    return value.offset <= use.value.offset &&
           use.value.offset + use.value.bytes <= value.offset + value.bytes;
  });
}

void TapeWatch::keep_only(const std::vector<Region>& kept) {
  std::erase_if(watched_, [&](const auto& entry) {
    return std::ranges::none_of(kept,
                                [&](const Region& each) { return each.allocation.get() == entry.first; });
  });
}

}  // namespace sennit::detail
