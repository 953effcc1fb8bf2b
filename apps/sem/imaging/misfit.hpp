#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sem/imaging/filter.hpp"
#include "sem/imaging/observed.hpp"

namespace sennit::sem {

enum class MisfitKind : std::uint8_t {
  waveform,     ///< Half the integral of the squared difference.
  travel_time,  ///< Half the squared delay, from the cross-correlation of a station's components together.
};

struct MisfitOptions {
  MisfitKind kind = MisfitKind::waveform;
  std::optional<FrequencyBand> band{};
  bool observed_is_filtered = false;  ///< Only the synthetics are given the band.
};

struct Misfit {
  double value = 0;  ///< The weighted sum over all windows.
  /// The sums of the squares of all that was compared.
  double synthetic_energy = 0;
  double observed_energy = 0;
  double residual_energy = 0;
  /// The derivative of `value` by each synthetic sample, per unit time.
  std::vector<Seismogram> adjoint_sources;
};

/// Measures those of `synthetic` that were observed, over the times that were. Both are sorted by station,
/// quantity and component. Throws if there is no delay to measure in some window.
Misfit measure_misfit(const MisfitOptions& options, std::span<const Seismogram> synthetic,
                      std::span<const Observation> observed);

}  // namespace sennit::sem
