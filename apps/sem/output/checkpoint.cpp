#include "sem/output/checkpoint.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>

#include "sem/mesh/interior.hpp"
#include "sem/ranks/joint_file.hpp"

namespace sennit::sem {
namespace {

void add_settings(Hasher& hash, const Settings& settings) {
  const AttenuationSettings& attenuation = settings.attenuation;
  hash.add(settings.steps, settings.dt);
  hash.add(attenuation.enabled, attenuation.reference_frequency, attenuation.automatic_band,
           attenuation.shortest_period, attenuation.longest_period, attenuation.speeds_are_unrelaxed);
}

void add_mesh(Hasher& hash, const Mesh& mesh) {
  hash.add_all(mesh.nodes);
  hash.add_all(mesh.connectivity);
  hash.add_all(mesh.element_material);
  for (const Material& material : mesh.materials)
    hash.add(material.medium, material.constant, material.model_hash ^ mesh.point_model_hashes[0]);
}

/// A sum over the elements and the faces, whose order does not matter.
std::uint64_t joint_hash_of_mesh(const Case& simulation) {
  const Mesh& mesh = simulation.mesh;
  std::uint64_t sum = 0;
  std::vector<Point> nodes(mesh.nodes_per_element());
  for (const std::int32_t element : own_elements(mesh)) {
    const Material& material = mesh.material_of(element);
    std::ranges::transform(mesh.nodes_of(element), nodes.begin(),
                           [&](std::int32_t node) { return mesh.nodes[node]; });
    Hasher hash;
    hash.add(mesh.number_of(element), material.medium, material.constant, material.model_hash,
             layer_axes_of(mesh, element));
    hash.add_all(nodes);
    sum += hash.value();
  }
  const std::array lists{simulation.absorbing_faces(), simulation.free_faces(), outer_faces_of_layers(mesh)};
  for (std::size_t list = 0; list < lists.size(); ++list) {
    for (const Face face : lists[list]) {
      Hasher hash;
      hash.add(mesh.number_of(face.element), face.side, list);
      sum += mesh.owns(face.element) ? hash.value() : 0;
    }
  }
  return mesh.ranks->checksum(sum);
}

}  // namespace

void Hasher::add_bytes(const void* bytes, std::size_t size) {
  value_ = XXH3_64bits_withSeed(bytes, size, value_);
}

std::uint64_t model_fingerprint_of(const Case& simulation, int order) {
  Hasher hash;
  hash.add(order);
  add_settings(hash, simulation.settings);
  add_mesh(hash, simulation.mesh);
  hash.add_all(simulation.absorbing_faces());
  hash.add_all(simulation.free_faces());
  if (simulation.mesh.interior) hash.add(*simulation.mesh.interior, simulation.settings.layer_frequency);
  return hash.value();
}

std::uint64_t with_event(std::uint64_t model, const Case& simulation, bool double_precision) {
  const Settings& settings = simulation.settings;
  Hasher hash;
  hash.add(model, double_precision, settings.pressure_trick, settings.sample_stride);
  hash.add_all(settings.quantities);
  for (const Source& source : simulation.sources) {
    hash.add_position(source.position);
    hash.add(source.kind, source.moment, source.force, source.direction, source.time_function,
             source.time_shift, source.half_duration, source.frequency);
    simulation.hash_of_samples ? hash.add(*simulation.hash_of_samples) : hash.add_all(source.samples);
  }
  if (const std::optional<PlaneWave>& wave = simulation.plane_wave) {
    hash.add_all(wave->layers);
    hash.add(wave->is_shear, wave->azimuth, wave->incidence, wave->width, wave->amplitude, wave->origin,
             wave->delay, wave->specfem_factor);
  }
  for (const Station& station : simulation.stations) hash.add_position(station.position);
  return hash.value();
}

std::uint64_t fingerprint_of(const Case& simulation, int order, bool double_precision) {
  return with_event(model_fingerprint_of(simulation, order), simulation, double_precision);
}

std::uint64_t joint_model_fingerprint_of(const Case& simulation, int order) {
  Hasher hash;
  hash.add(order, joint_hash_of_mesh(simulation), simulation.mesh.point_model_hashes[1],
           simulation.settings.layer_frequency);
  add_settings(hash, simulation.settings);
  return hash.value();
}

std::uint64_t joint_fingerprint_of(const Case& simulation, int order, bool double_precision) {
  return with_event(joint_model_fingerprint_of(simulation, order), simulation, double_precision);
}

StateHeader header_of(const StateKind& kind, std::uint64_t fingerprint, std::uint64_t state_size,
                      std::uint64_t state_hash, std::uint64_t method) {
  StateHeader header{{}, kind.version, fingerprint, state_size, state_hash, method};
  kind.magic.copy(header.magic.data(), header.magic.size());
  return header;
}

void write_state(const StateKind& kind, const std::filesystem::path& path, std::uint64_t fingerprint,
                 std::vector<std::string_view> state) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash(XXH3_createState(), XXH3_freeState);
  if (!hash) throw std::bad_alloc();
  XXH3_64bits_reset(hash.get());
  std::uint64_t size = 0;
  for (const std::string_view piece : state) {
    XXH3_64bits_update(hash.get(), piece.data(), piece.size());
    size += piece.size();
  }
  const StateHeader header = header_of(kind, fingerprint, size, XXH3_64bits_digest(hash.get()), 0);
  state.insert(state.begin(), bytes_in(std::span(&header, 1)).substr(0, header.size()));
  app::write_file(path, state, app::Durability::on_disk);
}

