#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "sem/case/case.hpp"
#include "sem/solver/survey.hpp"

namespace sennit::sem {

/// The adjoint sources in a folder of SPECFEM3D's .adj files, for every station of the case.
std::vector<Seismogram> read_adjoint_sources(const std::filesystem::path& folder, const Case& simulation,
                                             const Survey& survey);

/// The text seismograms in `folder` that a run of the case also records, on their own time axes.
std::vector<Seismogram> read_observed(const std::filesystem::path& folder, const Case& simulation,
                                      const Survey& survey, const Warn& warn);

enum class MisfitKind : std::uint8_t {
  waveform,     ///< Half the integral of the squared difference.
  travel_time,  ///< Half the sum of the squared delays, each from the cross-correlation of a station's
                ///< components.
};

struct Misfit {
  double value = 0;
  std::size_t missing_delays = 0;  ///< Left out, because the cross-correlation has no peak above zero.
  std::vector<Seismogram>
      adjoint_sources;  ///< The derivative of `value` by each synthetic sample, per unit time.
};

/// Measures those of `synthetic` that were observed, over the times that were. Both are sorted by station,
/// quantity and component.
Misfit measure_misfit(MisfitKind kind, std::span<const Seismogram> synthetic,
                      std::span<const Seismogram> observed);

}  // namespace sennit::sem
