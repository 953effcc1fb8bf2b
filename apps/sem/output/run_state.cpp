// After the header come the number of steps, an entry for each element and then for each station, and the
// records, which each rank writes in one run.

#include "sem/output/run_state.hpp"

#include <fstream>

#include "sem/ranks/joint_file.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

struct Entry {
  std::uint64_t offset = 0;  ///< From the end of the header.
  std::uint64_t size = 0;
  std::uint64_t hash = 0;
};

/// Its number is hashed too, so that a record cannot pass for another.
std::uint64_t hash_of_record(const Record& record, std::int64_t number, std::int64_t steps) {
  Hasher hash;
  hash.add(number, steps);
  hash.add_all(record);
  return hash.value();
}

std::uint64_t hash_of_steps(std::int64_t steps, std::uint64_t method) {
  Hasher hash;
  hash.add(steps, method);
  return hash.value();
}

/// Calls `visit(record, number)` in rising order of the numbers.
template <class State, class Visit>
void for_each_record(const Mesh& mesh, State& state, const Visit& visit) {
  for (const std::int32_t element : own_elements(mesh))
    visit(state.elements[element], mesh.number_of(element));
  for (std::int64_t i = 0; i < std::ssize(state.stations); ++i)
    visit(state.stations[i], mesh.whole_count() + i);
}

}  // namespace

void write_run_state(const StateKind& kind, const std::filesystem::path& path, const Mesh& mesh,
                     std::uint64_t fingerprint, std::uint64_t method, const RunState& state) {
  Ranks& ranks = *mesh.ranks;
  std::int64_t own_size = 0;
  for_each_record(mesh, state, [&](const Record& record, std::int64_t) { own_size += std::ssize(record); });
  const std::uint64_t start =
      sizeof state.steps + sizeof(Entry) * (mesh.whole_count() + state.stations.size());
  std::uint64_t offset = start + ranks.count_before(own_size);
  std::vector<std::int64_t> numbers;
  std::vector<Entry> entries;
  std::vector<std::string_view> records;
  for_each_record(mesh, state, [&](const Record& record, std::int64_t number) {
    if (record.empty()) return;
    numbers.push_back(number);
    entries.push_back({offset, record.size(), hash_of_record(record, number, state.steps)});
    records.push_back(bytes_in(record));
    offset += record.size();
  });
  entries = in_order(ranks, numbers, std::move(entries));
  const StateHeader header =
      header_of(kind, fingerprint, start + ranks.count(own_size), hash_of_steps(state.steps, method), method);
  write_jointly(ranks, path,
                std::array{once(ranks, bytes_in(std::span(&header, 1))),
                           once(ranks, bytes_in(std::span(&state.steps, 1))), bytes_in(entries)},
                records, app::Durability::on_disk);
}

RunState read_run_state(const StateKind& kind, const std::filesystem::path& path, const Mesh& mesh,
                        std::uint64_t fingerprint, std::span<const std::int32_t> station_elements) {
  const StateHeader header = read_checked_header(kind, path, fingerprint);
  const auto require = [&](bool is_sound) {
    if (!is_sound) refuse_state(kind, path, "it is damaged: its checksum is wrong");
  };
  // Each of the two reads on from where it was, as far as it can, and so keeps its buffer.
  struct Reader {
    std::ifstream file;
    std::uint64_t place = UINT64_MAX;
  };
  Reader entries{std::ifstream(path, std::ios::binary)}, records{std::ifstream(path, std::ios::binary)};
  const auto read = [&](Reader& reader, std::uint64_t offset, void* bytes, std::size_t size) {
    if (offset != reader.place) reader.file.seekg(static_cast<std::streamoff>(header.size() + offset));
    require(reader.file.read(static_cast<char*>(bytes), static_cast<std::streamsize>(size)).good());
    reader.place = offset + size;
  };

  RunState state{0, std::vector<Record>(mesh.element_count()), std::vector<Record>(station_elements.size())};
  read(entries, 0, &state.steps, sizeof state.steps);
  require(hash_of_steps(state.steps, header.method) == header.state_hash);
  for_each_record(mesh, state, [&](Record& record, std::int64_t number) {
    if (number >= mesh.whole_count() && !mesh.owns(station_elements[number - mesh.whole_count()])) return;
    Entry entry;
    read(entries, sizeof state.steps + number * sizeof entry, &entry, sizeof entry);
    require(entry.offset <= header.state_size && entry.size <= header.state_size - entry.offset);
    record.resize(entry.size);
    read(records, entry.offset, record.data(), record.size());
    require(hash_of_record(record, number, state.steps) == entry.hash);
  });
  return state;
}

}  // namespace sennit::sem
