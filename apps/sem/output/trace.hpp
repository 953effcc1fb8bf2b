#pragma once

#include <filesystem>
#include <string>

#include "sem/case/case.hpp"

namespace sennit::sem {

/// SPECFEM3D's channel code, such as "BXZ": a band letter chosen by DT, X for synthetic, and the component.
std::string channel_of(const Seismogram& seismogram, const Settings& settings);

/// SPECFEM3D's file name, such as "DB.X20.BXZ.semd".
std::string file_name_of(const Seismogram& seismogram, const Case& simulation);

/// Two columns, time and value, with the digits that read back exactly.
std::string format_text(const Seismogram& seismogram);

/// What the name of a text seismogram says, apart from the band.
struct TraceName {
  std::string station;  ///< With its network, as in "DB.X20".
  Quantity quantity = Quantity::displacement;
  char component = 'Z';

  bool operator<(const TraceName& other) const;
};

/// Nothing, if this is not the name of a text seismogram.
std::optional<TraceName> parse_file_name(std::string_view name);

/// Reads two columns of evenly spaced times and values; only the samples and their times are set.
Seismogram read_text_seismogram(const std::filesystem::path& path);

}  // namespace sennit::sem
