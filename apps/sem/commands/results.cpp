#include "sem/commands/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/output_file.hpp"
#include "sem/output/plots.hpp"
#include "sem/output/sac.hpp"
#include "sem/output/seismic_unix.hpp"
#include "sem/output/trace.hpp"
#include "sem/process/report.hpp"
#include "sem/ranks/joint_file.hpp"
#include "sem/survey/strain.hpp"
#include "sem/survey/time_functions.hpp"
#include "sem/team/gather.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

std::vector<double> distances_from(const Point& source, const Survey& survey) {
  std::vector<double> distances;
  distances.reserve(survey.stations.size());
  for (const Placement& station : survey.stations)
    distances.push_back(std::hypot(station.position[0] - source[0], station.position[1] - source[1]));
  return distances;
}

constexpr std::string_view preview_folder = "in_progress";

void write_time_functions(const PreparedCase& prepared) {
  const Case& simulation = prepared.simulation;
  const TimeFunctions functions(simulation, prepared.solver.survey().sources);
  for (std::size_t source = 0; source < simulation.sources.size(); ++source) {
    Seismogram trace{.start = functions.start_time(), .interval = simulation.settings.dt};
    for (std::int64_t step = 0; step < simulation.settings.steps; ++step)
      trace.samples.push_back(functions.value(source, step));
    const std::string number = simulation.sources.size() == 1 ? ""
                               : source < 99                  ? std::to_string(source + 1)
                                                              : fmt::format("A{:07}", source + 1);
    app::write_file(prepared.output / ("plot_source_time_function" + number + ".txt"), format_text(trace));
  }
}

/// Returns the distance of each station, for SAC files.
std::vector<double> write_as_text(const PreparedCase& prepared, const std::filesystem::path& folder,
                                  std::span<const Seismogram> seismograms) {
  const Survey& survey = prepared.solver.survey();
  const Case& simulation = prepared.simulation;
  std::vector<double> distances = distances_from(
      simulation.imaging.noise_step < 2 ? survey.sources.front().position : prepared.noise->main_station(),
      survey);
  for (const Seismogram& trace : seismograms)
    app::write_file(folder / file_name_of(trace, simulation), format_text(trace));
  app::write_file(folder / "record_section.svg", draw_record_section(seismograms, simulation, distances));
  return distances;
}

/// Files that are not this case's stay, and so does the folder then.
void remove_preview(const PreparedCase& prepared, std::span<const Seismogram> seismograms) {
  const std::filesystem::path folder = prepared.output / preview_folder;
  if (!is_directory(folder)) return;
  std::error_code may_stay;
  for (const Seismogram& trace : seismograms)
    remove(folder / file_name_of(trace, prepared.simulation), may_stay);
  remove(folder / "record_section.svg", may_stay);
  remove(folder, may_stay);
}

}  // namespace

std::vector<Seismogram> gather_results(const PreparedCase& prepared) {
  std::vector<Seismogram> own = prepared.solver.seismograms();
  if (prepared.noise) prepared.noise->remove_surface(own);
  return gather_seismograms(prepared.team, std::move(own));
}

void write_seismograms(const PreparedCase& prepared, std::vector<Seismogram> seismograms) {
  const Survey& survey = prepared.solver.survey();
  const Case& simulation = prepared.simulation;
  const Point& source = survey.sources.front().position;
  if (simulation.outputs.time_functions) write_time_functions(prepared);
  const std::vector<Seismogram> strains = take_strains(simulation, seismograms);
  if (seismograms.empty()) return;
  const std::filesystem::path& folder = prepared.output;
  app::make_folder(folder / "sac");
  const std::vector<double> distances = write_as_text(prepared, folder, seismograms);
  for (const Seismogram& trace : seismograms) {
    app::write_file(folder / "sac" / (file_name_of(trace, simulation) + ".sac"),
                    format_sac(trace, simulation, distances[trace.station]));
  }
  for (const Seismogram& trace : strains)
    app::write_file(folder / file_name_of(trace, simulation), format_text(trace));
  if (simulation.outputs.seismic_unix) {
    std::vector<Point> stations(survey.stations.size());
    std::ranges::transform(survey.stations, stations.begin(), &Placement::position);
    write_seismic_unix(folder, seismograms, stations, source);
  }
  remove_preview(prepared, seismograms);
  print_fact("output", fmt::format("{} in {}", counted(seismograms.size() + strains.size(), "seismogram"),
                                   folder.lexically_normal().string()));
}

