#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sennit::sem {

enum class Quantity : std::uint8_t { displacement, velocity, acceleration, pressure };

/// One component of one quantity at one station, in SI units.
struct Seismogram {
  std::size_t station = 0;  ///< An index into `Case::stations`.
  Quantity quantity = Quantity::displacement;
  int component = 0;    ///< 0, 1 and 2 are east, north and up; pressure has only 0.
  double start = 0;     ///< The time of the first sample, -t0.
  double interval = 0;  ///< The time between samples.
  std::vector<double> samples;
};

}  // namespace sennit::sem
