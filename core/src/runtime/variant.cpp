#include "runtime/variant.hpp"

#include <algorithm>
#include <bit>

namespace sennit {
namespace {

using backend::Binding;

i64 extent_for(const ir::Signature& kernel, i64 items) { return items / std::max(kernel.group_size, 1); }

/// A CPU gathers with a 32-bit index that it scales by 8 at most.
i64 small_count(const ir::Array& array) {
  return ir::max_small_count /
         (array.element_bytes >> std::min(std::countr_zero<unsigned>(array.element_bytes), 3));
}

i64 points_of(std::span<const Binding> grid) {
  return static_cast<i64>(grid[0].value * grid[1].value * grid[2].value);
}

}  // namespace

backend::Variant detail::variant_for(const ir::Signature& kernel, i64 count,
                                     std::span<const Binding> bindings, const Traits& traits) {
  constexpr i64 many_items = 1 << 13;  // fewer do not repay a compilation
  backend::Variant variant{.small = count <= extent_for(kernel, ir::max_small_count),
                           .has_large_count = count > extent_for(kernel, ir::max_small_number)};
  const bool is_grid = kernel.grid_walk != ir::GridWalk::none;
  i64 items = is_grid ? points_of(bindings) : kernel.group_size == 0 ? count : 0;
  variant.is_ragged = is_grid && items >= many_items && 5 * groups_in_order(kernel, bindings) < 2 * count;
  // A short row may become one item, and there must be enough of those for all of a CPU's threads.
  if (variant.is_ragged && bindings[0].value <= ir::max_short_number && traits.kind == Traits::Kind::cpu)
    items /= static_cast<i64>(bindings[0].value);
  std::size_t next_short = 0;
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    const ir::Parameter& parameter = kernel.parameters[i];
    const u64 value = bindings[i].value;
    if (parameter.is_buffer()) {
      variant.small = variant.small && static_cast<i64>(value) <= small_count(kernel.arrays[parameter.array]);
      variant.aligned = variant.aligned && bindings[i].region->offset % 16 == 0;
    }
    if (parameter.shapes_indices && value > ir::max_small_number)
      variant.large_parameters |= __uint128_t{1} << i;
    if (parameter.is_period && value <= ir::max_tiny_number && traits.kind == Traits::Kind::cpu)
      variant.tiny_parameters |= __uint128_t{1} << i;
    if (parameter.may_be_short && items >= many_items && next_short < variant.short_values.size())
      variant.short_values[next_short++] = value <= ir::max_short_number ? value : 0;
  }
  return variant;
}

i64 detail::groups_in_order(const ir::Signature& kernel, std::span<const Binding> bindings) {
  return (points_of(bindings) + kernel.group_size - 1) / kernel.group_size;
}

ir::Kernel backend::specialise(ir::Kernel kernel, Variant variant) {
  if (variant.small)
    kernel.max_extent =
        extent_for(kernel, variant.has_large_count ? ir::max_small_count : ir::max_small_number);
  if (variant.is_ragged) kernel.grid_walk = ir::GridWalk::in_order;
  std::size_t next_short = 0;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    ir::Parameter& parameter = kernel.parameters[i];
    if (parameter.shapes_indices && (variant.large_parameters >> i & 1) == 0)
      parameter.most = (variant.tiny_parameters >> i & 1) != 0 ? ir::max_tiny_number : ir::max_small_number;
    if (!parameter.may_be_short || next_short == variant.short_values.size()) continue;
    if (const u8 value = variant.short_values[next_short++]) parameter.value = value;
  }
  for (ir::Array& array : kernel.arrays) {
    if (array.is_buffer() && variant.small) array.count = small_count(array);
    if (array.is_buffer() && variant.aligned) array.alignment = 16;
  }
  return kernel;
}

}  // namespace sennit
