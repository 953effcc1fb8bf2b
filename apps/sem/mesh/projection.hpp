#pragma once

#include <array>

namespace sennit::sem {

/// Turns the horizontal coordinates of input files into metres east and north, and back.
class Projection {
public:
  /// Leaves coordinates as they are: the "longitude" is x and the "latitude" is y.
  Projection() = default;
  /// UTM on WGS84. A negative zone is south of the equator.
  explicit Projection(int utm_zone) : zone_(utm_zone) {}

  bool is_geographic() const { return zone_ != 0; }
  /// x and y; infinite for a point that cannot be projected.
  std::array<double, 2> to_metres(double longitude, double latitude) const;
  /// Longitude and latitude.
  std::array<double, 2> from_metres(double x, double y) const;

private:
  int zone_ = 0;
};

struct Parameter;

/// The projection that a UTM_PROJECTION_ZONE line names.
Projection utm_projection(const Parameter& zone);

}  // namespace sennit::sem
