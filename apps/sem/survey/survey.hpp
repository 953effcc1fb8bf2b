#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sem/case/case.hpp"
#include "sem/geometry/place.hpp"
#include "sem/survey/absorbing_layers.hpp"

namespace sennit::sem {

/// A range of periods, in seconds.
struct Band {
  double shortest = 0;
  double longest = 0;
};

/// The least and the most of some values. With none, `least` is above `most`.
struct Range {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;

  void add(const Range& other) { *this = {std::min(least, other.least), std::max(most, other.most)}; }
  void add(double value) { add({value, value}); }
};

/// Over all points; vs and Q are those of solids.
struct ModelRanges {
  Range density{}, vp{}, vs{}, q_kappa{}, q_mu{};
};

/// What can be said about a case without a device.
struct Survey {
  int order = 4;  ///< The polynomial order of the elements.
  std::size_t solid_elements = 0;
  std::size_t fluid_elements = 0;
  std::size_t attenuating_elements = 0;  ///< The solid ones that have memory variables.
  double shortest_period = 0;            ///< The shortest that has five points to a wavelength everywhere.
  double start_time = 0;                 ///< The time of the first step, -t0.
  Band attenuation_band{};               ///< Where Q is held constant; zero without attenuation.
  /// Whether any solid's Q kappa is finite in effect; if not, the bulk modulus needs no memory variables.
  bool bulk_attenuation = false;
  bool memory_at_points =
      false;  ///< As in `waves::Physics`: no element is anisotropic, or has a Q that varies.
  ModelRanges model{};
  AbsorbingLayers layers{};
  std::vector<Placement> sources{};
  std::vector<Placement> stations{};
};

/// Checks the mesh and places the sources and stations. Throws on an order outside 2 to 8, an inverted
/// element, a crack, an impossible material or a source outside the mesh. All ranks of the mesh call this and
/// the next.
Survey survey_case(const Case& simulation, int order, const Warn& warn, Locate locate = Locate::exact);

/// Renews what depends on the sources and stations.
void survey_event(const Case& simulation, const Warn& warn, Locate locate, Survey& survey);

/// The position of every point: (order + 1)^3 for each own element in the order of the input, the first
/// reference axis fastest. Snapshots use this order too.
std::vector<Point> point_positions(const Mesh& mesh, int order);

}  // namespace sennit::sem
