#include "sem/commands/prepared_case.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/devices.hpp"
#include "common/output_file.hpp"
#include "sem/commands/checkpoint_file.hpp"
#include "sem/division/bisection.hpp"
#include "sem/imaging/adjoint_files.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/process/report.hpp"
#include "sem/survey/strain.hpp"
#include "sem/survey/substeps.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

fs::path resolve_local_path(const fs::path& local_path, const fs::path& case_folder, const fs::path& output) {
  const fs::path path = local_path.lexically_normal();
  const bool moves = !output.empty() && !path.empty() && *path.begin() == "OUTPUT_FILES";
  return (moves ? output / path.lexically_relative("OUTPUT_FILES") : case_folder / path).lexically_normal();
}

/// A start is written beside the kernels, where it is easily updated in place and then not read.
void check_model_is_meant(const fs::path& folder, const fs::path& in_output, Ranks& ranks) {
  if (!holds_point_model(in_output) || !holds_start_model(folder, ranks) ||
      holds_start_model(in_output, ranks))
    return;
  throw std::runtime_error(fmt::format(
      "MODEL = gll reads the case's LOCAL_PATH, '{}', which holds only the start that an earlier run left, "
      "while "
      "'{}' holds a model that was changed; copy the one that you mean into the first, or remove the other",
      folder.string(), in_output.string()));
}

std::optional<NoiseStep> noise_step_of(Case& simulation, const CaseOptions& options, const fs::path& output) {
  if (simulation.imaging.noise_step == 0) return std::nullopt;
  return NoiseStep(simulation, options.order, options.folder, output);
}

bool needs_whole_mesh(const fs::path& output, bool resumes) {
  return !output.empty() &&
         (NoiseStep::needs_whole_mesh(output) || (resumes && CheckpointFile::needs_whole_mesh(output)));
}

Method method_of(const Case& simulation, const CaseOptions& options, const fs::path& output, bool resumes) {
  if (!resumes || simulation.imaging.adjoint) return choose_method(simulation, options);
  const CheckpointFile checkpoint(simulation, options, output);
  return checkpoint.exists() ? checkpoint.method() : choose_method(simulation, options);
}

}  // namespace

std::vector<std::string> devices_to_share(const Team& team, const CaseOptions& options) {
  const std::string& name = options.device;
  // A sum of doubles from many elements is a 64-bit atomic.
  const Device first = Device::open(name, {.doubles = options.double_precision,
                                           .atomics_of_64_bits = options.double_precision,
                                           .exact_floats = options.reproducible});
  if (options.reproducible && !first.traits().has_exact_floats) {
    throw std::runtime_error(
        fmt::format("--reproducible cannot hold on {}, whose floats lack subnormals or correctly rounded "
                    "division; choose another device",
                    first.name()));
  }
  return app::devices_for_ranks(first, name, team.size());
}

Case load_with_model(const CaseOptions& options, Ranks& ranks, const fs::path& output, bool whole_mesh) {
  Case simulation = load_case(
      options.folder, {options.overrides, options.mesh, print_warning, options.event, &ranks, whole_mesh});
  if (!simulation.imaging.model_by_point) return simulation;
  const fs::path folder = resolve_local_path(simulation.imaging.local_path, options.folder, {});
  check_model_is_meant(folder, resolve_local_path(simulation.imaging.local_path, options.folder, output),
                       ranks);
  read_point_model(folder, simulation.mesh, options.order, simulation.settings.attenuation.enabled);
  simulation.mesh.origin += ", with the model in " + folder.string();
  return simulation;
}

fs::path output_folder_of(const RunOptions& options) {
  return options.output.empty() ? options.input.folder / "OUTPUT_FILES" : options.output;
}

PreparedCase::PreparedCase(const CaseOptions& input, Team& ranks, fs::path output_folder, bool resumes)
    : options(input),
      team(ranks),
      output(std::move(output_folder)),
      devices(devices_to_share(team, options)),
      device(Device::open(devices[team.local_rank() % devices.size()])),
      simulation(load_with_model(options, team, output, needs_whole_mesh(output, resumes))),
      noise(noise_step_of(simulation, options, output)),
      method(method_of(simulation, options, output, resumes)),
      solver(device, completed_case(), solver_options(print_warning)) {}

