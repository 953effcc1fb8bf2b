#include "sem/solver/solver.hpp"

#include <algorithm>
#include <limits>

#include "sem/solver/parallel.hpp"
#include "sem/solver/snapshot.hpp"
#include "sem/solver/stability.hpp"
#include "sem/solver/state.hpp"
#include "sem/solver/time_functions.hpp"

namespace sennit::sem {
namespace {

constexpr double refused_dt_ratio = 1.05;
constexpr double close_dt_ratio = 0.95;
constexpr std::int64_t steps_between_watches = 100;

/// Long enough to hide the wait at its end, and short enough for its tables to stay small.
int block_steps_for(const Case& simulation) {
  const std::size_t bytes_per_step = 8 * simulation.sources.size() + 64 * simulation.stations.size() + 1;
  return static_cast<int>(std::clamp<std::size_t>((4 << 20) / bytes_per_step, 16, 128));
}

const Case& checked(const Case& simulation) {
  const Settings& settings = simulation.settings;
  if (!(settings.dt > 0) || settings.sample_stride < 1) {
    throw std::invalid_argument(
        fmt::format("DT is {} and NTSTEP_BETWEEN_OUTPUT_SAMPLE is {}, but both must be above zero",
                    settings.dt, settings.sample_stride));
  }
  return simulation;
}

/// All that belongs to one medium.
struct Part {
  Grid grid;
  Recorder recorder;
  std::unique_ptr<Domain> domain{};
  BlowUpWatch watch{};
  std::vector<Readings> unrecorded{};
};

}  // namespace

struct Solver::Implementation {
  Implementation(const Device& device, const Case& simulation, const SolverOptions& options)
      : device(device),
        simulation(checked(simulation)),
        warn(options.warn),
        survey(survey_case(simulation, options.order, warn)),
        time_functions(simulation, survey.sources),
        block_steps(block_steps_for(simulation)) {
    const Topology topology(simulation.mesh);
    if (survey.fluid_elements > 0) add_part(Medium::fluid, topology, options);
    if (survey.solid_elements > 0) add_part(Medium::solid, topology, options);
    if (parts.size() == 2) {
      const std::vector<Contact> contacts = find_contacts(parts[0]->grid, parts[1]->grid, topology);
      coupling = make_coupling(*parts[0]->domain, *parts[1]->domain, contacts, simulation.settings.dt,
                               options.double_precision);
    }
    compile_kernels();
    for (const auto& part : parts) {
      stable_dt = std::min(stable_dt, estimate_stable_dt(*part->domain, simulation.settings.dt));
    }
  }

  void add_part(Medium medium, const Topology& topology, const SolverOptions& options) {
    const Constitution constitution(simulation, survey, medium);
    const Tuning tuning = options.tuning != nullptr
                              ? *options.tuning
                              : tuning_for(device.traits(), constitution.physics(), options.double_precision);
    Part& part = *parts.emplace_back(std::make_unique<Part>(Part{
        Grid(simulation, topology, constitution, tuning), Recorder(simulation.settings, survey, medium)}));
    part.domain = make_domain(device, part.grid, survey, part.recorder.stations(),
                              {options.double_precision, block_steps});
  }

  void compile_kernels() const {
    std::vector<AnyKernel> kernels = coupling ? coupling->kernels() : std::vector<AnyKernel>();
    for (const auto& part : parts) {
      const std::vector<AnyKernel> more = part->domain->kernels();
      kernels.insert(kernels.begin(), more.begin(), more.end());
    }
    parallel_for(kernels.size(), [&](std::size_t i) { device.prepare(kernels[i]); });
  }

  /// The amplitude of every source in each step of the block that starts at `first`.
  std::vector<double> tabulate(std::int64_t first, std::int64_t end) const {
    const std::size_t sources = simulation.sources.size();
    std::vector<double> amplitudes;
    for (std::int64_t step = first; step < std::min(end, first + block_steps); ++step) {
      for (std::size_t source = 0; source < sources; ++source)
        amplitudes.push_back(time_functions.value(source, step));
    }
    return amplitudes;
  }

  void queue_block(const std::vector<double>& amplitudes, int steps) const {
    for (const auto& part : parts) part->domain->begin_block(amplitudes);
    for (int step = 0; step < steps; ++step) {
      if (coupling) coupling->queue_push_on_fluid();
      parts[0]->domain->queue_step(step);
      if (!coupling) continue;
      coupling->queue_push_on_solid();
      parts[1]->domain->queue_step(step);
    }
  }

  void record() {
    for (const auto& part : parts) part->recorder.add(steps_recorded, std::exchange(part->unrecorded, {}));
    steps_recorded = steps_done;
  }

  void watch() {
    if (steps_done - steps_watched < steps_between_watches && steps_done < simulation.settings.steps) return;
    steps_watched = steps_done;
    for (const auto& part : parts) {
      if (!part->watch.sees_blow_up(part->domain->products())) continue;
      throw std::runtime_error(fmt::format(
          "the wavefield blew up by step {}: DT is {} s, and the stable limit is about {:.4g} s; lower DT",
          steps_done, simulation.settings.dt, stable_dt));
    }
  }

