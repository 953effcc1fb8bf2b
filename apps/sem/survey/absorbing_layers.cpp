#include "sem/survey/absorbing_layers.hpp"

#include <algorithm>
#include <tuple>

#include "sem/mesh/interior.hpp"

namespace sennit::sem {
namespace {

/// What is left of the fastest wave after it has crossed a layer head-on, and come back.
constexpr double reflection = 1e-3;

/// The highest vp and the highest vs.
std::pair<double, double> fastest_in_layers(const Mesh& mesh) {
  double vp = 0, vs = 0;
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (layer_axes_of(mesh, element) == 0) continue;
    const Material& material = mesh.material_of(element);
    for (const std::int32_t node : mesh.nodes_of(element)) {
      const Properties properties = material.at(mesh.nodes[node]);
      vp = std::max(vp, properties.vp);
      if (material.medium == Medium::solid) vs = std::max(vs, properties.vs);
    }
  }
  return {mesh.ranks->largest(vp), mesh.ranks->largest(vs)};
}

}  // namespace

AbsorbingLayers::AbsorbingLayers(const Case& simulation) {
  const Mesh& mesh = simulation.mesh;
  if (!mesh.interior) return;
  interior_ = *mesh.interior;
  const Bounds bounds = bounds_of(mesh);
  for (int side = 0; side < 6; ++side)
    thickness_[side] = depth_in_layers(interior_, side % 2 == 0 ? bounds.low : bounds.high)[side / 2];
  dt_ = simulation.settings.dt;
  const double half_step = dt_ / 2;
  for (int side = 0; side < 6; side += 2)
    is_plate_ = is_plate_ || thickness_[side] + thickness_[side + 1] == 0;
  double speed = 0;
  std::tie(speed, fastest_shear_) = fastest_in_layers(mesh);
  // The shift keeps static fields bounded. It lets lower frequencies through, and so lies far below both
  // those of the sources and those of waves that fit in a layer.
  const double shift =
      std::min(simulation.settings.layer_frequency, speed / std::ranges::max(thickness_)) / 8;
  // The damping rises as the square of the depth, and so has a third of its peak for a mean.
  const double damping = -1.5 * std::log(reflection) * speed;
  keep_ = (1 - shift * half_step) / (1 + shift * half_step);
  scale_ = damping * half_step / (1 + shift * half_step);
}

double AbsorbingLayers::drag_share(const Properties& solid) const {
  // Such a wave grows at the damping times its group speed over its phase speed, and the drag takes half of
  // its own rate. Under a contrast of 1.5 in vs, those waves leak away.
  constexpr double most = 0.3;
  const double softness = std::clamp((fastest_shear_ / solid.vs - 1.5) / 1.5, 0.0, 1.0);
  return most * std::max(softness, is_plate_ ? 0.5 : 0);
}

double AbsorbingLayers::viscosity(const Properties& solid, const Point& strengths, const Point& size,
                                  int order) const {
  // A mode of angular frequency w gains r times the damping, and loses w^2 / 2 times the lead. These factors
  // bound 2 r / (w size / order)^2 over the Bloch waves of bricks of orders 2 to 8, for vp / vs up to 5. No r
  // is above 0.065, and a drag of twice that does the job alone.
  const double lead = std::max(0.025 / (solid.vp * solid.vp), 0.0045 / (solid.vs * solid.vs));
  const double left = std::max(0.0, 1 - drag_share(solid) / 0.13);
  double most = 0;
  Point steepness{};
  for (int axis = 0; axis < 3; ++axis) {
    const double across = std::max(size[(axis + 1) % 3], size[(axis + 2) % 3]) / order;
    most = std::max(most, 2 * strengths[axis] / dt_ * across * across);
    steepness[axis] = order * order / size[axis];
  }
  // The lead comes off the element's stable step, and may take a tenth of that.
  const double stable_step = 3 / (solid.vp * length(steepness));
  return std::min(left * lead * most, stable_step / 10) / dt_;
}

Point AbsorbingLayers::strengths_at(const Point& position) const {
  if (!*this) return {};
  Point strengths = depth_in_layers(interior_, position);
  for (int axis = 0; axis < 3; ++axis) {
    if (strengths[axis] == 0) continue;
    const double thickness = thickness_[2 * axis + (position[axis] > interior_.high[axis] ? 1 : 0)];
    strengths[axis] = scale_ / thickness * std::pow(strengths[axis] / thickness, 2);
  }
  return strengths;
}

}  // namespace sennit::sem