void refuse_state(const StateKind& kind, const std::filesystem::path& path, std::string_view problem) {
  throw std::runtime_error(
      fmt::format("cannot {} '{}': {}; {}", kind.use, path.string(), problem, kind.way_out));
}

StateHeader read_state_header(const StateKind& kind, const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse_state(kind, path, "it cannot be opened");
  StateHeader header;
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (static_cast<std::size_t>(file.gcount()) < header.size() ||
      std::string_view(header.magic.data(), header.magic.size()) != kind.magic)
    refuse_state(kind, path, "it is another kind of file");
  if (header.version < 1 || header.version > kind.version) {
    refuse_state(kind, path,
                 fmt::format("it has version {}, and this program reads up to version {}", header.version,
                             kind.version));
  }
  if (header.version == 1) header.method = 0;
  return header;
}

bool has_version_before(const std::filesystem::path& path, std::uint64_t version) {
  StateHeader header;
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
  return header.version > 0 && header.version < version;
}

StateHeader read_checked_header(const StateKind& kind, const std::filesystem::path& path,
                                std::uint64_t fingerprint) {
  const auto refuse = [&](std::string_view problem) { refuse_state(kind, path, problem); };
  const StateHeader header = read_state_header(kind, path);
  if (header.fingerprint != fingerprint)
    refuse(fmt::format("{} have changed since it was written", kind.fingerprinted));
  const std::uintmax_t size = std::filesystem::file_size(path) - header.size();
  if (size != header.state_size)
    refuse(fmt::format("it is damaged: its state has {} bytes, not {}", size, header.state_size));
  return header;
}

std::vector<std::byte> read_state(const StateKind& kind, const std::filesystem::path& path,
                                  std::uint64_t fingerprint) {
  const StateHeader header = read_checked_header(kind, path, fingerprint);
  std::vector<std::byte> state(header.state_size);
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(header.size()));
  file.read(reinterpret_cast<char*>(state.data()), std::ssize(state));
  if (!file || XXH3_64bits_withSeed(state.data(), state.size(), header.method) != header.state_hash)
    refuse_state(kind, path, "it is damaged: its checksum is wrong");
  return state;
}

}  // namespace sennit::sem
