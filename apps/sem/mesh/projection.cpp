#include "sem/mesh/projection.hpp"

#include <GeographicLib/TransverseMercator.hpp>
#include <cmath>

#include "sem/text/parameters.hpp"

namespace sennit::sem {
namespace {

constexpr double false_easting = 500e3;

double central_meridian(int zone) { return 6 * std::abs(zone) - 183; }
double false_northing(int zone) { return zone < 0 ? 10'000e3 : 0; }

}  // namespace

std::array<double, 2> Projection::to_metres(double longitude, double latitude) const {
  if (!is_geographic()) return {longitude, latitude};
  if (std::abs(longitude) > 360 || std::abs(latitude) > 90) return {INFINITY, INFINITY};
  double x = 0;
  double y = 0;
  GeographicLib::TransverseMercator::UTM().Forward(central_meridian(zone_), latitude, longitude, x, y);
  return {x + false_easting, y + false_northing(zone_)};
}

std::array<double, 2> Projection::from_metres(double x, double y) const {
  if (!is_geographic()) return {x, y};
  double longitude = 0;
  double latitude = 0;
  GeographicLib::TransverseMercator::UTM().Reverse(central_meridian(zone_), x - false_easting,
                                                   y - false_northing(zone_), latitude, longitude);
  return {longitude, latitude};
}

Projection utm_projection(const Parameter& zone) {
  const auto number = static_cast<int>(zone.integer(-60, 60));
  if (number == 0)
    zone.value.fail(zone.key + " must be from 1 to 60, or from -60 to -1 south of the equator");
  return Projection(number);
}

}  // namespace sennit::sem
