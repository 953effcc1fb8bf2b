#include "sem/output/checkpoint.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>

#include "common/output_file.hpp"

namespace sennit::sem {
namespace {

/// Documented in docs/sem-output.md.
struct StateHeader {
  std::array<char, 8> magic{};
  std::uint64_t version = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t state_size = 0;
  std::uint64_t state_hash = 0;
};

class Hasher {
public:
  /// For values without padding.
  template <class... T>
  void add(const T&... values) {
    (add_bytes(&values, sizeof values), ...);
  }
  template <class T>
  void add_all(const std::vector<T>& values) {
    add(values.size());
    add_bytes(values.data(), values.size() * sizeof(T));
  }
  void add_position(const Position& position) {
    add(position.x, position.y, position.vertical, position.is_depth);
  }

  std::uint64_t value() const { return value_; }

private:
  void add_bytes(const void* bytes, std::size_t size) { value_ = XXH3_64bits_withSeed(bytes, size, value_); }

  std::uint64_t value_ = 0;
};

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
    hash.add(material.medium, material.constant, material.model_hash);
}

}  // namespace

std::uint64_t model_fingerprint_of(const Case& simulation, int order) {
  Hasher hash;
  hash.add(order);
  add_settings(hash, simulation.settings);
  add_mesh(hash, simulation.mesh);
  hash.add_all(simulation.absorbing_faces());
  hash.add_all(simulation.free_faces());
  return hash.value();
}

std::uint64_t fingerprint_of(const Case& simulation, int order, bool double_precision) {
  const Settings& settings = simulation.settings;
  Hasher hash;
  hash.add(model_fingerprint_of(simulation, order), double_precision, settings.pressure_trick,
           settings.sample_stride);
  hash.add_all(settings.quantities);
  for (const Source& source : simulation.sources) {
    hash.add_position(source.position);
    hash.add(source.kind, source.moment, source.force, source.direction, source.time_function,
             source.time_shift, source.half_duration, source.frequency);
    hash.add_all(source.samples);
  }
  for (const Station& station : simulation.stations) hash.add_position(station.position);
  return hash.value();
}

void write_state(const StateKind& kind, const std::filesystem::path& path, std::uint64_t fingerprint,
                 std::span<const std::byte> state) {
  StateHeader header{.version = kind.version,
                     .fingerprint = fingerprint,
                     .state_size = state.size(),
                     .state_hash = XXH3_64bits(state.data(), state.size())};
  kind.magic.copy(header.magic.data(), header.magic.size());
  const std::array<std::string_view, 2> pieces{{{reinterpret_cast<const char*>(&header), sizeof header},
                                                {reinterpret_cast<const char*>(state.data()), state.size()}}};
  app::write_file(path, pieces, app::Durability::on_disk);
}

std::vector<std::byte> read_state(const StateKind& kind, const std::filesystem::path& path,
                                  std::uint64_t fingerprint) {
  auto refuse = [&](std::string_view problem) {
    throw std::runtime_error(
        fmt::format("cannot {} '{}': {}; {}", kind.use, path.string(), problem, kind.way_out));
  };
  std::ifstream file(path, std::ios::binary);
  StateHeader header;
  if (!file) refuse("it cannot be opened");
  if (!file.read(reinterpret_cast<char*>(&header), sizeof header) ||
      std::string_view(header.magic.data(), header.magic.size()) != kind.magic)
    refuse("it is another kind of file");
  if (header.version != kind.version)
    refuse(fmt::format("it has version {}, and this program reads version {}", header.version, kind.version));
  if (header.fingerprint != fingerprint)
    refuse(fmt::format("{} have changed since it was written", kind.fingerprinted));
  const std::uintmax_t size = std::filesystem::file_size(path) - sizeof header;
  if (size != header.state_size)
    refuse(fmt::format("it is damaged: its state has {} bytes, not {}", size, header.state_size));

  std::vector<std::byte> state(size);
  file.read(reinterpret_cast<char*>(state.data()), std::ssize(state));
  if (!file || XXH3_64bits(state.data(), state.size()) != header.state_hash)
    refuse("it is damaged: its checksum is wrong");
  return state;
}

}  // namespace sennit::sem
