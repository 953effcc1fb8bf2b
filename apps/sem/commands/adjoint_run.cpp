#include "sem/commands/adjoint_run.hpp"

#include <fmt/core.h>

#include <cmath>

#include "sem/commands/report.hpp"
#include "sem/commands/results.hpp"
#include "sem/imaging/kernel_files.hpp"
#include "sem/imaging/misfit.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/output/progress.hpp"
#include "sem/team/gather.hpp"

namespace sennit::sem {
namespace {

/// Adjoint sources come in any size, while products of two wavefields have to fit in a float. Scales them by
/// a power of two, which changes no digit, and returns its inverse.
double normalise(Team& team, std::vector<Seismogram>& sources) {
  constexpr int wanted_exponent = 30;
  double squares = 0;
  for (const Seismogram& source : sources)
    for (const double sample : source.samples) squares += sample * sample;
  const double size = std::sqrt(team.total(squares));
  if (size == 0) print_warning("every adjoint source is zero, and so are the kernels");
  const double scale = std::isnormal(size) ? std::ldexp(1.0, wanted_exponent - std::ilogb(size)) : 1;
  for (Seismogram& source : sources)
    for (double& sample : source.samples) sample *= scale;
  return 1 / scale;
}

/// Scales the kernels and, on rank 0, extends them from its own elements to the whole mesh.
void complete_kernels(const PreparedCase& prepared, Sensitivities& kernels, double scale) {
  const std::size_t n = prepared.options.order + 1;
  const std::size_t per_element = n * n * n;
  for (const KernelName& kernel : kernel_names) {
    const std::vector<float>& own = kernels.*kernel.values;
    std::vector<float> whole(prepared.simulation.mesh.element_count() * per_element);
    for (std::size_t i = 0; i < kernels.elements.size(); ++i)
      for (std::size_t point = 0; point < per_element; ++point)
        whole[kernels.elements[i] * per_element + point] =
            static_cast<float>(scale * own[i * per_element + point]);
    prepared.team.sum_to_root(whole);
    if (prepared.team.is_root()) kernels.*kernel.values = std::move(whole);
  }
}

Sensitivities step_both_ways(PreparedCase& prepared, const RunOptions& options,
                             const AdjointSources& sources) {
  const Stopwatch clock;
  std::optional<Progress> progress;
  auto show_progress = [&](std::int64_t done, std::int64_t total) {
    if (!prepared.team.is_root() || done == 0) return;
    if (!progress) progress.emplace(0, total);
    progress->update(done, clock.seconds());
  };
  Sensitivities kernels =
      prepared.solver.run_adjoint(sources, {.memory_budget = options.replay_megabytes * 1'000'000,
                                            .record_adjoint = prepared.noise.has_value(),
                                            .progress = show_progress});
  progress.reset();
  print_fact("stepping", fmt::format("{:.3f} s, forward and adjoint", clock.seconds()));
  return kernels;
}

void compute_kernels(PreparedCase& prepared, const RunOptions& options, const AdjointSources& sources) {
  const Case& simulation = prepared.simulation;
  if (simulation.snapshots.has_frames()) print_warning("an adjoint run writes no movie frames");
  double scale = 1;
  Sensitivities kernels = step_both_ways(prepared, options, [&](const std::vector<Seismogram>& forward) {
    std::vector<Seismogram> adjoint = sources(forward);
    scale = normalise(prepared.team, adjoint);
    return adjoint;
  });
  complete_kernels(prepared, kernels, scale);
  const std::vector<Seismogram> recorded =
      gather_seismograms(prepared.team, std::move(kernels.adjoint_seismograms));
  write_seismograms(prepared);
  if (!prepared.team.is_root()) return;

  const std::filesystem::path local = prepared.local_folder();
  const std::vector<float> strength =
      prepared.noise ? prepared.noise->strength_kernel(recorded, scale) : std::vector<float>();
  write_kernels(prepared.output, local, simulation.mesh, prepared.options.order, kernels, strength);
  if (simulation.snapshots.mesh && !simulation.imaging.model_by_point)
    write_point_model(local, simulation.mesh, prepared.options.order);
  print_fact("kernels", fmt::format("{}, and kernels.vtu and kernel_integrals.txt", local.string()));
}

}  // namespace

void run_adjoint_case(PreparedCase& prepared, const RunOptions& options) {
  if (options.resume || options.checkpoint_every > 0 || options.stop_after > 0)
    throw std::runtime_error(
        "an adjoint run cannot be checkpointed; leave out --resume, --checkpoint-every and --stop-after");
  std::vector<Seismogram> sources =
      read_adjoint_sources(prepared.options.folder / "SEM", prepared.simulation, prepared.solver.survey());
  compute_kernels(prepared, options, [&](const std::vector<Seismogram>&) { return sources; });
}

void run_gradient(const GradientOptions& options) {
  const MisfitKind kind = options.misfit == "traveltime" ? MisfitKind::travel_time : MisfitKind::waveform;
  RunOptions run = options.run;
  // The misfit is taken at the stations of a forward run, and at every step.
  run.input.overrides.insert(run.input.overrides.end(),
                             {"SIMULATION_TYPE=1", "NTSTEP_BETWEEN_OUTPUT_SAMPLE=1"});
  work_as_team([&](Team& team) {
    PreparedCase prepared(run.input, team, output_folder_of(run));
    if (prepared.noise)
      throw std::runtime_error(
          "'sem gradient' does not take NOISE_TOMOGRAPHY; use its step 3 with 'sem run'");
    std::error_code no_output_yet;
    if (std::filesystem::equivalent(prepared.output, options.observed, no_output_yet))
      throw std::runtime_error(
          "the synthetics would overwrite the observed seismograms; choose another folder with --out");
    const std::vector<Seismogram> observed =
        read_observed(options.observed, prepared.simulation, prepared.solver.survey(), print_warning);
    prepared.begin_run();

    double value = 0;
    compute_kernels(prepared, run, [&](const std::vector<Seismogram>& forward) {
      Misfit misfit = measure_misfit(kind, forward, observed);
      value = team.total(misfit.value);
      return std::move(misfit.adjoint_sources);
    });
    print_fact("misfit", fmt::format("{:.9e} ({}, from {})", value, options.misfit,
                                     counted(observed.size(), "seismogram")));
  });
}

}  // namespace sennit::sem
