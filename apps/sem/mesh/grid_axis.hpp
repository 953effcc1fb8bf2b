#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace sennit::sem {

/// Two or more evenly spaced points along one axis of a gridded input.
struct GridAxis {
  double origin = 0;
  double spacing = 1;
  std::size_t count = 2;

  struct Place {
    std::size_t cell = 0;
    double fraction = 0;

    /// The linear weight of point `cell + offset`, for an offset of 0 or 1.
    double weight(int offset) const { return offset == 0 ? 1 - fraction : fraction; }
  };

  /// A coordinate beyond the grid is moved to its edge.
  Place locate(double coordinate) const {
    const double index = std::clamp((coordinate - origin) / spacing, 0.0, static_cast<double>(count - 1));
    const std::size_t cell = std::min(static_cast<std::size_t>(index), count - 2);
    return {cell, index - static_cast<double>(cell)};
  }

  bool is_near(double coordinate, std::size_t index) const {
    return std::abs((coordinate - origin) / spacing - static_cast<double>(index)) < 0.5;
  }
};

}  // namespace sennit::sem
