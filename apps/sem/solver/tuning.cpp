#include "sem/solver/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sennit::sem {
namespace {

int real_bytes_of(bool double_precision) { return double_precision ? sizeof(double) : sizeof(float); }

/// One element to a vector lane, and chunks that stay in a core's own cache.
TuningSearch cpu_search(const Traits& traits, int real_bytes) {
  const int lanes = std::max(1, traits.vector_bytes / real_bytes);
  return {.usual = {{"elements", lanes}, {"chunk_elements", 256}, {"prefetch", 1}},
          .choices = {{"elements", {std::max(lanes / 2, 1), lanes, 2 * lanes}},
                      {"chunk_elements", {64, 128, 256, 512}},
                      {"prefetch", {0, 1}}}};
}

Tuning cpu_tuning(const Traits& traits, const Physics& physics, const sennit::Tuning& choices) {
  BatchLayout layout{.points_per_edge = physics.order + 1, .elements = std::max(1, choices.at("elements"))};
  while (layout.elements > 1 && layout.items() > traits.max_group_size) layout.elements /= 2;
  return {.layout = layout,
          .most_chunk_batches = std::max(1, choices.at("chunk_elements") / layout.elements),
          .fewest_chunks = 32 * traits.compute_units,
          .coloured = true,
          .prefetch = choices.at("prefetch") != 0};
}

/// As many elements as fill four subgroups.
TuningSearch gpu_search() {
  return {.usual = {{"items", 128}, {"resident_groups", 0}, {"elements_adjacent", 0}},
          .choices = {
              {"items", {64, 128, 192, 256}}, {"resident_groups", {0, 4, 6}}, {"elements_adjacent", {0, 1}}}};
}

/// The shared memory must hold the two fields of an adjoint run.
Tuning gpu_tuning(const Traits& traits, const Physics& physics, int real_bytes,
                  const sennit::Tuning& choices) {
  constexpr int bank_bytes = 128;
  BatchLayout layout{.points_per_edge = physics.order + 1,
                     .elements_adjacent = choices.at("elements_adjacent") != 0,
                     .banks = bank_bytes / real_bytes};
  const auto shared_bytes = [&] {
    const i64 derivatives = ElementDerivatives<float>::shared_bytes(layout, 2 * physics.components());
    const i64 coefficients = (physics.element_coefficients() + layout.columns()) * layout.elements;
    return (derivatives / i64{sizeof(float)} + coefficients) * real_bytes;
  };
  layout.elements = std::max(1, std::min(choices.at("items"), traits.max_group_size) / layout.columns());
  while (layout.elements > 1 && shared_bytes() > traits.shared_bytes) --layout.elements;
  return {
      .layout = layout, .row_alignment = 32 / real_bytes, .resident_groups = choices.at("resident_groups")};
}

}  // namespace

TuningSearch tuning_search(const Traits& traits, const Physics& physics, bool double_precision) {
  const int real_bytes = real_bytes_of(double_precision);
  TuningSearch search = traits.kind == Traits::Kind::cpu ? cpu_search(traits, real_bytes) : gpu_search();
  const char* kind = physics.medium == Medium::fluid ? "acoustic"
                     : physics.shear_memory          ? "attenuating"
                                                     : "elastic";
  search.name = fmt::format("{} wave/{}/{}", kind, physics.order, real_bytes);
  search.usual = remembered_tuning(traits, search.name, search.usual);
  return search;
}

Tuning tuning_for(const Traits& traits, const Physics& physics, bool double_precision,
                  const sennit::Tuning& choices) {
  return traits.kind == Traits::Kind::cpu
             ? cpu_tuning(traits, physics, choices)
             : gpu_tuning(traits, physics, real_bytes_of(double_precision), choices);
}

Tuning tuning_for(const Traits& traits, const Physics& physics, bool double_precision) {
  return tuning_for(traits, physics, double_precision,
                    tuning_search(traits, physics, double_precision).usual);
}

}  // namespace sennit::sem