  /// While the device works on a block, the host digests the one before and prepares the one after.
  void advance_to(std::int64_t end) {
    std::vector<double> amplitudes = tabulate(steps_done, end);
    while (steps_done < end) {
      const int steps = static_cast<int>(std::min<std::int64_t>(block_steps, end - steps_done));
      queue_block(amplitudes, steps);
      record();
      amplitudes = tabulate(steps_done + steps, end);
      for (const auto& part : parts) part->unrecorded = part->domain->end_block(steps);
      steps_done += steps;
      watch();
    }
    record();
    device.synchronize();
  }

  Device device;
  const Case& simulation;
  Warn warn;
  Survey survey;
  TimeFunctions time_functions;
  int block_steps;
  std::vector<std::unique_ptr<Part>> parts;  ///< The fluid, if any, comes first.
  std::unique_ptr<Coupling> coupling;
  double stable_dt = std::numeric_limits<double>::infinity();
  std::int64_t steps_done = 0;
  std::int64_t steps_recorded = 0;
  std::int64_t steps_watched = 0;
};

Solver::Solver(const Device& device, const Case& simulation, const SolverOptions& options)
    : self_(std::make_unique<Implementation>(device, simulation, options)) {}

Solver::~Solver() = default;

const Survey& Solver::survey() const { return self_->survey; }

std::int64_t Solver::point_count() const {
  std::int64_t count = 0;
  for (const auto& part : self_->parts) count += part->grid.numbering.count;
  return count;
}

std::size_t Solver::device_bytes() const {
  std::size_t bytes = 0;
  for (const auto& part : self_->parts) bytes += part->domain->device_bytes();
  return bytes;
}

double Solver::stable_dt() const { return self_->stable_dt; }

void Solver::check_dt() const {
  const double dt = self_->simulation.settings.dt;
  const double limit = stable_dt();
  if (dt <= close_dt_ratio * limit) return;
  const std::string advice = fmt::format("a DT of {:.3g} s is safe", 0.9 * limit);
  if (dt > refused_dt_ratio * limit) {
    throw std::runtime_error(
        fmt::format("DT is {} s, {:.0f}% past the stable limit of {:.4g} s for this mesh at order {}; {}", dt,
                    100 * (dt / limit - 1), limit, survey().order, advice));
  }
  self_->warn(
      fmt::format("DT is {} s, close to the stable limit of about {:.4g} s, and the run may blow up; {}", dt,
                  limit, advice));
}

void Solver::start_from(const Motion& motion) {
  for (const auto& part : self_->parts) {
    const std::vector<Point> positions = part->grid.positions();
    std::vector<Point> field(positions.size());
    std::vector<Point> increment(positions.size());
    const Medium medium = part->grid.physics().medium;
    parallel_for(positions.size(), [&](std::size_t i) {
      field[i] = motion(medium, positions[i], 0);
      increment[i] = field[i] - motion(medium, positions[i], -self_->simulation.settings.dt);
    });
    part->recorder.start_from(part->domain->start_from(field, increment));
  }
}

void Solver::advance(std::int64_t steps) {
  self_->advance_to(steps_done() + std::min(steps, self_->simulation.settings.steps - steps_done()));
}

std::int64_t Solver::steps_done() const { return self_->steps_done; }

std::vector<Seismogram> Solver::seismograms() const {
  std::vector<Seismogram> all;
  for (const auto& part : self_->parts) part->recorder.append_seismograms(all);
  std::stable_sort(all.begin(), all.end(),
                   [](const Seismogram& a, const Seismogram& b) { return a.station < b.station; });
  return all;
}

std::vector<std::vector<float>> Solver::step_with_snapshot(std::span<const Quantity> quantities) {
  std::vector<StepFields> fields;
  for (const auto& part : self_->parts)
    fields.push_back({part->domain->read_field(), part->domain->read_increment()});
  self_->advance_to(steps_done() + 1);

  const std::size_t points =
      self_->simulation.mesh.element_count() * self_->parts[0]->grid.numbering.per_element;
  std::vector<std::vector<float>> snapshots;
  for (const Quantity quantity : quantities) snapshots.emplace_back(points * components_of(quantity));
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i].increment_after = self_->parts[i]->domain->read_increment();
    for (std::size_t q = 0; q < quantities.size(); ++q) {
      fill_snapshot(self_->parts[i]->grid, fields[i], quantities[q], snapshots[q]);
    }
  }
  return snapshots;
}

double Solver::kinetic_energy() const {
  double energy = 0;
  for (const auto& part : self_->parts) energy += part->domain->products().ww / 2;
  return energy;
}

std::vector<std::byte> Solver::save() const {
  std::vector<std::byte> state;
  append_state(state, std::vector{steps_done()});
  for (const auto& part : self_->parts) {
    part->domain->save(state);
    part->recorder.save(state);
  }
  return state;
}

void Solver::restore(std::span<const std::byte> state) {
  const std::int64_t steps = take_state<std::int64_t>(state, 1).front();
  if (steps < 0 || steps > self_->simulation.settings.steps) {
    throw std::runtime_error(fmt::format("the saved state is of step {}, but NSTEP is {}", steps,
                                         self_->simulation.settings.steps));
  }
  for (const auto& part : self_->parts) {
    part->domain->restore(state);
    part->recorder.restore(state, steps);
    part->watch = {};
  }
  if (!state.empty()) {
    throw std::runtime_error(fmt::format(
        "the saved state is not of this case, order and precision: it has {} bytes too many", state.size()));
  }
  self_->steps_done = self_->steps_recorded = self_->steps_watched = steps;
}

}  // namespace sennit::sem
