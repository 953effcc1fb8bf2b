#include "sem/commands/prepared_case.hpp"

#include <fmt/core.h>

#include "common/output_file.hpp"
#include "sem/commands/report.hpp"
#include "sem/imaging/point_files.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

/// The ranks on a machine take its devices of one model in turn, unless the user has named one.
Device device_of(const Team& team, const std::string& name) {
  Device first = Device::open(name);
  const char* fallback = std::getenv("SENNIT_DEVICE");
  const std::string asked = name == "auto" && fallback ? fallback : name;
  const std::size_t colon = first.name().find(':');
  if (team.size() == 1 || asked.find(':') != asked.npos || colon == std::string::npos) return first;
  std::vector<DeviceInfo> alike = Device::list();
  std::erase_if(alike, [&](const DeviceInfo& info) {
    return !info.available() || info.model != first.model() ||
           !info.name.starts_with(first.name().substr(0, colon));
  });
  return Device::open(alike[team.local_rank() % alike.size()].name);
}

fs::path resolve_local_path(const fs::path& local_path, const fs::path& case_folder, const fs::path& output) {
  const fs::path path = local_path.lexically_normal();
  const bool moves = !output.empty() && !path.empty() && *path.begin() == "OUTPUT_FILES";
  return (moves ? output / path.lexically_relative("OUTPUT_FILES") : case_folder / path).lexically_normal();
}

Case load_with_model(const CaseOptions& options, const Team& team, const fs::path& output) {
  if (!team.is_root()) silence_reports();
  Case simulation = load_case(options.folder, {options.overrides, options.mesh, print_warning});
  if (!simulation.imaging.model_by_point) return simulation;
  fs::path folder = resolve_local_path(simulation.imaging.local_path, options.folder, output);
  if (!fs::exists(folder / "proc000000_vp.bin"))
    folder = resolve_local_path(simulation.imaging.local_path, options.folder, {});
  read_point_model(folder, simulation.mesh, options.order);
  simulation.mesh.origin += ", with the model in " + folder.string();
  return simulation;
}

std::optional<NoiseStep> noise_step_of(Case& simulation, const CaseOptions& options, const fs::path& output) {
  if (simulation.imaging.noise_step == 0 || output.empty()) return std::nullopt;
  return NoiseStep(simulation, options.order, options.folder, output);
}

/// The measured time of a solid element over that of a fluid one.
int solid_cost(const Case& simulation) { return simulation.settings.attenuation.enabled ? 6 : 2; }

}  // namespace

fs::path output_folder_of(const RunOptions& options) {
  return options.output.empty() ? options.input.folder / "OUTPUT_FILES" : options.output;
}

PreparedCase::PreparedCase(const CaseOptions& input, Team& ranks, fs::path output_folder)
    : options(input),
      team(ranks),
      output(std::move(output_folder)),
      device(device_of(team, options.device)),
      simulation(load_with_model(options, team, output)),
      noise(noise_step_of(simulation, options, output)),
      element_ranks(team.divide(simulation.mesh, solid_cost(simulation))),
      solver(device, simulation,
             {.order = options.order,
              .double_precision = options.double_precision,
              .warn = print_warning,
              .reproducible = options.reproducible,
              .partition = {team.size() > 1 ? &team : nullptr, element_ranks}}) {}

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
  if (team.size() > 1) print_fact("ranks", std::to_string(team.size()));
  print_fact("mesh", simulation.mesh.origin);
  print_fact("elements",
             fmt::format("{} ({} solid, {} fluid), order {}, {} precision, {} points",
                         simulation.mesh.element_count(), survey.solid_elements, survey.fluid_elements,
                         survey.order, options.double_precision ? "double" : "single", solver.point_count()));
  print_fact("steps", fmt::format("{} of {:g} s, from {:.6g} to {:.6g} s", settings.steps, settings.dt,
                                  survey.start_time + 0.0,
                                  survey.start_time + static_cast<double>(settings.steps - 1) * settings.dt));
  print_fact("shortest period", fmt::format("{:.4g} s", survey.shortest_period));
}

}  // namespace sennit::sem
