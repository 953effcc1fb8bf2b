#pragma once

#include "sem/survey/survey.hpp"

namespace sennit::waves {
struct Tuning;
}

namespace sennit::sem {

/// Where a run with attenuation has memory variables. Checkpoints store these numbers.
enum class Memory : std::uint8_t {
  in_every_solid,     ///< Even in those of the highest Q.
  in_lossy_elements,  ///< Even where they could be at the shared points.
  least,
};

/// What has changed in a model. The mass of a solid does not depend on its speeds.
enum class ModelChange : std::uint8_t { speeds, all };

struct SolverOptions {
  int order = 4;
  bool double_precision = false;
  Warn warn = [](const std::string&) {};
  const waves::Tuning* tuning = nullptr;  ///< In place of the one that the device's traits suggest.
  /// Forces are summed in one order, so that seismograms have the same bits on every device and thread count.
  bool reproducible = false;
  /// The device holds the wavefield's change over one step, and the stations add that up. Their seismograms
  /// then have far less rounding noise. There is no `start_from` and no energy.
  bool differenced = false;
  /// A differenced run adds up the whole wavefield too, for snapshots of displacement or of a solid's
  /// pressure.
  bool summed = false;
  Locate locate = Locate::exact;
  Memory memory = Memory::least;
};

}  // namespace sennit::sem
