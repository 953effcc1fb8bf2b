#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "sem/case/case.hpp"

namespace sennit::sem {

/// The bytes of a binary SAC file (header version 6) in this machine's byte order. Values stay in SI units.
/// `distance` is the horizontal one from the first source, in metres.
std::string format_sac(const Seismogram& seismogram, const Case& simulation, double distance);

/// What a SAC file says; texts that it leaves undefined are empty.
struct SacFile {
  std::string network;
  std::string station;
  std::string channel;
  std::optional<Quantity> quantity;
  std::optional<double> azimuth;         ///< In degrees, clockwise from north.
  std::optional<double> inclination;     ///< In degrees from straight up.
  std::optional<double> reference_time;  ///< In seconds since 1970.
  std::optional<double> origin;          ///< In seconds since the reference time, as are the trace's times.
  Seismogram trace;                      ///< Only its samples, in SI units, and their times are set.
};

/// Reads an evenly spaced time series from a binary file of header version 6 or 7, in either byte order.
SacFile read_sac(const std::filesystem::path& path);

}  // namespace sennit::sem
