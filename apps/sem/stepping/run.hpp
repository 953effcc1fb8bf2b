#pragma once

#include <array>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "sem/device/coupling.hpp"
#include "sem/device/domain.hpp"
#include "sem/grid/setup.hpp"
#include "sem/stepping/blow_up_watch.hpp"
#include "sem/stepping/recorder.hpp"
#include "sennit/recording.hpp"

namespace sennit::sem {

/// One wavefield in all media, with its sources and its stations.
class Run {
public:
  /// All that belongs to one medium.
  struct Part {
    const Grid& grid;
    Recorder recorder;
    std::unique_ptr<Domain> domain;
  };
  enum class Moment : std::uint8_t { before, after };
  /// Queues more work on the device's stream around a step.
  using Hook = std::function<void(std::int64_t step, Moment moment)>;

  enum class Kind : std::uint8_t { forward, adjoint, recorded_adjoint };

  /// If there is a run `like` it, their tables are shared.
  Run(const Setup& setup, Sources sources, Kind kind, const Run* like = nullptr);

  std::vector<Part>& parts() { return parts_; }
  /// Null if this rank has none of it.
  Domain* domain_of(Medium medium) const;
  /// Null if this rank has no sea floor.
  Coupling* coupling() const { return coupling_.get(); }
  std::int64_t steps_done() const { return steps_done_; }
  std::vector<Seismogram> seismograms() const;
  std::size_t device_bytes() const;
  /// Over all ranks, which all call this.
  Products products(Medium medium) const;

  const Sources& sources() const { return sources_; }
  /// The factor by which the sources, and so the wavefield, are too strong on the device. Seismograms are
  /// not.
  double gain() const { return gain_; }
  void set_gain(double gain);

  /// Steps that were taken before are not recorded again, nor those past NSTEP.
  void advance_to(std::int64_t end, const Hook& hook = {});
  /// Says that the device now holds the state of an earlier step.
  void rewind(std::int64_t step) { steps_done_ = step; }
  /// Goes back to the first step, from which the recorded steps can be replayed.
  void restart();
  /// Says that the device and the recorders now hold the state of some step.
  void resume(std::int64_t step);

private:
  double amplitude(std::size_t source, std::int64_t step) const;
  void tabulate(std::int64_t first, int steps);
  void queue_step(const Stream& stream, int step_in_block, bool is_watched);
  void queue_block(int steps, const Hook& hook);
  void record();
  bool is_watch_due(std::int64_t steps_done) const;
  void watch();

  const Setup& setup_;
  Sources sources_;
  double gain_ = 1;
  /// An adjoint run is never differenced.
  bool differenced_;
  int block_steps_;
  std::vector<Part> parts_;
  std::unique_ptr<Coupling> coupling_;
  BlowUpWatch watch_;

  std::vector<double> amplitudes_;
  std::int64_t first_tabulated_ = 0;
  /// By their first step in the block, by `odd_step_` (with attenuation, two arrays take turns), and by
  /// whether the last step is watched.
  std::map<std::tuple<int, bool, bool>, Recording> recordings_;
  bool odd_step_ = false;

  std::int64_t steps_done_ = 0;
  std::int64_t steps_recorded_ = 0;
  std::int64_t steps_watched_ = 0;
};

}  // namespace sennit::sem
