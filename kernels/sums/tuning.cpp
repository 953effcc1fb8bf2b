#include "sums/tuning.hpp"

#include <algorithm>

namespace sennit::sums {
namespace {

/// A few groups for each thread even out the load; one thread has nothing to even out.
int cpu_groups(const Traits& traits) { return traits.compute_units == 1 ? 1 : 4 * traits.compute_units; }

}  // namespace

Tuning keyed_tuning(const Traits& traits) {
  constexpr i64 bookkeeping_bytes = 2 << 10;
  const i64 available = traits.shared_bytes - bookkeeping_bytes;
  if (traits.kind == Traits::Kind::cpu) {
    return {.chunks = 4,
            .groups = cpu_groups(traits),
            .min_group_rows = 1 << 14,
            .shared_bytes = std::min<i64>(available, 512 << 10),
            .cache_places = 2048,
            .whole_copies = traits.compute_units};
  }
  // One large group a multiprocessor, which leaves the first-level cache enough for the loads in flight.
  const i64 shared_bytes = std::min<i64>(available, 192 << 10);
  return {.group = {std::min(traits.max_group_size, 1024), 1},
          .chunk_bytes = 16,
          .chunks = 4,
          .groups = traits.compute_units,
          .min_group_rows = 1 << 14,
          .shared_bytes = shared_bytes,
          .max_copies = 128,
          .cache_copies = 8,
          .cache_places = static_cast<int>(shared_bytes / 24),
          .max_slices = 7};
}

Tuning histogram_tuning(const Traits& traits, int real_bytes) {
  Tuning tuning = keyed_tuning(traits);
  if (traits.kind == Traits::Kind::gpu) return tuning;
  tuning.group = {std::min(traits.vector_bytes / real_bytes, 8)};  // bins are found in vectors
  tuning.chunks = tuning.group.items;  // cores with wider vectors have more registers too
  tuning.prefetch_rows = 1024;
  tuning.has_spare_cell = true;
  return tuning;
}

Tuning whole_tuning(const Traits& traits) {
  if (traits.kind == Traits::Kind::cpu) {
    return {.group = {std::max(traits.vector_bytes / 8, 2)},
            .chunks = 8,
            .groups = cpu_groups(traits),
            .min_group_rows = 1 << 15,
            .shared_bytes = 1 << 10};
  }
  return {.group = {std::min(traits.max_group_size, 512), 2},
          .chunk_bytes = 16,
          .chunks = 4,
          .groups = 8 * traits.compute_units,
          .min_group_rows = 1 << 14,
          .shared_bytes = 9 << 10,
          .max_copies = 32};
}

}  // namespace sennit::sums
