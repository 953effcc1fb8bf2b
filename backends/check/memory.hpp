#pragma once

#include <algorithm>
#include <cstdlib>

#include "check/history.hpp"
#include "runtime/backend.hpp"

namespace sennit::checking {

/// An allocation of the `check` device, with what is known of its past.
struct Memory final : backend::Allocation {
  struct Free {
    void operator()(std::byte* block) const { std::free(block); }
  };
  /// Zeroed, and backed by pages only where it is used.
  using Block = std::unique_ptr<std::byte, Free>;

  static Memory& of(const detail::Region& region) { return static_cast<Memory&>(*region.allocation); }

  /// Null if the memory is the program's own.
  Block data;
  /// For each byte from `start` on: `is_written` or zero.
  Block written;
  History history;
};

inline constexpr std::byte is_written{1};

inline bool looks_for(const CheckOptions& options, Finding::Kind kind) {
  return std::find(options.ignored.begin(), options.ignored.end(), kind) == options.ignored.end();
}

}  // namespace sennit::checking
