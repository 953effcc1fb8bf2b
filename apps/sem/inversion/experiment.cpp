#include "sem/inversion/experiment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "common/output_file.hpp"
#include "sem/commands/prepared_case.hpp"
#include "sem/imaging/windows.hpp"
#include "sem/inversion/event_folders.hpp"
#include "sem/output/checkpoint.hpp"
#include "sem/output/plots.hpp"
#include "sem/process/report.hpp"
#include "sem/team/gather.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

CaseOptions input_for_inversion(CaseOptions input, const fs::path& first_event) {
  input.event = first_event;
  input.for_gradient = true;
  // The misfit is taken at the stations of a forward run, and at every step.
  input.overrides.insert(input.overrides.end(),
                         {"SIMULATION_TYPE=1", "NTSTEP_BETWEEN_OUTPUT_SAMPLE=1", "OUTPUT_ENERGY=F"});
  return input;
}

Case load_for_inversion(const CaseOptions& input, Ranks& ranks) {
  Case simulation = load_with_model(input, ranks, {});
  if (simulation.imaging.noise_step != 0)
    throw std::runtime_error("'sem invert' does not take NOISE_TOMOGRAPHY");
  if (has_anisotropy(simulation.mesh))
    throw std::runtime_error("'sem invert' does not take anisotropic materials");
  if (simulation.plane_wave) throw std::runtime_error("'sem invert' does not take plane waves");
  return simulation;
}

}  // namespace

Experiment::Experiment(const InvertOptions& options, Team& team)
    : Experiment(options, team, devices_to_share(team, options.run.input)) {}

Experiment::Experiment(const InvertOptions& options, Team& team, const std::vector<std::string>& devices)
    : options_(options),
      team_(team),
      device_(Device::open(devices[team.local_rank() % devices.size()])),
      ranks_on_device_(static_cast<int>((team.local_size() + devices.size() - 1) / devices.size())),
      folders_(list_events(options.events, output_folder_of(options.run))),
      groups_(team, options.ranks_per_event, folders_.size()),
      input_(input_for_inversion(options.run.input, folders_.front())),
      case_(load_for_inversion(input_, groups_.own())),
      space_(case_.mesh, options) {
  const Method method = choose_method(case_, input_);
  locate_ = method.locate;
  hashes_ = {{"the case, its starting model, the order or the precision",
              with_event(joint_model_fingerprint_of(case_, input_.order), {.settings = case_.settings},
                         input_.double_precision)},
             {"--locate", static_cast<std::uint64_t>(locate_)},
             {"the number of events", folders_.size()}};
  std::vector<ModelColumn> start = space_.model_at(Field(space_.size()));
  // Q never changes, and to look it up in a tomography file would take longer than all else at a point.
  if (std::ranges::any_of(case_.mesh.materials, &Material::varies)) {
    for (const auto q : {&Properties::q_mu, &Properties::q_kappa})
      start.push_back(sample_model(case_.mesh, input_.order, q));
  }
  model_ = set_point_model(case_.mesh, input_.order, space_.elements(), std::move(start));
  solver_ = std::make_unique<Solver>(device_, case_,
                                     SolverOptions{.order = input_.order,
                                                   .double_precision = input_.double_precision,
                                                   .reproducible = input_.reproducible,
                                                   .differenced = method.differenced,
                                                   .locate = locate_});
  solver_->check_dt();
  // The margin is for changes of vs and density, which the Courant number does not see.
  const double headroom = 0.98 * solver_->stable_dt() / case_.settings.dt;
  space_.limit_courant_number(case_.mesh, team.largest(headroom));

  Ranks& across = groups_.across();
  for (std::size_t number = across.rank(); number < folders_.size(); number += across.size())
    naming_event(number, [&] { read_event(number); });
  if (!options.checkerboard.empty()) make_data();
  hash_events();
  double seismograms = 0;
  for (const Event& event : events_) seismograms += static_cast<double>(event.observed.size());
  seismogram_count_ = static_cast<std::size_t>(across.total(seismograms));
}

void Experiment::naming_event(std::size_t number, const std::function<void()>& work) const {
  try {
    work();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("event {}: {}", folders_[number].filename().string(), error.what()));
  }
}

void Experiment::read_event(std::size_t number) {
  const fs::path& folder = folders_[number];
  // Only this group knows of it.
  const Warn warn = [&](const std::string& message) {
    if (groups_.own().is_root())
      fmt::print(stderr, "warning: event {}: {}\n", folder.filename().string(), message);
  };
  load_event(input_.folder, {.overrides = input_.overrides, .warn = warn, .event = folder}, case_);
  if (case_.stations.empty()) throw std::runtime_error("no station is inside the mesh");
  Event& event = events_.emplace_back(Event{number, case_.sources, case_.stations, survey()});
  survey_event(case_, warn, locate_, event.survey);
  solver_->change_event(event.survey);
  if (!options_.checkerboard.empty()) return;
  event.observed = read_observed(folder, case_, event.survey, warn);
  set_windows(event);
}

void Experiment::set_windows(Event& event) {
  if (const fs::path own = folders_[event.number] / "WINDOWS"; TextFile::exists(own)) {
    read_windows(own, case_, event.survey, event.observed);
  } else if (!options_.window.empty()) {
    set_window({options_.window.at(0), options_.window.at(1)}, case_, event.survey, event.observed);
  }
}

