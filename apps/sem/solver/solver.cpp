#include "sem/solver/solver.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/parallel.hpp"
#include "sem/adjoint/imager.hpp"
#include "sem/device/state.hpp"
#include "sem/injection/boundary_sources.hpp"
#include "sem/stepping/energy.hpp"
#include "sem/stepping/gain.hpp"
#include "sem/stepping/run.hpp"
#include "sem/stepping/snapshot.hpp"
#include "sem/stepping/stability.hpp"
#include "sem/survey/time_functions.hpp"

namespace sennit::sem {
namespace {

Sources sources_of_case(const Setup& setup) {
  if (setup.simulation.plane_wave) return plane_wave_sources(setup, *setup.simulation.plane_wave);
  return {.count = setup.simulation.sources.size(),
          .element = [&](std::size_t i) { return setup.survey.sources[i].element; },
          .forces =
              [&](const Grid& grid, std::size_t i) {
                return source_forces(grid, setup.simulation.sources[i], setup.survey.sources[i]);
              },
          .amplitude = [functions = TimeFunctions(setup.simulation, setup.survey.sources)](
                           std::size_t i, std::int64_t step) { return functions.value(i, step); }};
}

/// This leaves 25 decades above the smallest field that a float run keeps, and room for the field's square.
double forward_gain(const Setup& setup, const Sources& sources) {
  constexpr double least_kick = 0x1p-10;
  const TimeFunctions functions(setup.simulation, setup.survey.sources);
  const auto peak = [&](std::size_t i) { return setup.simulation.plane_wave ? 1 : functions.peak(i); };
  return std::max(1.0, gain_for(setup, sources, peak, least_kick));
}

}  // namespace

struct Solver::Implementation {
  Implementation(const Device& device, const Case& simulation, const SolverOptions& options)
      : setup(device, simulation, options) {
    begin_run();
  }

  /// Replaces the run with one at rest, which takes over its tables if there is one.
  void begin_run() {
    meters.clear();
    run = std::make_unique<Run>(setup, sources_of_case(setup), Run::Kind::forward, run.get());
    run->set_gain(forward_gain(setup, run->sources()));
  }

  const Settings& settings() const { return setup.simulation.settings; }

  void advance_to(std::int64_t end) {
    const std::int64_t stride = setup.simulation.outputs.energy_stride;
    if (stride == 0) return run->advance_to(end);
    if (setup.survey.solid_elements > 0 && !setup.options.summed) need_wavefield("its energy");
    while (meters.size() < run->parts().size())
      meters.push_back(make_energy_meter(run->parts()[meters.size()], setup.options, run->gain()));
    run->advance_to(end, [&](std::int64_t step, Run::Moment moment) {
      if ((step + 1) % stride == 0) measure_energy(step + 1, moment);
    });
  }

  void measure_energy(std::int64_t step, Run::Moment moment) {
    if (moment == Run::Moment::before) {
      for (const auto& meter : meters) meter->before_step();
      return;
    }
    std::array<double, 2> sums{};
    for (const auto& meter : meters)
      std::ranges::transform(meter->after_step(), sums, sums.begin(), std::plus());
    setup.ranks().sum(sums);
    energies.push_back({step, sums[0], sums[1]});
  }

  void move_state(RecordMover elements, RecordMover stations, std::int64_t steps) const {
    for (Run::Part& part : run->parts()) {
      part.domain->move_state(elements);
      part.recorder.move_state(stations, steps);
    }
    if (Coupling* coupling = run->coupling()) coupling->move_state(elements);
    elements.finish();
    stations.finish();
  }

  void need_wavefield(std::string_view purpose) const {
    if (setup.options.differenced)
      throw std::logic_error(
          fmt::format("a differenced run does not hold the wavefield that {} needs", purpose));
  }

