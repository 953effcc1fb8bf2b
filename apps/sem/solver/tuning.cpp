#include "sem/solver/tuning.hpp"

#include <algorithm>

namespace sennit::sem {
namespace {

/// One element to a vector lane, and chunks that stay in a core's own cache.
Tuning cpu_tuning(const Traits& traits, const Physics& physics, int real_bytes) {
  constexpr int chunk_elements = 256;
  BatchLayout layout{.points_per_edge = physics.order + 1,
                     .elements = std::max(1, traits.vector_bytes / real_bytes)};
  while (layout.elements > 1 && layout.items() > traits.max_group_size) layout.elements /= 2;
  return {.layout = layout,
          .most_chunk_batches = chunk_elements / layout.elements,
          .fewest_chunks = 32 * traits.compute_units,
          .coloured = true,
          .prefetch = true};
}

/// As many elements as fill four subgroups, if the shared memory can hold the two fields of an adjoint run.
Tuning gpu_tuning(const Traits& traits, const Physics& physics, int real_bytes) {
  constexpr int group_items = 128;
  constexpr int bank_bytes = 128;
  BatchLayout layout{
      .points_per_edge = physics.order + 1, .elements_adjacent = false, .banks = bank_bytes / real_bytes};
  const auto shared_bytes = [&] {
    const i64 derivatives = ElementDerivatives<float>::shared_bytes(layout, 2 * physics.components());
    const i64 coefficients = (physics.element_coefficients() + layout.columns()) * layout.elements;
    return (derivatives / i64{sizeof(float)} + coefficients) * real_bytes;
  };
  layout.elements = std::max(1, std::min(group_items, traits.max_group_size) / layout.columns());
  while (layout.elements > 1 && shared_bytes() > traits.shared_bytes) --layout.elements;
  return {.layout = layout, .row_alignment = 32 / real_bytes};
}

}  // namespace

Tuning tuning_for(const Traits& traits, const Physics& physics, bool double_precision) {
  const int real_bytes = double_precision ? sizeof(double) : sizeof(float);
  return traits.kind == Traits::Kind::cpu ? cpu_tuning(traits, physics, real_bytes)
                                          : gpu_tuning(traits, physics, real_bytes);
}

}  // namespace sennit::sem