/// It leaves out data that are made here, whose last bits may differ from run to run.
void Experiment::hash_events() {
  std::vector<double> hashes(folders_.size());
  for (const Event& event : events_) {
    Hasher hash;
    hash.add(with_event(0, {.sources = event.sources, .stations = event.stations}, false));
    for (const Observation& observation : event.observed) {
      const Seismogram& trace = observation.trace;
      hash.add(trace.station, trace.quantity, trace.component, trace.start, trace.interval);
      hash.add_all(observation.windows);
      if (truth_.empty()) hash.add_all(trace.samples);
    }
    hashes[event.number] = static_cast<double>(hash.value() >> 12);  // What a double holds exactly.
  }
  groups_.across().sum(hashes);
  for (std::size_t i = 0; i < hashes.size(); ++i)
    hashes_.push_back(
        {"a source, a station, a seismogram or a window of event " + folders_[i].filename().string(),
         static_cast<std::uint64_t>(hashes[i])});
}

void Experiment::make_data() {
  truth_ = space_.checkerboard(bounds_of(case_.mesh), options_.checkerboard.at(0),
                               options_.checkerboard.at(1) / 100);
  Field inside = truth_;
  space_.project(inside);
  if (team_.any(inside != truth_) || !set_model(truth_))
    throw std::runtime_error(
        "the checkerboard goes past the bounds on the speeds, or the speed at which DT is stable; make it "
        "weaker, or lower DT");
  for (Event& event : events_) {
    naming_event(event.number, [&] {
      select(event);
      solver_->advance(case_.settings.steps);
      for (Seismogram& trace : gather_seismograms(groups_.own(), solver_->seismograms(), Receivers::all)) {
        const fs::path name = file_name_of(trace, case_);
        const bool has_static_part =
            keeps_offset(trace.quantity, event.survey.stations[trace.station].medium);
        event.observed.push_back({std::move(trace), name, has_static_part});
      }
      set_windows(event);
    });
  }
}

void Experiment::select(const Event& event) {
  case_.sources = event.sources;
  case_.stations = event.stations;
  solver_->change_event(event.survey);
}

Field Experiment::source_mask(double radius) const {
  app::ParallelArray<double> held(space_.points());
  for (const Event& event : events_) {
    for_each_value(radius > 0 ? held.size() : 0, [&](std::size_t i) {
      for (const Placement& source : event.survey.sources) {
        const double past = length(space_.positions()[i] - source.position) / radius - 1;
        if (past < 1) held[i] = std::max(held[i], (1 + std::cos(std::numbers::pi * std::max(past, 0.0))) / 2);
      }
    });
  }
  groups_.across().maximum(held);
  return Field::of(held.size(), [&](std::size_t i) { return 1 - held[i]; });
}

bool Experiment::set_model(const Field& x) {
  space_.move_model(x, *model_);
  solver_->change_model(space_.change());
  return !team_.any(!solver_->is_stable());
}

double Experiment::run_event(Event& event, const MisfitOptions& options) {
  select(event);
  double value = 0;
  const auto sources = [&](const std::vector<Seismogram>& forward) {
    event.synthetics = forward;
    Misfit misfit = measure_misfit(options, forward, event.observed);
    value = misfit.value;
    return checked_adjoint_sources(options, std::move(misfit), groups_.own());
  };
  solver_->add_adjoint(sources,
                       {.memory_budget = options_.run.replay_memory, .ranks_on_device = ranks_on_device_});
  return value;
}

void Experiment::take_kernels(Gradient& sum) {
  solver_->take_kernels([&](std::size_t first, std::span<const PointKernels> kernels) {
    for (std::size_t k = 0; k < space_.unknowns().size(); ++k) {
      const std::size_t parameter = space_.unknowns()[k];
      for (std::size_t i = first; i < first + kernels.size(); ++i) {
        if (!space_.is_free(parameter, i)) continue;
        const double value = space_.volume() * (kernels[i - first].*model_parameters[parameter].kernel);
        sum.values[k * space_.points() + i] += value;
        if (!sum.illumination.empty()) sum.illumination[i] += std::abs(value);
      }
    }
  });
}

Experiment::Gradient Experiment::measure(const MisfitOptions& options, bool with_illumination) {
  const Stopwatch clock;
  Gradient sum{0, app::ParallelArray<double>(space_.size()),
               app::ParallelArray<double>(with_illumination ? space_.points() : 0)};
  // The rounding of a sum on the device depends on which events the rank has.
  const bool one_by_one = with_illumination || input_.reproducible;
  for (Event& event : events_) {
    naming_event(event.number, [&] { sum.misfit += run_event(event, options); });
    if (one_by_one || &event == &events_.back()) take_kernels(sum);
  }
  sum.misfit = team_.total(sum.misfit);
  groups_.across().sum(sum.values);
  groups_.across().sum(sum.illumination);
  seconds_on_events_ += clock.seconds();
  return sum;
}

void Experiment::draw_fits(const fs::path& folder, const MisfitOptions& options) const {
  std::vector<std::vector<Seismogram>> synthetics;
  synthetics.reserve(events_.size());
  for (const Event& event : events_)
    synthetics.push_back(gather_seismograms(groups_.own(), event.synthetics));
  if (!groups_.own().is_root()) return;
  app::make_folder(folder);
  app::parallel_for(events_.size(), [&](std::size_t i) {
    const Event& event = events_[i];
    const Case names{.settings = case_.settings, .stations = event.stations};
    app::write_file(folder / (folders_[event.number].filename().string() + ".svg"),
                    draw_overlays(compare_with_observed(options, synthetics[i], event.observed, names)));
  });
}

}  // namespace sennit::sem
