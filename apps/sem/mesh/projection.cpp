#include "sem/mesh/projection.hpp"

#include <fmt/core.h>
#include <proj.h>

#include <cstdlib>

#include "sem/text/parameters.hpp"

namespace sennit::sem {

Projection::Projection(int utm_zone) {
  proj_log_level(PJ_DEFAULT_CTX, PJ_LOG_NONE);
  const std::string definition =
      fmt::format("+proj=utm +ellps=WGS84 +zone={}{}", std::abs(utm_zone), utm_zone < 0 ? " +south" : "");
  utm_.reset(proj_create(PJ_DEFAULT_CTX, definition.c_str()), proj_destroy);
  if (!utm_) throw std::runtime_error(fmt::format("PROJ cannot set up '{}'", definition));
}

std::array<double, 2> Projection::to_metres(double longitude, double latitude) const {
  if (!utm_) return {longitude, latitude};
  const PJ_XY point =
      proj_trans(utm_.get(), PJ_FWD, proj_coord(proj_torad(longitude), proj_torad(latitude), 0, 0)).xy;
  return {point.x, point.y};
}

std::array<double, 2> Projection::from_metres(double x, double y) const {
  if (!utm_) return {x, y};
  const PJ_LP point = proj_trans(utm_.get(), PJ_INV, proj_coord(x, y, 0, 0)).lp;
  return {proj_todeg(point.lam), proj_todeg(point.phi)};
}

Projection utm_projection(const Parameter& zone) {
  const auto number = static_cast<int>(zone.integer(-60, 60));
  if (number == 0)
    zone.value.fail(zone.key + " must be from 1 to 60, or from -60 to -1 south of the equator");
  return Projection(number);
}

}  // namespace sennit::sem
