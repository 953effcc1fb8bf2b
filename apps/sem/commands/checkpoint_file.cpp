#include "sem/commands/checkpoint_file.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "sem/solver/packed_state.hpp"
#include "sem/team/partition.hpp"

namespace sennit::sem {
namespace {

constexpr std::string_view file_name = "checkpoint.bin";
constexpr std::uint64_t first_with_records = 3;

/// The `method` of the file's header.
struct StoredMethod {
  std::uint8_t locates_as_specfem = 0;
  std::uint8_t differenced = 0;
  std::uint8_t summed = 0;
  Memory memory = Memory::in_every_solid;
  std::int32_t gain_exponent = 0;
};

/// Up to version 2, what a run added to the fingerprint of its case: two for each rank but the first, and in
/// version 1 one if it was differenced. Zero if the header is of another case.
std::uint64_t added_to(std::uint64_t fingerprint, const StateHeader& header) {
  constexpr std::uint64_t most_ranks = 1 << 24;
  const std::uint64_t added = header.fingerprint - fingerprint;
  return added < 2 * most_ranks && (header.version == 1 || added % 2 == 0) ? added : 0;
}

/// Version 1 placed everything as SPECFEM3D does, and let every solid attenuate.
StoredMethod stored_method(const StateHeader& header, std::uint64_t fingerprint) {
  if (header.version > 1) return std::bit_cast<StoredMethod>(header.method);
  return {.locates_as_specfem = 1, .differenced = added_to(fingerprint, header) % 2 == 1};
}

}  // namespace

CheckpointFile::CheckpointFile(const Case& simulation, const CaseOptions& options,
                               const std::filesystem::path& output)
    : case_(simulation), options_(options), path_(output / file_name) {}

bool CheckpointFile::needs_whole_mesh(const std::filesystem::path& output) {
  return has_version_before(output / file_name, first_with_records);
}

std::uint64_t CheckpointFile::whole_fingerprint() const {
  return fingerprint_of(case_, options_.order, options_.double_precision);
}

std::uint64_t CheckpointFile::fingerprint() const {
  return joint_fingerprint_of(case_, options_.order, options_.double_precision);
}

Method CheckpointFile::method() const {
  const StoredMethod stored = stored_method(read_state_header(checkpoint_state, path_), whole_fingerprint());
  const Method method{.locate = stored.locates_as_specfem != 0 ? Locate::specfem : Locate::exact,
                      .differenced = stored.differenced != 0,
                      .summed = stored.summed != 0,
                      .memory = stored.memory};
  const std::string_view locate = method.locate == Locate::specfem ? "specfem" : "exact";
  if (!options_.locate.empty() && options_.locate != locate)
    refuse_state(checkpoint_state, path_, fmt::format("its run has the positions of --locate {}", locate));
  if (method.differenced && !method.summed && outputs_need_wavefield(case_, options_)) {
    refuse_state(checkpoint_state, path_,
                 "its run had no such movies or energy, and did not keep the displacement that these need");
  }
  return method;
}

void CheckpointFile::restore(Solver& solver) const {
  const StateHeader header = read_state_header(checkpoint_state, path_);
  const StoredMethod stored = stored_method(header, whole_fingerprint());
  const double gain = std::ldexp(1.0, stored.gain_exponent);
  if (header.version >= first_with_records) {
    std::vector<std::int32_t> stations(solver.survey().stations.size());
    std::ranges::transform(solver.survey().stations, stations.begin(), &Placement::element);
    RunState state = read_run_state(checkpoint_state, path_, case_.mesh, fingerprint(), stations);
    state.repeats_points = header.version == first_with_records;
    return solver.restore(state, gain);
  }
  const std::uint64_t added = added_to(whole_fingerprint(), header);
  const std::vector<std::byte> packed = read_state(checkpoint_state, path_, whole_fingerprint() + added);
  const int ranks = static_cast<int>(added / 2) + 1;
  const Lossy lossy = !case_.settings.attenuation.enabled       ? Lossy::none
                      : stored.memory != Memory::in_every_solid ? Lossy::by_q
                                                                : Lossy::all;
  const SolverOptions options{.double_precision = options_.double_precision,
                              .differenced = stored.differenced != 0,
                              .summed = stored.summed != 0};
  solver.restore(
      unpack_state(case_, solver.survey(), options, packed, ranks,
                   ranks > 1 ? partition_mesh(case_.mesh, ranks, lossy) : std::vector<std::int32_t>()),
      gain);
}

void CheckpointFile::save(const Solver& solver, const Method& method) const {
  const StoredMethod stored{.locates_as_specfem = method.locate == Locate::specfem,
                            .differenced = method.differenced,
                            .summed = method.summed,
                            .memory = method.memory,
                            .gain_exponent = std::ilogb(solver.gain())};
  write_run_state(checkpoint_state, path_, case_.mesh, fingerprint(), std::bit_cast<std::uint64_t>(stored),
                  solver.save());
}

void CheckpointFile::remove() const { std::filesystem::remove(path_); }

}  // namespace sennit::sem
