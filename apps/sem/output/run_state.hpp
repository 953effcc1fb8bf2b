#pragma once

#include "sem/output/checkpoint.hpp"

namespace sennit::sem {

using Record = std::vector<std::byte>;

/// Everything that changes during a run, in records that depend on neither the device nor the ranks. Those of
/// another rank's elements and stations are empty.
struct RunState {
  std::int64_t steps = 0;
  std::vector<Record> elements{};  ///< For each that the mesh holds.
  std::vector<Record> stations{};
  /// A shared point is in the records of all its elements, as in checkpoints up to version 3.
  bool repeats_points = false;
};

/// All ranks of the mesh call this and the next.
void write_run_state(const StateKind& kind, const std::filesystem::path& path, const Mesh& mesh,
                     std::uint64_t fingerprint, std::uint64_t method, const RunState& state);

/// Reads the records of this rank, whose stations are those in `station_elements` that it owns. Throws if the
/// file is damaged, or from a run with another fingerprint.
RunState read_run_state(const StateKind& kind, const std::filesystem::path& path, const Mesh& mesh,
                        std::uint64_t fingerprint, std::span<const std::int32_t> station_elements);

}  // namespace sennit::sem
