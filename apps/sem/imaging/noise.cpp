#include "sem/imaging/noise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sem/device/state.hpp"
#include "sem/geometry/shape.hpp"
#include "sem/output/checkpoint.hpp"
#include "sem/ranks/joint_file.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

std::vector<double> read_noise_spectrum(const std::filesystem::path& path, std::int64_t steps) {
  std::vector<double> samples = read_second_column(path, steps, "2 NSTEP - 1");
  double peak = 0;
  for (const double sample : samples) peak = std::max(peak, std::abs(sample));
  if (peak == 0) throw std::runtime_error(path.string() + ": every value is zero");
  for (double& sample : samples) sample /= peak;
  return samples;
}

/// The force at the main station, which starts step 1.
Source main_station_force(const std::filesystem::path& folder, const Case& simulation) {
  constexpr std::string_view what = "the number of the main station";
  TextFile choice(folder / "irec_main_noise");
  const Station& station =
      simulation.stations[choice.expect(what).integer(what, 1, std::ssize(simulation.stations)) - 1];

  TextFile components(folder / "nu_main");
  Point direction{};
  for (double& component : direction)
    component = components.expect("the east, north and up components").real("the component");
  if (length(direction) == 0) components.fail("the direction has no length");
  return {.label = fmt::format("the main station, {}.{}", station.network, station.name),
          .position = station.position,
          .kind = SourceKind::force,
          .force = length(direction),
          .direction = 1 / length(direction) * direction,
          .time_function = TimeFunction::sampled,
          .samples = read_noise_spectrum(folder / "S_squared", simulation.settings.steps)};
}

}  // namespace

NoiseStep::NoiseStep(Case& simulation, int order, const std::filesystem::path& case_folder,
                     const std::filesystem::path& output)
    : step_(simulation.imaging.noise_step),
      settings_(simulation.settings),
      own_stations_(simulation.stations.size()),
      solver_points_(simulation.mesh.element_count() * (order + 1) * (order + 1) * (order + 1)),
      state_(output / "noise_surface.bin"),
      fingerprint_(model_fingerprint_of(simulation, order)) {
  find_surface(simulation.mesh, order, read_noise_distribution(case_folder, simulation, order));
  if (step_ == 1) {
    simulation.sources = {main_station_force(case_folder / "NOISE_TOMOGRAPHY", simulation)};
  } else {
    if (!output.empty()) read_surface();
    add_surface_forces(simulation);
  }
  if (step_ == 2) return;
  for (const SurfacePoint& point : surface_)
    simulation.stations.push_back({.network = "noise",
                                   .name = "surface",
                                   .position = {point.position[0], point.position[1], point.position[2]},
                                   .is_internal = true});
  std::vector<Quantity>& quantities = simulation.settings.quantities;
  if (quantities.front() != Quantity::displacement)
    quantities.insert(quantities.begin(), Quantity::displacement);
}

void NoiseStep::find_surface(const Mesh& mesh, int order, std::span<const NoiseAtPoint> noise) {
  if (mesh.top_faces.empty()) throw std::runtime_error("NOISE_TOMOGRAPHY needs a mesh with top faces");
  const GllBasis basis(order);
  // Faces share points. Were rounding to part two copies of one, their forces would still add up to the same.
  std::map<std::pair<std::array<float, 3>, Point>, std::size_t> known;
  std::size_t place = 0;
  for (const Face face : mesh.top_faces) {
    if (mesh.material_of(face.element).medium == Medium::fluid)
      throw std::runtime_error("NOISE_TOMOGRAPHY is not supported where the top of the mesh is a fluid");
    for (const FacePoint& point : face_points(mesh, face, basis)) {
      const Point offset = point.position - mesh.nodes.front();
      const auto [strength, direction] = noise[place++];
      const auto [entry, is_new] = known.try_emplace(
          {{float(offset[0]), float(offset[1]), float(offset[2])}, direction}, surface_.size());
      if (is_new) surface_.push_back({point.position, direction});
      surface_[entry->second].area += strength * length(point.area);
      surface_[entry->second].copies.push_back(face.element * (solver_points_ / mesh.element_count()) +
                                               point.point);
    }
  }
  // Step 1 stores the motion along the noise, so only the strength may change after it.
  for (const SurfacePoint& point : surface_) {
    const bool is_vertical = point.direction == NoiseAtPoint().direction;
    fingerprint_ += is_vertical ? 0
                                : std::hash<std::string>()(fmt::format("{} {}", point.copies.front(),
                                                                       fmt::join(point.direction, " ")));
  }
}

