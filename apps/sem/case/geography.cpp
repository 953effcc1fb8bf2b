#include "sem/case/geography.hpp"

#include <fmt/core.h>

#include <cmath>

namespace sennit::sem {

Position Geography::place(double latitude, double longitude, double vertical, double metres_per_unit) const {
  const auto [x, y] = projection.to_metres(longitude, latitude);
  return {x, y, vertical_is_z ? vertical : vertical * metres_per_unit, !vertical_is_z};
}

bool Geography::covers(double latitude, double longitude) const {
  const auto point = projection.to_metres(longitude, latitude);
  for (int axis = 0; axis < 2; ++axis) {
    const double rounding = 1e-7 * (bounds.high[axis] - bounds.low[axis]);
    if (!(point[axis] >= bounds.low[axis] - rounding && point[axis] <= bounds.high[axis] + rounding))
      return false;
  }
  return true;
}

std::string Geography::explain_outside(double latitude, double longitude) const {
  const auto [x, y] = projection.to_metres(longitude, latitude);
  if (covers(longitude, latitude)) {
    return fmt::format(
        "is outside the mesh, but would be inside with its two coordinates swapped: {} comes first",
        projection.is_geographic() ? "latitude" : "y (the 'latitude')");
  }
  if (!std::isfinite(x)) {
    return fmt::format(
        "is outside the mesh: {} and {} are not degrees in this UTM zone; for metres, set "
        "SUPPRESS_UTM_PROJECTION = .true.",
        latitude, longitude);
  }
  return fmt::format(
      "is outside the mesh: it is at x = {:.8g}, y = {:.8g}, and the mesh spans x = {:.8g} to {:.8g}, "
      "y = {:.8g} to {:.8g}",
      x, y, bounds.low[0], bounds.high[0], bounds.low[1], bounds.high[1]);
}

}  // namespace sennit::sem
