#include "derivatives/tape/tape_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::detail {
namespace {

/// Whether a value and its shadow are those of a use, or the same slices of what those are slices of.
template <class Use>
bool is_paired_as(const Use& use, const Region& value, const Region& shadow) {
  return use.value.allocation == value.allocation && use.shadow.allocation == shadow.allocation &&
         use.value.offset - use.shadow.offset == value.offset - shadow.offset;
}

[[noreturn]] void refuse_use(std::string_view work, std::string_view label, std::string_view problem) {
  throw Error(fmt::format("tape, '{}': '{}' {}", work, label, problem));
}

}  // namespace

void TapeWatch::before(std::string_view work, std::span<const TapeAccess> accesses) {
  for (const TapeAccess& access : accesses) notice_writes(access.value);
  for (const TapeAccess& access : accesses) {
    for (const TapeAccess& other : accesses) {
      if (access.shadow && overlap(*access.shadow, other.value)) {
        refuse_use(
            work, access.label,
            fmt::format("has a shadow that overlaps '{}'; a shadow needs its own memory", other.label));
      }
    }
    check(work, access);
    note(access);
  }
}

void TapeWatch::after(std::span<const TapeAccess> accesses) {
  for (const TapeAccess& access : accesses) {
    if (Memory* memory = find(access.value)) memory->writes = access.value.allocation->writes;
  }
}

TapeWatch::Memory* TapeWatch::find(const Region& region) {
  const auto found = watched_.find(region.allocation.get());
  return region.allocation && found != watched_.end() ? &found->second : nullptr;
}

/// Writes are counted for a whole allocation, so one to any slice counts against all.
void TapeWatch::notice_writes(const Region& value) {
  Memory* memory = find(value);
  if (memory == nullptr || memory->writes == value.allocation->writes) return;
  memory->writes = value.allocation->writes;
  for (Use& use : memory->as_value) use.is_stale = true;
}

void TapeWatch::check(std::string_view work, const TapeAccess& access) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) refuse_use(work, access.label, problem);
  };
  const auto agrees_with = [&](const Use& use) {
    return !(use.is_result || access.is_written) || is_paired_as(use, access.value, *access.shadow);
  };
  if (const Memory* memory = find(access.value)) {
    for (const Use& use : memory->as_value) {
      if (!overlap(use.value, access.value)) continue;
      require(access.shadow || !use.is_result || (use.shadow.bytes == 0 && !access.is_read),
              "holds a result of the tape, and has no shadow here; pass its Dual, here and where it is "
              "written, or one with an empty shadow to take it as a constant");
      if (!access.has_shadow()) continue;
      require(!use.is_stale,
              "was written without its shadow since the tape began to use it, so the gradient would be "
              "wrong; write it by tape.launch, tape.copy or tape.fill, as a Dual");
      require(agrees_with(use),
              "had another shadow earlier on the tape; keep a result and its shadow together");
    }
  }
  if (const Memory* memory = access.has_shadow() ? find(*access.shadow) : nullptr) {
    for (const Use& use : memory->as_shadow) {
      require(!overlap(use.shadow, *access.shadow) || agrees_with(use),
              "shares its shadow with another argument on the tape; give each result a shadow of its own");
    }
  }
}

void TapeWatch::note(const TapeAccess& access) {
  if (Memory* memory = access.is_written && !access.has_shadow() ? find(access.value) : nullptr) {
    for (Use& use : memory->as_value) use.is_stale |= overlap(use.value, access.value);
  }
  if (!access.has_shadow() && !access.loses_derivatives) return;
  const Use made{access.value, access.shadow.value_or(Region{}), access.is_written, !access.has_shadow()};
  const auto is_same = [&](const Use& use) {
    return is_paired_as(use, made.value, made.shadow) && use.shadow.offset == made.shadow.offset &&
           use.value.bytes == made.value.bytes && use.shadow.bytes == made.shadow.bytes;
  };
  for (const auto& [region, list] :
       {std::pair{&made.value, &Memory::as_value}, {&made.shadow, &Memory::as_shadow}}) {
    if (!region->allocation || region->bytes == 0) continue;
    const Memory fresh{region->allocation->writes};
    std::vector<Use>& uses = watched_.try_emplace(region->allocation.get(), fresh).first->second.*list;
    const auto same = std::ranges::find_if(uses, is_same);
    (same != uses.end() ? *same : uses.emplace_back(made)).is_result |= made.is_result;
  }
}

void TapeWatch::forget(const TapeArgument& replaced) {
  Memory* memory = find(replaced.value);
  if (memory == nullptr) return;
  // With another shadow, the gradient by the new value could be taken for that by the old.
  std::erase_if(memory->as_value, [&](const Use& use) {
    return lies_within(use.value, replaced.value) &&
           (use.shadow.bytes == 0 || is_paired_as(use, replaced.value, *replaced.shadow));
  });
}

void TapeWatch::keep_only(std::span<const AnyBuffer> kept) {
  const auto is_dropped = [&](const Use& use) {
    return std::ranges::none_of(
        kept, [&](const AnyBuffer& each) { return each.bytes.region().allocation == use.value.allocation; });
  };
  for (auto& [allocation, memory] : watched_) {
    std::erase_if(memory.as_value, is_dropped);
    std::erase_if(memory.as_shadow, is_dropped);
  }
  std::erase_if(watched_, [](const auto& entry) {
    return entry.second.as_value.empty() && entry.second.as_shadow.empty();
  });
}

}  // namespace sennit::detail
