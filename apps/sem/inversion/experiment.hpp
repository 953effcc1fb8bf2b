#pragma once

#include <memory>

#include "sem/imaging/misfit.hpp"
#include "sem/inversion/event_groups.hpp"
#include "sem/inversion/model_space.hpp"
#include "sem/solver/solver.hpp"
#include "sennit/device.hpp"

namespace sennit::sem {

struct NamedHash {
  std::string name;  ///< Of what it covers, in words for the user.
  std::uint64_t hash = 0;
};

/// The events of an inversion on one set-up of the mesh. Each group of ranks runs its share of the events.
/// All ranks make the same calls.
class Experiment {
public:
  struct Gradient {
    double misfit = 0;
    app::ParallelArray<double> values;  ///< By the `x` of the model space, in its inner product.
    app::ParallelArray<double>
        illumination;  ///< At each point, the sum of the sizes of the events' gradients.
  };

  /// Reads the case and the data, or makes those of --checkerboard. Throws if DT is not stable at the start.
  Experiment(const InvertOptions& options, Team& team);

  const Case& simulation() const { return case_; }
  const Survey& survey() const { return solver_->survey(); }
  const Device& device() const { return device_; }
  const ModelSpace& space() const { return space_; }
  const EventGroups& groups() const { return groups_; }
  std::size_t event_count() const { return folders_.size(); }
  std::size_t seismogram_count() const { return seismogram_count_; }
  /// Of the starting model, the events and their data.
  const std::vector<NamedHash>& hashes() const { return hashes_; }
  /// The `x` of the model that made the data; empty without --checkerboard.
  const Field& truth() const { return truth_; }

  /// The time that `measure` has taken so far.
  double seconds_on_events() const { return seconds_on_events_; }

  /// At each point: 0 within `radius` of any source, and rising smoothly to 1 at twice that distance.
  Field source_mask(double radius) const;

  /// Returns whether DT is stable in that model. If not, another must be set before the next run.
  bool set_model(const Field& x);
  /// A forward and an adjoint run for each event, in the model that was set.
  Gradient measure(const MisfitOptions& options, bool with_illumination);
  /// Draws, for each event, the synthetics that were measured last over its data.
  void draw_fits(const std::filesystem::path& folder, const MisfitOptions& options) const;

private:
  struct Event {
    std::size_t number = 0;
    std::vector<Source> sources;
    std::vector<Station> stations;
    Survey survey;
    std::vector<Observation> observed{};
    std::vector<Seismogram> synthetics{};
  };

  Experiment(const InvertOptions& options, Team& team, const std::vector<std::string>& devices);

  void read_event(std::size_t number);
  void make_data();
  void set_windows(Event& event);
  void hash_events();
  /// Gives the case the event's sources and stations.
  void select(const Event& event);
  /// Adds the event's kernels to the solver's sum, and returns this rank's share of its misfit.
  double run_event(Event& event, const MisfitOptions& options);
  void take_kernels(Gradient& sum);
  void naming_event(std::size_t number, const std::function<void()>& work) const;

  const InvertOptions& options_;
  Team& team_;
  Device device_;
  int ranks_on_device_;
  std::vector<std::filesystem::path> folders_;
  EventGroups groups_;
  CaseOptions input_;
  Case case_;
  ModelSpace space_;
  std::vector<NamedHash> hashes_;
  std::shared_ptr<std::vector<ModelColumn>> model_;  ///< What the case's materials read.
  std::unique_ptr<Solver> solver_;
  Locate locate_ = Locate::exact;
  std::vector<Event> events_;  ///< Those of this rank's group.
  std::size_t seismogram_count_ = 0;
  Field truth_;
  double seconds_on_events_ = 0;
};

}  // namespace sennit::sem
