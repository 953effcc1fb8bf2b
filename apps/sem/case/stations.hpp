#pragma once

#include "sem/case/geography.hpp"

namespace sennit::sem {

/// Reads a STATIONS file. Stations outside the mesh are dropped, each with a warning.
std::vector<Station> read_stations(const std::filesystem::path& path, const Geography& geography,
                                   const Warn& warn);

}  // namespace sennit::sem
