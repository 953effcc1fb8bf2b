#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sem/imaging/filter.hpp"
#include "sem/imaging/observed.hpp"
#include "sem/output/comparison.hpp"

namespace sennit::sem {

enum class MisfitKind : std::uint8_t {
  waveform,     ///< Half the integral of the squared difference.
  travel_time,  ///< Half the squared delay, from the cross-correlation of a station's components together.
  envelope,     ///< Half the integral of the squared difference of the envelopes.
};

struct MisfitOptions {
  MisfitKind kind = MisfitKind::waveform;
  std::optional<FrequencyBand> band{};
  bool observed_is_filtered = false;  ///< Only the synthetics are given the band.
};

/// From the words of --misfit.
MisfitKind misfit_kind_named(std::string_view name);
/// From those of --band. Throws unless a run with this DT can have that band, and warns if its mesh cannot.
FrequencyBand checked_band(double lowest, double highest, double dt, double shortest_period,
                           const Warn& warn);

struct Misfit {
  double value = 0;  ///< The weighted sum over all windows.
  /// The sums of the squares of all that was compared.
  double synthetic_energy = 0;
  double observed_energy = 0;
  double residual_energy = 0;
  /// Of the stations whose data are 10^7 times fainter than their synthetics, but not zero: the largest
  /// synthetic energy, and a file of that station.
  std::pair<double, std::filesystem::path> too_faint;
  /// The derivative of `value` by each synthetic sample, per unit time.
  std::vector<Seismogram> adjoint_sources;
};

/// Measures those of `synthetic` that were observed, over the times that were. Both are sorted by station,
/// quantity and component. Throws if there is no delay to measure in some window.
Misfit measure_misfit(const MisfitOptions& options, std::span<const Seismogram> synthetic,
                      std::span<const Observation> observed);

/// The adjoint sources, or none if the residual of all ranks is no more than the rounding of data that were
/// stored as floats. Throws if the sizes of data and synthetics are too far apart for any model to explain.
std::vector<Seismogram> checked_adjoint_sources(const MisfitOptions& options, Misfit misfit, Ranks& ranks);

/// The filtered synthetics and data of each station, over the times that they share.
Comparison compare_with_observed(const MisfitOptions& options, std::span<const Seismogram> synthetic,
                                 std::span<const Observation> observed, const Case& simulation);

}  // namespace sennit::sem
