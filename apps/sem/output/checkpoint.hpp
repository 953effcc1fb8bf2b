#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "sem/case/case.hpp"

namespace sennit::sem {

/// A hash of everything that decides the seismograms. It leaves out the device and the snapshots.
std::uint64_t fingerprint_of(const Case& simulation, int order, bool double_precision);

/// Stores a solver's state. The file at `path` is replaced only once the new one is whole and on the disk.
void write_checkpoint(const std::filesystem::path& path, std::uint64_t fingerprint,
                      std::span<const std::byte> state);

/// Throws if the file is damaged, of another version, or from a run with another fingerprint.
std::vector<std::byte> read_checkpoint(const std::filesystem::path& path, std::uint64_t fingerprint);

}  // namespace sennit::sem
