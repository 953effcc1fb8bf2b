#pragma once

#include <array>
#include <memory>

struct PJconsts;

namespace sennit::sem {

/// Turns the horizontal coordinates of input files into metres east and north, and back. For one thread.
class Projection {
public:
  /// Leaves coordinates as they are: the "longitude" is x and the "latitude" is y.
  Projection() = default;
  /// UTM on WGS84. A negative zone is south of the equator.
  explicit Projection(int utm_zone);

  bool is_geographic() const { return utm_ != nullptr; }
  /// x and y; infinite for a point that cannot be projected.
  std::array<double, 2> to_metres(double longitude, double latitude) const;
  /// Longitude and latitude.
  std::array<double, 2> from_metres(double x, double y) const;

private:
  std::shared_ptr<PJconsts> utm_;
};

struct Parameter;

/// The projection that a UTM_PROJECTION_ZONE line names.
Projection utm_projection(const Parameter& zone);

}  // namespace sennit::sem
