// The GPU figures were tuned on an H100, and the CPU figures on AVX2 and AVX-512 cores.

#include <algorithm>

#include "sennit/kernels/tiling.hpp"

namespace sennit {
namespace {

/// Not 1024: the rows of a per-item array would then lie 4 KiB apart, and evict each other from the cache.
constexpr int cpu_items = 1008;
constexpr int gpu_items = 256;

bool is_cpu(const Traits& traits) { return traits.kind == Traits::Kind::cpu; }
int values_in(int bytes, int value_bytes) { return std::max(bytes / value_bytes, 1); }
int at_most(int items, const Traits& traits) { return std::min(items, traits.max_group_size); }

/// A GPU's selection with up to `max_rows` rows, if each value takes `shared_per_value` bytes. It may have no
/// rows.
Tiling select_within(const Traits& traits, int value_bytes, int max_rows, int shared_per_value) {
  constexpr i64 most_shared = 56 << 10;  // so that four groups fit a compute unit
  constexpr i64 for_collectives = 4 << 10;
  const int items = at_most(gpu_items, traits);
  const int run = values_in(32, value_bytes);
  const i64 row_bytes = items * (run * shared_per_value + 4);  // a scan without subgroups takes 4 bytes a run
  const i64 rows = (std::min(traits.shared_bytes, most_shared) - for_collectives) / row_bytes;
  return {.items = items, .rows = static_cast<int>(std::min<i64>(rows, max_rows)), .run = run};
}

Tiling usual_for_reduce(const Traits& traits, int value_bytes) {
  if (is_cpu(traits)) {
    return {.items = at_most(values_in(4 * traits.vector_bytes, value_bytes), traits),
            .rows = 4,
            .run = 1,
            .max_groups = 256};
  }
  return {.items = at_most(gpu_items, traits),
          .rows = 2,
          .run = values_in(16, value_bytes),
          .max_groups = 32 * traits.compute_units};
}

Tiling usual_for_scan(const Traits& traits, int value_bytes) {
  // Without subgroups, each run's total passes through shared memory.
  const int fitting = values_in(static_cast<int>(traits.shared_bytes / 2), value_bytes);
  const int items = at_most(std::min(is_cpu(traits) ? cpu_items : gpu_items, fitting), traits);
  // A thread that waits for no other takes small tiles, so that its reading and writing overlap.
  if (is_cpu(traits))
    return {.items = traits.compute_units == 1 ? std::min(items, 16) : items,
            .rows = 1,
            .run = std::min(values_in(64, value_bytes), 16)};
  const int rows = traits.subgroup_width >= 32 ? 8 : 2;
  return {
      .items = items, .rows = value_bytes > 16 ? 1 : rows, .run = std::min(values_in(16, value_bytes), 4)};
}

Tiling usual_for_select(const Traits& traits, int value_bytes) {
  if (!is_cpu(traits)) return select_within(traits, value_bytes, 8, sizeof(u16));
  const bool has_room = traits.shared_bytes >= 128 << 10;  // OpenCL on a CPU may have only 32 KiB
  return {.items = at_most(has_room ? cpu_items : cpu_items / 3, traits),
          .rows = 1,
          .run = 32,
          .lists_in_order = true};
}

Tiling remembered_or(const Tiling& usual, const Traits& traits, std::string_view operation, int value_bytes) {
  return usual.with(
      remembered_tuning(traits, Tiling::tuning_name(operation, value_bytes), usual.as_tuning()));
}

}  // namespace

std::string Tiling::tuning_name(std::string_view operation, int value_bytes) {
  return std::string(operation) + '/' + std::to_string(value_bytes);
}

Tiling Tiling::for_reduce(const Traits& traits, int value_bytes) {
  return remembered_or(usual_for_reduce(traits, value_bytes), traits, "reduce", value_bytes);
}

Tiling Tiling::for_scan(const Traits& traits, int value_bytes) {
  return remembered_or(usual_for_scan(traits, value_bytes), traits, "scan", value_bytes);
}

Tiling Tiling::for_select(const Traits& traits, int value_bytes) {
  return remembered_or(usual_for_select(traits, value_bytes), traits, "select", value_bytes);
}

std::optional<Tiling> Tiling::for_staged_select(const Traits& traits, int value_bytes) {
  if (is_cpu(traits)) return std::nullopt;  // the tile is still in the core's cache
  const Tiling tiling = select_within(traits, value_bytes, 4, value_bytes + static_cast<int>(sizeof(u16)));
  if (tiling.rows <= 0) return std::nullopt;
  return remembered_or(tiling, traits, "staged select", value_bytes);
}

}  // namespace sennit