void NoiseStep::read_surface() {
  const std::vector<std::byte> bytes = read_state(noise_state, state_, fingerprint_);
  const std::size_t samples = surface_.size() * settings_.steps;
  if (bytes.size() != sizeof(Point) + samples * sizeof(float))
    throw std::runtime_error(state_.string() + " has another number of surface points; run step 1 again");
  std::span<const std::byte> rest = bytes;
  main_station_ = take_state<Point>(rest, 1).front();
  motion_ = take_state<float>(rest, samples);
}

void NoiseStep::add_surface_forces(Case& simulation) {
  const std::size_t steps = motion_.size() / surface_.size();
  simulation.sources.clear();
  for (std::size_t i = 0; i < surface_.size(); ++i) {
    const Point& position = surface_[i].position;
    const double size = length(surface_[i].direction);
    const auto motion = std::span(motion_).subspan(i * steps, steps);
    simulation.sources.push_back({.label = "the noise on the surface",
                                  .position = {position[0], position[1], position[2]},
                                  .kind = SourceKind::force,
                                  .force = size * surface_[i].area,
                                  .direction = size > 0 ? 1 / size * surface_[i].direction : Point{0, 0, 1},
                                  .time_function = TimeFunction::sampled,
                                  .samples = {motion.rbegin(), motion.rend()}});
  }
}

std::vector<float> NoiseStep::surface_motion(const std::vector<Seismogram>& seismograms) const {
  std::vector<float> motion(surface_.size() * settings_.steps);
  for (const Seismogram& trace : seismograms) {
    if (trace.station < own_stations_ || trace.quantity != Quantity::displacement) continue;
    const std::size_t point = trace.station - own_stations_;
    for (std::size_t step = 0; step < trace.samples.size(); ++step) {
      motion[point * settings_.steps + step] +=
          static_cast<float>(surface_[point].direction[trace.component] * trace.samples[step]);
    }
  }
  return motion;
}

void NoiseStep::take_surface(std::vector<Seismogram>& seismograms, const Point& source) const {
  if (step_ == 1) {
    write_state(noise_state, state_, fingerprint_, {bytes_in(source), bytes_in(surface_motion(seismograms))});
  }
  const std::vector<Quantity>& wanted = settings_.quantities;
  std::erase_if(seismograms, [&](const Seismogram& trace) {
    return trace.station >= own_stations_ ||
           std::find(wanted.begin(), wanted.end(), trace.quantity) == wanted.end();
  });
}

std::vector<float> NoiseStep::strength_kernel(const Mesh& mesh,
                                              const std::vector<Seismogram>& adjoint) const {
  const std::vector<float> adjoint_motion = surface_motion(adjoint);
  std::vector<double> sums(surface_.size());
  for (std::size_t sample = 0; sample < motion_.size(); ++sample)
    sums[sample / settings_.steps] += static_cast<double>(motion_[sample]) * adjoint_motion[sample];
  mesh.ranks->sum(sums);
  const std::vector<std::int32_t> own = own_elements(mesh);
  const std::size_t each = solver_points_ / mesh.element_count();
  std::vector<float> kernel(own.size() * each);
  for (std::size_t i = 0; i < surface_.size(); ++i) {
    for (const std::size_t copy : surface_[i].copies) {
      if (!mesh.owns(copy / each)) continue;
      const std::size_t place =
          std::ranges::lower_bound(own, static_cast<std::int32_t>(copy / each)) - own.begin();
      kernel[place * each + copy % each] = static_cast<float>(settings_.dt * sums[i]);
    }
  }
  return kernel;
}

}  // namespace sennit::sem