void write_preview(const PreparedCase& prepared, std::vector<Seismogram> seismograms) {
  std::erase_if(seismograms, [&](const Seismogram& trace) {
    return prepared.simulation.stations[trace.station].is_internal || trace.samples.size() < 2;
  });
  if (seismograms.empty()) return;
  app::make_folder(prepared.output / preview_folder);
  write_as_text(prepared, prepared.output / preview_folder, seismograms);
}

EnergyFile::EnergyFile(const PreparedCase& prepared) : prepared_(prepared) {
  if (prepared.simulation.outputs.energy_stride == 0 || !prepared.team.is_root()) return;
  path_ = prepared.output / "energy.dat";
  const std::int64_t done = prepared.solver.steps_done() / prepared.simulation.settings.substeps;
  if (done == 0 || !exists(path_)) return;
  TextFile file(path_);
  while (const auto row = file.next()) {
    if (Line(*row).integer("the step") <= done) earlier_rows_ += fmt::format("{}\n", row->text());
  }
}

void EnergyFile::write() const {
  if (path_.empty()) return;
  std::string text = earlier_rows_;
  for (const auto [step, kinetic, potential] : prepared_.solver.energies()) {
    text += fmt::format("{} {:.7e} {:.7e} {:.7e}\n", step / prepared_.simulation.settings.substeps, kinetic,
                        potential, kinetic + potential);
  }
  app::write_file(path_, text);
}

Movies::Movies(const PreparedCase& prepared)
    : folder_(prepared.output),
      case_(prepared.simulation),
      start_time_(prepared.solver.survey().start_time),
      quantities_{case_.snapshots.quantity} {
  const Survey& survey = prepared.solver.survey();
  const SnapshotSettings& wanted = case_.snapshots;
  const Mesh& mesh = case_.mesh;
  if (survey.fluid_elements > 0) quantities_.push_back(Quantity::pressure);
  if (wanted.mesh) write_mesh_vtu(folder_ / "mesh.vtu", mesh);

  const bool wants_material =
      wanted.mesh && mesh.ranks->any(std::ranges::any_of(mesh.materials, &Material::varies));
  if (!wants_material && !wanted.has_frames()) return;
  const std::vector<Point> positions = point_positions(mesh, survey.order);
  if (wants_material) write_material_vtu(folder_ / "material.vtu", mesh, positions, survey.order);
  if (wanted.surface && count_faces(mesh, mesh.top_faces) == 0)
    throw std::runtime_error("MOVIE_SURFACE is on, but the mesh has no top faces");
  if (wanted.surface) surface_ = PointPicture::surface(mesh, positions, survey.order);
  if (wanted.volume) volume_ = PointPicture::volume(mesh, positions, survey.order);
}

std::vector<std::vector<float>> Movies::step_with_frame(Solver& solver) const {
  return solver.step_with_snapshot(quantities_);
}

void Movies::write_frames(std::span<const std::vector<float>> values, std::int64_t step) const {
  std::vector<VtkField> fields(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) fields[i] = {name_of(quantities_[i]), values[i]};
  if (surface_) write_frame("surface", *surface_, fields, step);
  if (volume_) write_frame("volume", *volume_, fields, step);
}

void Movies::write_frame(std::string_view movie, const PointPicture& picture,
                         std::span<const VtkField> fields, std::int64_t step) const {
  const auto name_at = [&](std::int64_t frame) { return fmt::format("{}_{:06}.vtu", movie, frame); };
  picture.write(folder_ / name_at(step), fields);
  // The list includes the frames from before a checkpoint, and is renewed so that a run can be watched.
  const bool is_root = case_.mesh.ranks->is_root();
  std::vector<VtkFrame> frames;
  for (std::int64_t frame = case_.snapshots.stride; is_root && frame <= step;
       frame += case_.snapshots.stride) {
    if (std::filesystem::is_regular_file(folder_ / name_at(frame)))
      frames.push_back({start_time_ + static_cast<double>(frame - 1) * case_.settings.dt, name_at(frame)});
  }
  fail_together(*case_.mesh.ranks, [&] {
    if (is_root) write_pvd(folder_ / fmt::format("{}.pvd", movie), frames);
  });
}

}  // namespace sennit::sem
