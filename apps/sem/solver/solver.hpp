#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sem/adjoint/adjoint.hpp"
#include "sem/grid/options.hpp"
#include "sem/output/run_state.hpp"

namespace sennit {
class Device;
}

namespace sennit::sem {

/// The displacement of a solid at a place and a time, or in the first component the potential of a fluid.
/// May be called from many threads.
using Motion = std::function<Point(Medium, const Point& position, double time)>;

/// What one rank holds and sends.
struct Load {
  std::int64_t points =
      0;  ///< Without those that a lower rank has too; the sea floor counts for each medium.
  std::size_t device_bytes = 0;
  std::int64_t halo_points = 0;  ///< Those that it shares with other ranks.
  std::size_t halo_bytes = 0;    ///< Sent in a step.
  std::size_t messages = 0;      ///< Likewise.
};

/// In joules, over the whole mesh but for its absorbing layers.
struct Energy {
  std::int64_t step = 0;  ///< From 1, as the samples of a seismogram.
  double kinetic = 0;
  double potential = 0;
};

/// A wave simulation on one device. Where ranks share the mesh, all make the same calls, and what those
/// return covers each one's own elements and stations. A rank may have no elements.
class Solver {
public:
  /// Sets up `simulation`, which must outlive the solver. Throws what `survey_case` throws, but accepts any
  /// DT.
  Solver(const Device& device, const Case& simulation, const SolverOptions& options = {});
  ~Solver();

  const Survey& survey() const;
  Load load() const;

  /// The largest DT at which the run is stable. Like the next, it works on the wavefield, and so must come
  /// before anything that sets that moving. All ranks call it.
  double stable_dt() const;
  /// Throws if the run is not stable at its DT. Call it before a run.
  void check_dt() const;
  bool is_stable() const;

  /// Goes back to the first step, after the case has got other sources and stations. `survey` is the
  /// solver's, renewed by `survey_event`. Nothing of the mesh is set up again.
  void change_event(const Survey& survey);
  /// Likewise after the density or the speeds have changed, in materials that varied already and outside any
  /// absorbing layers. The points keep their numbers, and attenuation keeps its band.
  void change_model(ModelChange change);

  /// Before the first step, sets the wavefield moving as `motion` is at time 0, rather than at rest.
  void start_from(const Motion& motion);

  /// Takes `steps` more steps, up to NSTEP in all, and waits for them. Throws if the wavefield blows up.
  void advance(std::int64_t steps);
  std::int64_t steps_done() const;

  /// What the stations have recorded so far: by station, then quantity, then component.
  std::vector<Seismogram> seismograms() const;

  /// Takes all steps, asks `sources` for the adjoint sources, and runs the adjoint against a replay of those
  /// steps. The solver must not have taken any, and afterwards only its seismograms are of use.
  Sensitivities run_adjoint(const AdjointSources& sources, const AdjointOptions& options = {});

  /// The same, but only adds the kernels to a sum on the device. There is no Hessian.
  void add_adjoint(const AdjointSources& sources, const AdjointOptions& options = {});
  /// Reads that sum, and starts it anew. It must be taken before the model changes. The reader is not given
  /// the elements of absorbing layers.
  void take_kernels(const KernelReader& reader);

  /// Takes one step, and returns each of `quantities` at the time of that step. Values are in the order of
  /// `point_positions`, for `own_elements`: one a point for pressure, and otherwise three.
  std::vector<std::vector<float>> step_with_snapshot(std::span<const Quantity> quantities);

  /// The kinetic energy of the last step in joules, for a solid; for a fluid, its energy of compression.
  double kinetic_energy() const;

  /// At each step that this solver has taken, if `OutputSettings::energy_stride` divides its number.
  const std::vector<Energy>& energies() const;

  /// The power of two by which faint sources are made stronger on the device. Results are divided by it.
  double gain() const;

  RunState save() const;
  /// Continues from what `save` gave for the same case and options, on any device, with the `gain` of the
  /// solver that gave it if that was another. If this throws, the solver is of no further use.
  void restore(const RunState& state, std::optional<double> gain = {});

private:
  struct Implementation;
  std::unique_ptr<Implementation> self_;
};

}  // namespace sennit::sem