SolverOptions PreparedCase::solver_options(const Warn& warn) const {
  return {.order = options.order,
          .double_precision = options.double_precision,
          .warn = warn,
          .reproducible = options.reproducible,
          .differenced = method.differenced,
          .summed = method.summed,
          .locate = method.locate,
          .memory = method.memory};
}

const Case& PreparedCase::completed_case() {
  if (simulation.imaging.adjoint_alone)
    swap_sources_and_stations(options.folder / "SEM", method.locate, simulation);
  if (options.for_gradient || simulation.imaging.adjoint || noise) return simulation;
  if (simulation.outputs.strain) add_strain_stations(simulation);
  if (!simulation.settings.may_divide_steps) return simulation;
  const double limit = Solver(device, simulation, solver_options([](const std::string&) {})).stable_dt();
  if (simulation.settings.dt > limit) divide_steps(simulation, std::ceil(simulation.settings.dt / limit));
  return simulation;
}

fs::path PreparedCase::local_folder() const {
  return resolve_local_path(simulation.imaging.local_path, options.folder, output);
}

void PreparedCase::begin_run() const {
  const bool has_station = !simulation.stations.empty() && !simulation.stations[0].is_internal;
  if (!has_station && (!simulation.snapshots.has_frames() || simulation.imaging.adjoint))
    throw std::runtime_error("no station is inside the mesh, so the run would record nothing");
  print_summary();
  solver.check_dt();
  if (!team.is_root()) return;
  try {
    app::make_folder(output);
    const app::OutputFile trial(output / "record_section.svg");  // Better now than after the run.
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("{}; choose another folder with --out", error.what()));
  }
}

void PreparedCase::print_summary() const {
  const Survey& survey = solver.survey();
  const Settings& settings = simulation.settings;
  print_fact("device", fmt::format("{} ({})", device.name(), device.model()));
  print_fact("mesh", simulation.mesh.origin);
  print_fact("elements",
             fmt::format("{} ({} solid, {} fluid), order {}, {} precision, {:.0f} points",
                         simulation.mesh.whole_count(), survey.solid_elements, survey.fluid_elements,
                         survey.order, options.double_precision ? "double" : "single",
                         team.total(static_cast<double>(solver.load().points))));
  if (team.size() > 1) print_sharing();
  print_fact("steps", fmt::format("{} of {:g} s, from {:.6g} to {:.6g} s", settings.steps, settings.dt,
                                  survey.start_time + 0.0,
                                  survey.start_time + static_cast<double>(settings.steps - 1) * settings.dt));
  if (settings.substeps > 1)
    print_fact("substeps", fmt::format("{} for each DT, which is not stable itself", settings.substeps));
  print_fact("shortest period", fmt::format("{:.4g} s", survey.shortest_period));
}

void PreparedCase::print_sharing() const {
  const Load load = solver.load();
  double work = 0;
  for (const std::int32_t element : own_elements(simulation.mesh))
    work += work_of(simulation.mesh, element,
                    simulation.settings.attenuation.enabled ? Lossy::by_q : Lossy::none);
  const auto mean_and_most = [&](auto amount, double unit = 1, int digits = 0) {
    const double value = static_cast<double>(amount) / unit;
    const double mean = team.total(value) / team.size();
    return fmt::format("{0:.{2}f} (at most {1:.{2}f})", mean, team.largest(value), digits);
  };
  const double mean_work = team.total(work) / team.size();
  print_fact("ranks", fmt::format("{}; the busiest has {:.1f}% more work than the mean", team.size(),
                                  100 * (team.largest(work) / mean_work - 1)));
  print_fact("memory a rank", mean_and_most(load.device_bytes, 1e6, 1) + " MB on its device");
  print_fact("halo a rank", mean_and_most(load.halo_points) + " points");
  const std::string kilobytes = mean_and_most(load.halo_bytes, 1e3, 1);
  const bool is_direct = team.takes_memory_of(device.name());
  print_fact("sent a step",
             fmt::format("{} kB a rank, in {} messages{}", kilobytes, mean_and_most(load.messages),
                         is_direct ? ", from the device's memory" : ""));
}

}  // namespace sennit::sem