  Setup setup;
  std::unique_ptr<Run> run;
  std::vector<std::unique_ptr<EnergyMeter>> meters;
  std::vector<Energy> energies;
  Imagers imagers;  ///< Of `add_adjoint`.
};

Solver::Solver(const Device& device, const Case& simulation, const SolverOptions& options)
    : self_(std::make_unique<Implementation>(device, simulation, options)) {}

Solver::~Solver() = default;

const Survey& Solver::survey() const { return self_->setup.survey; }

Load Solver::load() const {
  Load load{.device_bytes = self_->run->device_bytes()};
  for (const auto& grid : self_->setup.grids) {
    const Halo& halo = grid->halo;
    const std::size_t real_bytes = self_->setup.options.double_precision ? sizeof(double) : sizeof(float);
    load.points += grid->numbering.count - std::ssize(halo.borrowed_points());
    load.halo_points += std::ssize(halo.points);
    load.messages += halo.peers.size();
    load.halo_bytes += halo.sent_points.size() * grid->components() * real_bytes;
  }
  return load;
}

double Solver::stable_dt() const { return stable_dt_of(self_->setup, *self_->run); }

void Solver::check_dt() const { check_dt_of(self_->setup, *self_->run); }

bool Solver::is_stable() const { return is_stable_at_dt(self_->setup, *self_->run); }

void Solver::change_event(const Survey& survey) {
  self_->setup.survey = survey;
  self_->begin_run();
}

void Solver::change_model(ModelChange change) {
  for (const Run::Part& part : self_->run->parts()) part.domain->change_model(change);
  self_->begin_run();
}

void Solver::start_from(const Motion& motion) {
  self_->need_wavefield("a moving start");
  self_->run->set_gain(1);
  for (Run::Part& part : self_->run->parts()) {
    const std::vector<Point> positions = part.grid.positions();
    std::vector<Point> field(positions.size());
    std::vector<Point> increment(positions.size());
    const Medium medium = part.grid.medium();
    app::parallel_for(positions.size(), [&](std::size_t i) {
      field[i] = motion(medium, positions[i], 0);
      increment[i] = field[i] - motion(medium, positions[i], -self_->settings().dt);
    });
    part.domain->start_from(field, increment);
    part.recorder.start_from(part.domain->readings());
  }
}

void Solver::advance(std::int64_t steps) {
  self_->advance_to(steps_done() + std::min(steps, self_->settings().steps - steps_done()));
}

std::int64_t Solver::steps_done() const { return self_->run->steps_done(); }

std::vector<Seismogram> Solver::seismograms() const { return self_->run->seismograms(); }

Sensitivities Solver::run_adjoint(const AdjointSources& sources, const AdjointOptions& options) {
  return run_with_adjoint(self_->setup, *self_->run, sources, options);
}

void Solver::add_adjoint(const AdjointSources& sources, const AdjointOptions& options) {
  add_adjoint_run(self_->setup, *self_->run, sources, options, self_->imagers);
}

void Solver::take_kernels(const KernelReader& reader) {
  for (const auto& imager : self_->imagers) imager->take(reader);
}

std::vector<std::vector<float>> Solver::step_with_snapshot(std::span<const Quantity> quantities) {
  const SolverOptions& options = self_->setup.options;
  // The field of a differenced run is the increment of the wavefield.
  const auto increment_of = [&](const Run::Part& part) {
    return options.differenced ? part.domain->read_field() : part.domain->read_increment();
  };
  const std::vector<Run::Part>& parts = self_->run->parts();
  std::vector<StepFields> fields;
  fields.reserve(parts.size());
  for (const Run::Part& part : parts) {
    for (const Quantity quantity : quantities) {
      if (!options.summed && !needs_increment(self_->settings(), part.grid.medium(), quantity))
        self_->need_wavefield(fmt::format("a snapshot of {}", name_of(quantity)));
    }
    fields.push_back({.field = options.differenced ? part.domain->read_sum() : part.domain->read_field(),
                      .increment_before = increment_of(part),
                      .gain = gain()});
  }
  self_->advance_to(steps_done() + 1);

  const int n = survey().order + 1;
  const std::vector<std::int32_t> elements = own_elements(self_->setup.simulation.mesh);
  const std::size_t points = elements.size() * n * n * n;
  std::vector<std::vector<float>> snapshots;
  for (const Quantity quantity : quantities) snapshots.emplace_back(points * components_of(quantity));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    fields[i].increment_after = increment_of(parts[i]);
    for (std::size_t q = 0; q < quantities.size(); ++q)
      fill_snapshot(parts[i].grid, fields[i], quantities[q], elements, snapshots[q]);
  }
  return snapshots;
}

double Solver::kinetic_energy() const {
  self_->need_wavefield("its energy");
  double energy = 0;
  for (const Medium medium : self_->setup.media()) energy += self_->run->products(medium).ww / 2;
  return energy / gain() / gain();
}

const std::vector<Energy>& Solver::energies() const { return self_->energies; }

double Solver::gain() const { return self_->run->gain(); }

RunState Solver::save() const {
  RunState state{steps_done(), std::vector<Record>(self_->setup.simulation.mesh.element_count()),
                 std::vector<Record>(survey().stations.size())};
  self_->move_state(RecordMover::into(state.elements), RecordMover::into(state.stations), state.steps);
  return state;
}

void Solver::restore(const RunState& state, std::optional<double> gain) {
  const std::int64_t steps = state.steps;
  if (steps < 0 || steps > self_->settings().steps) {
    throw std::runtime_error(
        fmt::format("the saved state is of step {}, but NSTEP is {}", steps, self_->settings().steps));
  }
  self_->move_state(RecordMover::out_of(state.elements, state.repeats_points),
                    RecordMover::out_of(state.stations), steps);
  self_->meters.clear();
  if (gain) self_->run->set_gain(*gain);
  self_->run->resume(steps);
}

}  // namespace sennit::sem
