#include "waves/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "sennit/kernels/tunings.hpp"

namespace sennit::waves {
namespace {

int real_bytes_of(bool double_precision) { return double_precision ? sizeof(double) : sizeof(float); }

/// That of a batch, with the two wavefields of an attenuating or an adjoint run. `RodSums` take less than
/// the second.
i64 shared_bytes_of(const Tuning& tuning, const Physics& physics, int real_bytes) {
  const BatchLayout& layout = tuning.layout;
  const int fields = (tuning.fields_in_turn ? 1 : 2) * physics.components();
  const i64 derivatives = ElementDerivatives<float>::shared_bytes(layout, fields) / i64{sizeof(float)};
  return (derivatives + (physics.element_coefficients() + layout.columns()) * layout.elements) * real_bytes;
}

void fit_shared_memory(Tuning& tuning, const Traits& traits, const Physics& physics, int real_bytes) {
  const auto fits = [&] { return shared_bytes_of(tuning, physics, real_bytes) <= traits.shared_bytes; };
  int& elements = tuning.layout.elements;
  while (elements > 1 && !fits()) elements = traits.kind == Traits::Kind::cpu ? elements / 2 : elements - 1;
  tuning.fields_in_turn = !fits();
  if (fits()) return;
  throw std::runtime_error(
      fmt::format("an element of order {} in {} precision is too large for this device: it needs {} KiB of "
                  "on-chip memory, "
                  "and there are {}; lower --order{}, or choose another --device",
                  physics.order, real_bytes == sizeof(double) ? "double" : "single",
                  (shared_bytes_of(tuning, physics, real_bytes) + 1023) / 1024, traits.shared_bytes / 1024,
                  real_bytes == sizeof(double) ? ", leave out --double" : ""));
}

Tuning cpu_tuning(const Traits& traits, const Physics& physics, int real_bytes,
                  const sennit::Tuning& choices) {
  BatchLayout layout{.points_per_edge = physics.order + 1, .elements = std::max(1, choices.at("elements"))};
  while (layout.elements > 1 && layout.items() > traits.max_group_size) layout.elements /= 2;
  Tuning tuning{.layout = layout,
                .columns_in_turn = true,
                .fewest_chunks = 32 * traits.compute_units,
                .coloured = true,
                .prefetch = choices.at("prefetch") != 0};
  fit_shared_memory(tuning, traits, physics, real_bytes);
  tuning.most_chunk_batches = std::max(1, choices.at("chunk_elements") / tuning.layout.elements);
  return tuning;
}

Tuning gpu_tuning(const Traits& traits, const Physics& physics, int real_bytes,
                  const sennit::Tuning& choices) {
  constexpr int bank_bytes = 128;
  BatchLayout layout{.points_per_edge = physics.order + 1,
                     .elements_adjacent = choices.at("elements_adjacent") != 0,
                     .banks = bank_bytes / real_bytes};
  layout.elements = std::max(1, std::min(choices.at("items"), traits.max_group_size) / layout.columns());
  Tuning tuning{.layout = layout,
                .row_alignment = 32 / real_bytes,
                .mobility_apart = true,
                .rods = choices.at("rods") != 0,
                .rod_sums = choices.at("rod_sums") != 0,
                .prefetch_increments = choices.at("prefetch_increments") != 0,
                .finish_backwards = true,
                .finish_run = choices.at("finish_run"),
                .sweep_run = choices.at("sweep_run"),
                .fast_math = choices.at("fast_math") != 0,
                .resident_groups = choices.at("resident_groups")};
  fit_shared_memory(tuning, traits, physics, real_bytes);
  return tuning;
}

}  // namespace

Tuning tuning_for(const Traits& traits, const Physics& physics, bool double_precision) {
  const int real_bytes = real_bytes_of(double_precision);
  const bool is_heavy = physics.memory_factors() > 0 || physics.anisotropic;
  const char* kind = physics.stretches() > 0 ? (physics.is_fluid ? "acoustic layer" : "layer")
                     : physics.is_fluid      ? "acoustic"
                     : is_heavy              ? "attenuating"
                                             : "elastic";
  const auto tuning_of = traits.kind == Traits::Kind::cpu ? cpu_tuning : gpu_tuning;
  return tuning_of(traits, physics, real_bytes,
                   tunings::wave(traits, kind, physics.order, real_bytes).in_force());
}

}  // namespace sennit::waves
