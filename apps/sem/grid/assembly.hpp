#pragma once

#include <map>
#include <vector>

#include "common/parallel_array.hpp"
#include "sem/grid/grid.hpp"

// The parts of the discrete equations that the host works out once, in double precision. Every sum follows
// the order of the input, so its bits do not depend on the device or the number of threads.
namespace sennit::sem {

/// What this rank's elements add to the mass of each point.
app::ParallelArray<double> masses(const Grid& grid, bool with_layers);

/// DT^2 over the mass of each point: what turns a force into a change of the increment. It is zero on the
/// free surface of a fluid, which holds the pressure there at zero, and on the outer faces of absorbing
/// layers.
app::ParallelArray<double> mobilities(const Grid& grid);

/// The matrix that gives the force against a velocity at a point of an absorbing face.
std::array<Point, 3> impedance(Medium medium, const Properties& properties, const Point& area);

/// Stacey's condition as a correction to a step taken without it. If that step changed the increment of a
/// boundary point from w by d, component i should have changed by `share * d[i] - dot(drag, w)`.
/// The result is [component][boundary point][drag..., share]. `mobility` is that of the boundary points.
app::ParallelArray<double> damping_table(const Grid& grid, std::span<const double> mobility);

/// The arrays of `waves::LayerPoints`.
struct LayerTable {
  std::vector<double> strengths;  ///< Four for each boundary point.
  std::vector<double> viscosities;
};
LayerTable layer_table(const Grid& grid);

/// A point where a fluid meets a solid.
struct Contact {
  std::int32_t fluid_point = 0;
  std::int32_t solid_point = 0;
  Point area{};       ///< The normal out of the fluid, times the point's share of the interface.
  Point strengths{};  ///< Of the stretches of absorbing layers.
};

/// The points of each fluid element's faces on a solid.
std::vector<std::vector<Contact>> contacts_by_element(const Grid& fluid, const Grid& solid,
                                                      const Topology& topology);

struct SeaFloor {
  std::vector<Contact> contacts;  ///< Each point of the interface, once.
  /// For each fluid element that lies on it, the places among those of its `contacts_by_element`.
  std::map<std::int32_t, std::vector<std::int32_t>> of_elements;
};

SeaFloor find_sea_floor(const Grid& fluid, const Grid& solid, const Topology& topology);

}  // namespace sennit::sem
