#include "sem/imaging/noise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "sem/output/checkpoint.hpp"
#include "sem/ranks/joint_file.hpp"
#include "sem/ranks/mail.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

constexpr std::string_view surface_file_name = "noise_surface.bin";
constexpr std::uint64_t first_joint_surface = 2;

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

struct TopPoint {
  std::int64_t face = 0;  ///< A number that puts the faces in order.
  std::int64_t element = 0;
  FacePoint place{};
};

/// The points of each top face of the whole mesh, in the order of the input.
std::vector<TopPoint> points_of_top(const Mesh& mesh, const GllBasis& basis) {
  std::vector<TopPoint> own;
  for (std::size_t i = 0; i < mesh.top_faces.size(); ++i) {
    const Face face = mesh.top_faces[i];
    if (!mesh.owns(face.element)) continue;
    if (mesh.material_of(face.element).medium == Medium::fluid)
      throw std::runtime_error("NOISE_TOMOGRAPHY is not supported where the top of the mesh is a fluid");
    for (const FacePoint& point : face_points(mesh, face, basis))
      own.push_back({mesh.number_of_top_face(i), mesh.number_of(face.element), point});
  }
  std::vector<TopPoint> all = joined(deliver(*mesh.ranks, Mail<TopPoint>(mesh.ranks->size(), own)));
  if (all.empty()) throw std::runtime_error("NOISE_TOMOGRAPHY needs a mesh with top faces");
  std::ranges::stable_sort(all, {}, &TopPoint::face);
  return all;
}

/// Of the whole mesh.
Point first_node_of(const Mesh& mesh) {
  if (!mesh.excerpt) return mesh.nodes.front();
  const std::vector<std::int64_t>& numbers = mesh.excerpt->nodes;
  const auto own = std::ranges::min_element(numbers);
  const double negated = own == numbers.end() ? -HUGE_VAL : -static_cast<double>(*own);
  const bool has_it = mesh.ranks->largest(negated) == negated;
  return of_first_rank(*mesh.ranks,
                       has_it ? std::vector{mesh.nodes[own - numbers.begin()]} : std::vector<Point>())[0];
}

/// The hash of a stored surface is the sum of these over its points.
std::uint64_t hash_of_motion(std::int64_t point, const std::vector<float>& motion,
                             const Point& main_station) {
  Hasher hash;
  hash.add(point, main_station);
  hash.add_all(motion);
  return hash.value();
}

}  // namespace

bool NoiseStep::needs_whole_mesh(const std::filesystem::path& output) {
  return has_version_before(output / surface_file_name, first_joint_surface);
}

NoiseStep::NoiseStep(Case& simulation, int order, const std::filesystem::path& case_folder,
                     const std::filesystem::path& output)
    : mesh_(simulation.mesh),
      settings_(simulation.settings),
      own_stations_(simulation.stations.size()),
      element_points_(std::int64_t{order + 1} * (order + 1) * (order + 1)),
      state_(output / surface_file_name) {
  find_surface(simulation, case_folder, order);
  fingerprint_ = joint_model_fingerprint_of(simulation, order) + hash_of_directions();
  const int step = simulation.imaging.noise_step;
  if (step == 1) {
    simulation.sources = {main_station_force(case_folder / "NOISE_TOMOGRAPHY", simulation)};
  } else {
    if (!output.empty()) read_surface(simulation, order);
    add_surface_forces(simulation);
  }
  if (step == 2) return;
  for (const SurfacePoint& point : surface_)
    simulation.stations.push_back({.network = "noise",
                                   .name = "surface",
                                   .position = {point.position[0], point.position[1], point.position[2]},
                                   .is_internal = true});
  std::vector<Quantity>& quantities = simulation.settings.quantities;
  if (quantities.front() != Quantity::displacement)
    quantities.insert(quantities.begin(), Quantity::displacement);
}

void NoiseStep::find_surface(const Case& simulation, const std::filesystem::path& case_folder, int order) {
  const std::vector<TopPoint> top = points_of_top(mesh_, GllBasis(order));
  std::vector<FacePoint> places(top.size());
  std::ranges::transform(top, places.begin(), &TopPoint::place);
  const std::vector<NoiseAtPoint> noise = read_noise_distribution(case_folder, simulation, places, order);
  const Point origin = first_node_of(mesh_);
  // Faces share points. Were rounding to part two copies of one, their forces would still add up to the same.
  std::map<std::pair<std::array<float, 3>, Point>, std::size_t> known;
  for (std::size_t i = 0; i < top.size(); ++i) {
    const Point offset = places[i].position - origin;
    const auto [strength, direction] = noise[i];
    const auto [entry, is_new] = known.try_emplace(
        {{float(offset[0]), float(offset[1]), float(offset[2])}, direction}, surface_.size());
    if (is_new) surface_.push_back({places[i].position, direction});
    surface_[entry->second].area += strength * length(places[i].area);
    surface_[entry->second].copies.push_back(top[i].element * element_points_ + places[i].point);
  }
}

/// Step 1 stores the motion along the noise, so only the strength may change after it.
std::uint64_t NoiseStep::hash_of_directions() const {
  std::uint64_t sum = 0;
  for (const SurfacePoint& point : surface_) {
    if (point.direction != NoiseAtPoint().direction)
      sum +=
          hash_of_text(fmt::format("{} {}", point.copies.front(), fmt::join(point.direction, " ")), alone());
  }
  return sum;
}

