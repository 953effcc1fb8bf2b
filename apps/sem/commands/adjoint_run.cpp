#include "sem/commands/adjoint_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sem/commands/output_claim.hpp"
#include "sem/commands/results.hpp"
#include "sem/imaging/adjoint_files.hpp"
#include "sem/imaging/kernel_files.hpp"
#include "sem/imaging/misfit.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/imaging/windows.hpp"
#include "sem/process/progress.hpp"
#include "sem/process/report.hpp"

namespace sennit::sem {
namespace {

bool any_acts(Team& team, const std::vector<Seismogram>& sources) {
  const auto acts = [](const Seismogram& source) {
    return std::any_of(source.samples.begin(), source.samples.end(),
                       [](double sample) { return sample != 0; });
  };
  return team.any(std::any_of(sources.begin(), sources.end(), acts));
}

/// The files hold floats, which lose their digits below 1e-38 and end at 3e38.
void check_fits_floats(Team& team, const Sensitivities& kernels) {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  const auto is_normal = [](float value) { return std::isnormal(value); };
  const std::vector<float>& alpha = kernels.alpha;
  const bool overflows = team.any(!std::all_of(alpha.begin(), alpha.end(), is_finite));
  if (!overflows && team.any(std::any_of(alpha.begin(), alpha.end(), is_normal))) return;
  throw std::runtime_error(
      fmt::format("the kernels are too {} for the floats of their files; scale {} the adjoint sources, or in "
                  "'sem gradient' the "
                  "weights of --windows",
                  overflows ? "strong" : "faint", overflows ? "down" : "up"));
}

Sensitivities step_both_ways(PreparedCase& prepared, const RunOptions& options,
                             const AdjointSources& sources) {
  const Stopwatch clock;
  std::optional<Progress> progress;
  std::int64_t shown_total = 0;
  auto show_progress = [&](std::int64_t done, std::int64_t total) {
    if (!prepared.team.is_root() || done == 0) return;
    if (std::exchange(shown_total, total) != total) progress.emplace(0, total);
    if (!progress) return;
    progress->update(done, clock.seconds());
    if (done < total) return;
    progress.reset();
    print_fact("stepping", fmt::format("{:.3f} s for {} steps, forward and adjoint", clock.seconds(), total));
  };
  const int devices = static_cast<int>(prepared.devices.size());
  return prepared.solver.run_adjoint(sources,
                                     {.memory_budget = options.replay_memory,
                                      .ranks_on_device = (prepared.team.local_size() + devices - 1) / devices,
                                      .record_adjoint = prepared.noise.has_value(),
                                      .with_hessian = prepared.simulation.outputs.hessian,
                                      .progress = show_progress});
}

/// What SAVE_MESH_FILES asks for.
void write_model_files(const PreparedCase& prepared) {
  write_mesh_vtu(prepared.output / "mesh.vtu", prepared.simulation.mesh);
  const std::filesystem::path folder = prepared.local_folder();
  if (prepared.simulation.imaging.model_by_point ||
      write_start_model(folder, prepared.simulation.mesh, prepared.options.order))
    return;
  print_warning(fmt::format(
      "kept the model in '{}', which is not the one of these kernels; MODEL = gll would have run with it",
      folder.string()));
}

void compute_kernels(PreparedCase& prepared, const RunOptions& options, const AdjointSources& sources,
                     const Stopwatch& since_start, bool in_full) {
  const Case& simulation = prepared.simulation;
  if (simulation.snapshots.has_frames()) print_warning("an adjoint run writes no movie frames");
  print_fact("set-up", fmt::format("{:.3f} s", since_start.seconds()));
  bool acts = false;
  Sensitivities kernels = step_both_ways(prepared, options, [&](const std::vector<Seismogram>& forward) {
    std::vector<Seismogram> adjoint = sources(forward);
    acts = any_acts(prepared.team, adjoint);
    if (!acts) print_warning("every adjoint source is zero, and so are the kernels");
    return adjoint;
  });
  print_fact("imaging", kernels.stride == 1 ? "every step" : fmt::format("every {} steps", kernels.stride));
  std::vector<Seismogram> synthetics = gather_results(prepared);
  if (prepared.team.is_root()) write_seismograms(prepared, std::move(synthetics));
  if (acts) check_fits_floats(prepared.team, kernels);
  const std::filesystem::path local = prepared.local_folder();
  std::vector<float> strength =
      prepared.noise ? prepared.noise->strength_kernel(kernels.adjoint_seismograms) : std::vector<float>();
  write_kernels({prepared.output, local, in_full}, prepared.simulation.mesh, prepared.options.order,
                std::move(kernels), std::move(strength));
  if (simulation.snapshots.mesh) write_model_files(prepared);
  print_fact("kernels", fmt::format("{}, and kernels.vtu and kernel_integrals.txt", local.string()));
}

MisfitOptions misfit_options_of(const GradientOptions& options, const PreparedCase& prepared) {
  MisfitOptions result{.kind = misfit_kind_named(options.misfit),
                       .observed_is_filtered = options.observed_is_filtered};
  if (!options.band.empty())
    result.band = checked_band(options.band.at(0), options.band.at(1), prepared.simulation.settings.dt,
                               prepared.solver.survey().shortest_period, print_warning);
  return result;
}

std::vector<Observation> observations_for(const PreparedCase& prepared, const GradientOptions& options) {
  std::error_code no_output_yet;
  for (const std::filesystem::path& written : {prepared.output, prepared.output / "sac"}) {
    if (std::filesystem::equivalent(written, options.observed, no_output_yet))
      throw std::runtime_error(
          "the synthetics would overwrite the observed seismograms; choose another folder with --out");
  }
  const Case& simulation = prepared.simulation;
  const Survey& survey = prepared.solver.survey();
  std::vector<Observation> observed = read_observed(options.observed, simulation, survey, print_warning);
  if (!options.window.empty())
    set_window({options.window.at(0), options.window.at(1)}, simulation, survey, observed);
  if (!options.windows.empty()) read_windows(options.windows, simulation, survey, observed);
  return observed;
}

}  // namespace

void run_adjoint_case(PreparedCase& prepared, const RunOptions& options, const Stopwatch& since_start) {
  if (options.checkpoint_every > 0 || options.stop_after > 0)
    throw std::runtime_error(
        "an adjoint run cannot be checkpointed; leave out --checkpoint-every and --stop-after");
  if (options.resume)
    print_warning("an adjoint run has no checkpoint to resume from, so it starts at its first step");
  std::vector<Seismogram> sources =
      read_adjoint_sources(prepared.options.folder / "SEM", prepared.simulation, prepared.solver.survey());
  compute_kernels(
      prepared, options, [&](const std::vector<Seismogram>&) { return sources; }, since_start, true);
}

void run_gradient(const GradientOptions& options) {
  RunOptions run = options.run;
  run.input.for_gradient = true;
  // The misfit is taken at the stations of a forward run, and at every step.
  run.input.overrides.insert(run.input.overrides.end(),
                             {"SIMULATION_TYPE=1", "NTSTEP_BETWEEN_OUTPUT_SAMPLE=1"});
  work_as_team([&](Team& team) {
    const Stopwatch clock;
    PreparedCase prepared(run.input, team, output_folder_of(run));
    if (prepared.noise)
      throw std::runtime_error(
          "'sem gradient' does not take NOISE_TOMOGRAPHY; use its step 3 with 'sem run'");
    const MisfitOptions measure = misfit_options_of(options, prepared);
    const std::vector<Observation> observed = observations_for(prepared, options);
    prepared.begin_run();
    const OutputClaim claim(prepared);

    double value = 0;
    const auto sources = [&](const std::vector<Seismogram>& forward) {
      Misfit misfit = measure_misfit(measure, forward, observed);
      value = team.total(misfit.value);
      return checked_adjoint_sources(measure, std::move(misfit), team);
    };
    compute_kernels(prepared, run, sources, clock, options.all_kernels);
    print_fact("misfit", fmt::format("{:.9e} ({}, from {})", value, options.misfit,
                                     counted(observed.size(), "seismogram")));
  });
}

}  // namespace sennit::sem
