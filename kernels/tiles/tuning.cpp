// The GPU figures were tuned on an H100, and the CPU figures on AVX2 and AVX-512 cores.

#include <algorithm>

#include "sennit/kernels/tiling.hpp"

namespace sennit {
namespace {

bool is_cpu(const Traits& traits) { return traits.kind == Traits::Kind::cpu; }
int values_in(int bytes, int value_bytes) { return std::max(bytes / value_bytes, 1); }
int at_most(int items, const Traits& traits) { return std::min(items, traits.max_group_size); }

Tiling usual_for_reduce(const Traits& traits, int value_bytes) {
  if (is_cpu(traits)) {
    return {.items = at_most(values_in(4 * traits.vector_bytes, value_bytes), traits),
            .rows = 4,
            .run = 1,
            .max_groups = 256};
  }
  return {.items = at_most(256, traits),
          .rows = 4,
          .run = values_in(16, value_bytes),
          .max_groups = 32 * traits.compute_units};
}

Tiling usual_for_scan(const Traits& traits, int value_bytes) {
  if (is_cpu(traits))
    return {.items = at_most(1024, traits), .rows = 1, .run = std::min(values_in(64, value_bytes), 16)};
  // Without subgroups, each run's total passes through shared memory.
  const int rows = traits.subgroup_width > 1 ? 8 : 2;
  return {.items = at_most(256, traits),
          .rows = value_bytes > 16 ? 1 : rows,
          .run = std::min(values_in(16, value_bytes), 4)};
}

Tiling usual_for_select(const Traits& traits, int value_bytes) {
  if (is_cpu(traits)) return {.items = at_most(512, traits), .rows = 1, .run = 32};
  const int run = values_in(16, value_bytes);
  return {.items = at_most(256, traits), .rows = std::min(32 / run, 8), .run = run};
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

}  // namespace sennit