void NoiseStep::read_surface(Case& simulation, int order) {
  const bool is_joint = !has_version_before(state_, first_joint_surface);
  const std::uint64_t fingerprint =
      is_joint ? fingerprint_ : model_fingerprint_of(simulation, order) + hash_of_directions();
  const StateHeader header = read_checked_header(noise_state, state_, fingerprint);
  const std::size_t point_bytes = settings_.steps * sizeof(float);
  if (header.state_size != sizeof(Point) + surface_.size() * point_bytes)
    throw std::runtime_error(state_.string() + " has another number of surface points; run step 1 again");
  if (!is_joint) read_state(noise_state, state_, fingerprint);  // For its checksum.

  std::ifstream file = open_to_read(state_);
  const auto read = [&](std::size_t offset, void* values, std::size_t bytes) {
    file.seekg(static_cast<std::streamoff>(header.size() + offset));
    file.read(static_cast<char*>(values), static_cast<std::streamsize>(bytes));
  };
  read(0, &main_station_, sizeof main_station_);
  std::uint64_t hash = 0;
  for (std::int64_t i = 0; i < std::ssize(surface_); ++i) {
    SurfacePoint& point = surface_[i];
    if (std::ranges::all_of(point.copies, [&](std::int64_t copy) { return element_of(copy) < 0; })) continue;
    point.motion.resize(settings_.steps);
    read(sizeof main_station_ + i * point_bytes, point.motion.data(), point_bytes);
    if (mesh_.owns(element_of(point.copies.front()))) hash += hash_of_motion(i, point.motion, main_station_);
  }
  if (is_joint) simulation.hash_of_samples = mesh_.ranks->checksum(hash);
  if (!file || simulation.hash_of_samples.value_or(header.state_hash) != header.state_hash)
    refuse_state(noise_state, state_, "it is damaged: its checksum is wrong");
}

void NoiseStep::add_surface_forces(Case& simulation) {
  simulation.sources.clear();
  for (const SurfacePoint& point : surface_) {
    const double size = length(point.direction);
    simulation.sources.push_back({.label = "the noise on the surface",
                                  .position = {point.position[0], point.position[1], point.position[2]},
                                  .kind = SourceKind::force,
                                  .force = size * point.area,
                                  .direction = size > 0 ? 1 / size * point.direction : Point{0, 0, 1},
                                  .time_function = TimeFunction::sampled,
                                  .samples = {point.motion.rbegin(), point.motion.rend()}});
  }
}

std::map<std::int64_t, std::vector<float>> NoiseStep::surface_motion(
    const std::vector<Seismogram>& seismograms) const {
  std::map<std::int64_t, std::vector<float>> motions;
  for (const Seismogram& trace : seismograms) {
    if (trace.station < own_stations_ || trace.quantity != Quantity::displacement) continue;
    const auto point = static_cast<std::int64_t>(trace.station - own_stations_);
    std::vector<float>& motion = motions.try_emplace(point, settings_.steps).first->second;
    for (std::size_t step = 0; step < trace.samples.size(); ++step)
      motion[step] += static_cast<float>(surface_[point].direction[trace.component] * trace.samples[step]);
  }
  return motions;
}

void NoiseStep::remove_surface(std::vector<Seismogram>& seismograms) const {
  const std::vector<Quantity>& wanted = settings_.quantities;
  std::erase_if(seismograms, [&](const Seismogram& trace) {
    return trace.station >= own_stations_ ||
           std::find(wanted.begin(), wanted.end(), trace.quantity) == wanted.end();
  });
}

void NoiseStep::store_surface(const std::vector<Seismogram>& seismograms, const Point& source) const {
  Ranks& ranks = *mesh_.ranks;
  std::vector<std::int64_t> points;
  std::vector<float> motions;
  std::uint64_t hash = 0;
  for (const auto& [point, motion] : surface_motion(seismograms)) {
    points.push_back(point);
    motions.insert(motions.end(), motion.begin(), motion.end());
    hash += hash_of_motion(point, motion, source);
  }
  motions = in_order(ranks, points, std::move(motions));
  const StateHeader header =
      header_of(noise_state, fingerprint_, sizeof source + ranks.count(bytes_in(motions).size()),
                ranks.checksum(hash), 0);
  write_jointly(ranks, state_,
                std::array{once(ranks, bytes_in(std::span(&header, 1))), once(ranks, bytes_in(source)),
                           bytes_in(motions)},
                {}, app::Durability::on_disk);
}

std::vector<float> NoiseStep::strength_kernel(const std::vector<Seismogram>& adjoint) const {
  std::vector<double> sums(surface_.size());
  for (const auto& [point, motion] : surface_motion(adjoint)) {
    const std::vector<float>& forward = surface_[point].motion;
    for (std::size_t step = 0; step < forward.size(); ++step)
      sums[point] += static_cast<double>(forward[step]) * motion[step];
  }
  mesh_.ranks->sum(sums);
  const std::vector<std::int32_t> own = own_elements(mesh_);
  std::vector<float> kernel(own.size() * element_points_);
  for (std::size_t i = 0; i < surface_.size(); ++i) {
    for (const std::int64_t copy : surface_[i].copies) {
      if (!mesh_.owns(element_of(copy))) continue;
      const std::size_t place = std::ranges::lower_bound(own, element_of(copy)) - own.begin();
      kernel[place * element_points_ + copy % element_points_] = static_cast<float>(settings_.dt * sums[i]);
    }
  }
  return kernel;
}

}  // namespace sennit::sem
