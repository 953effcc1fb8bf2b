#pragma once

#include <span>
#include <vector>

#include "sem/device/readings.hpp"
#include "sem/device/state.hpp"
#include "sem/survey/survey.hpp"

namespace sennit::sem {

inline int components_of(Quantity quantity) { return quantity == Quantity::pressure ? 1 : 3; }

/// The length of a seismogram after some steps.
inline std::int64_t samples_in(const Settings& settings, std::int64_t steps) {
  return (steps + settings.sample_stride - 1) / settings.sample_stride;
}

/// A component of a quantity at the time of a step, from the readings before and after that step.
double sample(const Settings& settings, Medium medium, Quantity quantity, int component,
              const Readings& before, const Readings& after);

/// Turns the readings of one medium's stations into seismograms.
class Recorder {
public:
  /// `stations` are indices into `Case::stations`. If `differenced`, readings are changes since the step
  /// before.
  Recorder(const Settings& settings, double start_time, Medium medium, std::vector<std::size_t> stations,
           bool differenced);

  /// Takes the readings from before the first step, if they are not zero.
  void start_from(std::span<const Readings> readings) { latest_.assign(readings.begin(), readings.end()); }
  /// Takes the readings of every station after each step from `first_step` on, in a wavefield that is `gain`
  /// times too strong.
  void add(std::int64_t first_step, std::span<const Readings> readings, double gain);

  void append_seismograms(std::vector<Seismogram>& seismograms) const;

  /// Saves or restores the state after so many steps.
  void move_state(RecordMover& stations, std::int64_t steps_done);

private:
  void add_station(std::size_t station, std::int64_t first_step, std::span<const Readings> readings,
                   double gain);

  const Settings& settings_;
  Medium medium_;
  bool differenced_;
  std::vector<std::size_t> stations_;
  std::vector<Readings> latest_;
  std::vector<Seismogram> seismograms_;  ///< The same number for each station.
};

}  // namespace sennit::sem
