#pragma once

#include <cmath>

namespace sennit::sem {

/// An upper limit cut to four digits, so that whoever types it in is within it.
inline double printable_limit(double limit) {
  const double unit = std::pow(10, std::floor(std::log10(limit)) - 3);
  return std::floor(limit / unit) * unit;
}

}  // namespace sennit::sem
