#pragma once

#include "waves/fields.hpp"
#include "waves/forces/stretch.hpp"

// The kernels that join a fluid to a solid, an item for each point that they share.
namespace sennit::waves {

template <class Real>
struct SeaFloor {
  using Quad = Vec<Real, 4>;

  SENNIT_PARAMETERS((In<i32>) fluid_points, (In<i32>) solid_points,
                    (In<Quad>) areas,  // the normal out of the fluid, times the point's share of the sea floor
                    (In<Real>) potential, (In<Real>) fluid_mobilities, (Val<i64>) fluid_stride,  // of those two
 (In<Quad>) displacement, (InOut<Real>) fluid_increment,
                    (InOut<Quad>) solid_increment);

  Val<Real> fluid_mobility(const Val<i32>& point) const { return fluid_mobilities[fluid_stride * point]; }
  Val<Real> solid_mobility(const Val<i32>& point) const { return Val<Quad>(displacement[point]).w; }

  static Val<Real> inflow(const Val<Quad>& area, const Val<Quad>& moved) {
    return fma(area.z, moved.z, fma(area.y, moved.y, area.x * moved.x));
  }
};

/// Where the sea floor runs through absorbing layers, its area across each axis is stretched along the other
/// two.
template <class Real>
struct StretchedFloor {
  using Quad = Vec<Real, 4>;

  SENNIT_PARAMETERS((Val<Real>) keep, (In<Quad>) strengths,
                    (InOut<Quad>) memory);  // two for each point

  Val<Quad> times(const Val<i64>& i, Val<Quad> x) const {
    const Val<Quad> own = strengths[i];
    for (int turn = 1; turn < 3; ++turn) {
      const Stretch<Quad> stretch{Val<Quad>(keep), {own[turn], own[(turn + 1) % 3], own[(turn + 2) % 3], 0}};
      Val<Quad> kept = memory[2 * i + (turn - 1)];
      x = stretch.times(x, kept);
      memory[2 * i + (turn - 1)] = kept;
    }
    return x;
  }
};

/// Before the fluid's step: the solid's displacement pushes on the fluid, whose increment is first put aside.
template <class Real>
auto push_fluid_kernel(bool has_layers) {
  using Quad = Vec<Real, 4>;
  const auto body = [=](Val<i64> i, const SeaFloor<Real>& sea, const StretchedFloor<Real>& layers,
                        Out<Real> previous) {
    const Val<i32> point = sea.fluid_points[i];
    const Val<Quad> area = sea.areas[i];
    const Val<Quad> moved = sea.displacement[sea.solid_points[i]];
    const Val<Real> inflow =
        SeaFloor<Real>::inflow(area, has_layers ? layers.times(i, {moved.x, moved.y, moved.z, 0}) : moved);
    const Val<Real> before = sea.fluid_increment[point];
    previous[i] = before;
    sea.fluid_increment[point] = fma(sea.fluid_mobility(point), inflow, before);
  };
  return for_each("push_fluid", body, {.labels = {"", "layers", "previous"}});
}

/// Between the fluid's step and the solid's: the pressure of that step pushes on the solid.
template <class Real>
auto push_solid_kernel(bool has_layers) {
  using Quad = Vec<Real, 4>;
  const auto body = [=](Val<i64> i, const SeaFloor<Real>& sea, const StretchedFloor<Real>& layers,
                        In<Real> previous, Val<Real> inverse_dt_squared) {
    const Val<i32> point = sea.solid_points[i];
    const Val<Quad> pressure((previous[i] - sea.fluid_increment[sea.fluid_points[i]]) * inverse_dt_squared);
    const Val<Quad> push = sea.areas[i] * Val<Quad>(sea.solid_mobility(point));
    sea.solid_increment[point] =
        fma(push, has_layers ? layers.times(i, pressure) : pressure, sea.solid_increment[point]);
  };
  return for_each("push_solid", body, {.labels = {"", "layers", "previous", "inverse_dt_squared"}});
}

/// What the sea floor does to a motion of one frequency, in the search for the stable DT.
template <class Real>
auto coupled_mode_kernel() {
  using Quad = Vec<Real, 4>;
  const auto body = [](Val<i64> i, const SeaFloor<Real>& sea, Val<Real> frequency) {
    const Val<Quad> area = sea.areas[i] * Val<Quad>(frequency);
    const Val<Real> fluid = sea.potential[sea.fluid_stride * sea.fluid_points[i]];
    const Val<Quad> solid = sea.displacement[sea.solid_points[i]];
    sea.fluid_increment[sea.fluid_points[i]] +=
        sea.fluid_mobility(sea.fluid_points[i]) * SeaFloor<Real>::inflow(area, solid);
    sea.solid_increment[sea.solid_points[i]] +=
        area * Val<Quad>(sea.solid_mobility(sea.solid_points[i]) * fluid);
  };
  return for_each("couple_mode", body, {.labels = {"", "frequency"}});
}

}  // namespace sennit::waves
