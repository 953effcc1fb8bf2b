// Makes the adjoint, looks at what it turned out to need, and tries again with other choices if it lacks a
// value or has too many checkpoints.

#include <fmt/core.h>

#include <algorithm>

#include "derivatives/reverse/reverse.hpp"
#include "passes/passes.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

/// From fastest to smallest. Each stays at n log n up to at least 2^24 rounds.
constexpr std::array<Checkpoints, 3> plans{{{4, 7}, {2, 14}, {1, 24}}};
/// Lowering the collectives may take the rest.
constexpr i64 most_item_bytes = max_per_item_bytes - 512;
/// What every device has.
constexpr i64 least_shared_bytes = 32 << 10;

/// The source's accesses whose values the adjoint needs and cannot have.
std::vector<Id> find_lost(const Kernel& adjoint) {
  std::vector<Id> lost;
  for (const Array& array : adjoint.arrays) {
    if (array.label == Replay::lost_label) lost.push_back(static_cast<Id>(array.count));
  }
  return lost;
}

[[noreturn]] void refuse_lost(const Kernel& kernel, Id id) {
  const Array& array = kernel.array_of(kernel[id]);
  if (kernel[id].op == Op::atomic) {
    refuse(kernel, id,
           fmt::format(
               "the adjoint needs the old value of an atomic operation on '{}', or the one that it leaves, "
               "which depends on the order of the items; keep it in a buffer, and use it in a second launch",
               array.label));
  }
  const TraceError refusal = refusal_at(
      kernel, id,
      fmt::format("the adjoint needs a value that is read from '{}' after {} may have written it, and "
                  "keeping all those would take an unbounded tape; keep the value in a Var or a per-item "
                  "array, or read it in a later {}",
                  array.label, array.is_buffer() ? "the kernel" : "its phase",
                  array.is_buffer() ? "launch" : "phase"));
  const auto buffer = std::ranges::find(kernel.parameters, kernel[id].access.array, &Parameter::array);
  if (buffer == kernel.parameters.end()) throw TraceError(refusal);
  throw LostValue(refusal, buffer - kernel.parameters.begin());
}

/// Arrays that keep their own memory keep their labels, and `check` can tell where they are unwritten.
Kernel without_discards(const Kernel& kernel) {
  return rewrite(kernel, [&](Rewriter&, Id old) {
    return kernel[old].op == Op::discard ? std::optional(old) : std::nullopt;
  });
}

/// The phases of tiles still say what they do, but in what is traced and no more.
Kernel with_plain_tiles(const Kernel& kernel) {
  Kernel plain = passes::drop_tiles(kernel);
  for (std::size_t id = 0; id < plain.code.size(); ++id) plain.code[id].tile = kernel.code[id].tile;
  return plain;
}

}  // namespace

Kernel adjoint_of(const Kernel& kernel, const Request& request) {
  find_activity(kernel, request);  // refuses while each instruction is still beside its line
  const Kernel numbered = passes::number_values(with_plain_tiles(kernel));
  const Kernel settled = settle_extremes(numbered, find_activity(numbered, request));
  const Kernel expanded = passes::number_values(expand_collectives(settled, find_activity(settled, request)));
  std::set<int> forwarded;
  for (auto plan = plans.begin();;) {
    const Kernel marked = mark_overwritten(expanded, forwarded);
    const Kernel source = straighten_loops(marked, find_activity(marked, request));
    // Numbering frees a value from the variable that held it, which may then be dropped with its loop.
    Kernel adjoint = keep_needed(simplify_sums(keep_needed(reverse(source, request, *plan))));
    if (const std::vector<Id> lost = find_lost(adjoint); !lost.empty()) {
      const std::size_t tried = forwarded.size();
      for (const Id id : lost) forwarded.insert(source[id].access.array);
      if (forwarded.size() == tried) refuse_lost(source, lost[0]);
      continue;
    }
    adjoint = passes::drop_tiles(std::move(adjoint));
    const bool has_checkpoints = std::ranges::any_of(
        adjoint.arrays, [](const Array& array) { return array.label.starts_with(checkpoints_label); });
    adjoint = adjoint.shared_bytes() > least_shared_bytes / 2 ? passes::share_arrays(std::move(adjoint))
                                                              : without_discards(adjoint);
    const int copies = request.is_inner ? 2 : 1;
    const bool has_room = copies * adjoint.per_item_bytes() <= most_item_bytes &&
                          copies * adjoint.shared_bytes() <= least_shared_bytes;
    if (has_checkpoints && !has_room && ++plan != plans.end()) continue;
    require_room(kernel, adjoint, most_item_bytes);
    return adjoint;
  }
}

}  // namespace sennit::derivatives
