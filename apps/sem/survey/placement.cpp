#include "sem/survey/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/parallel.hpp"
#include "sem/geometry/locator.hpp"
#include "sem/mesh/interior.hpp"

namespace sennit::sem {
namespace {

bool is_outside(Locate rules, const Position& asked, const Point& target, const Placement& placement) {
  // Shares of the element's size. SPECFEM3D's rules allow for 0.005 before they move anything.
  const double negligible_move = rules == Locate::exact ? 0.006 : 0.001;
  // On a slope, its estimate of the top may lie this far above the mesh.
  constexpr double surface_error = 0.25;
  const Point move = placement.position - target;
  const bool only_above = move[2] < 0 && std::hypot(move[0], move[1]) < -move[2];
  const bool is_misjudged = rules == Locate::specfem && asked.is_depth && asked.vertical >= 0 && only_above;
  return placement.distance_moved > (is_misjudged ? surface_error : negligible_move) * placement.element_size;
}

bool is_isotropic(const std::array<Point, 3>& moment) {
  const double mean = (moment[0][0] + moment[1][1] + moment[2][2]) / 3;
  for (int i = 0; i < 3; ++i) {
    Point rest = moment[i];
    rest[i] -= mean;
    if (length(rest) > 1e-5 * std::abs(mean)) return false;
  }
  return true;
}

/// The corners of the face, edge or corner of its element on which a place lies; all eight if it is inside.
std::vector<std::int32_t> corners_around(const Mesh& mesh, const Placement& placement) {
  constexpr double on_face = 1 - 1e-6;
  std::vector<std::int32_t> corners;
  for (int corner = 0; corner < 8; ++corner) {
    const auto is_opposite = [&](int axis) {
      return (lattice_indices(corner, 2)[axis] == 0 ? 1 : -1) * placement.reference[axis] > on_face;
    };
    if (!is_opposite(0) && !is_opposite(1) && !is_opposite(2))
      corners.push_back(mesh.corner(placement.element, corner));
  }
  return corners;
}

bool is_on_free_fluid_surface(const Case& simulation, const Placement& placement) {
  const Mesh& mesh = simulation.mesh;
  if (placement.medium != Medium::fluid || !mesh.owns(placement.element)) return false;
  const std::vector<std::int32_t> around = corners_around(mesh, placement);
  if (around.size() == 8) return false;
  const std::vector<Face> faces = simulation.free_faces();
  return std::any_of(faces.begin(), faces.end(), [&](Face face) {
    const std::array<std::int32_t, 4> corners = mesh.corners_of(face);
    const auto is_corner = [&](std::int32_t node) {
      return std::find(corners.begin(), corners.end(), node) != corners.end();
    };
    return mesh.material_of(face.element).medium == Medium::fluid &&
           std::all_of(around.begin(), around.end(), is_corner);
  });
}

bool is_in_layer(const Mesh& mesh, const Placement& placement) {
  return mesh.interior && depth_in_layers(*mesh.interior, placement.position) != Point{};
}

/// The mean stress of an anisotropic solid depends on more than the divergence.
void check_pressure_is_known(const Case& simulation, const Station& station, const Placement& placement) {
  if (!simulation.mesh.owns(placement.element) || !simulation.mesh.material_of(placement.element).stiffness ||
      std::ranges::count(simulation.settings.quantities, Quantity::pressure) == 0)
    return;
  throw std::runtime_error(
      fmt::format("station {}.{} is in an anisotropic solid, where pressure is not recorded; turn "
                  "SAVE_SEISMOGRAMS_PRESSURE off, or leave the station out",
                  station.network, station.name));
}

template <class Item>
std::vector<Point> targets_of(const Locator& locator, const std::vector<Item>& items) {
  std::vector<Position> positions(items.size());
  std::ranges::transform(items, positions.begin(), &Item::position);
  return locator.resolve_all(positions);
}

void check_source(const Case& simulation, Locate rules, const Source& source, const Point& target,
                  const Placement& placement) {
  const Mesh& mesh = simulation.mesh;
  const bool moves_with_station = simulation.imaging.noise_step == 1;
  if (!moves_with_station && is_outside(rules, source.position, target, placement)) {
    const Bounds bounds = bounds_of(mesh);
    throw std::runtime_error(fmt::format(
        "{} is outside the mesh: it is at {}, and the mesh reaches from {} to {}; check its latitude "
        "(y), longitude (x) and depth",
        source.label, to_text(target), to_text(bounds.low), to_text(bounds.high)));
  }
  if (placement.medium == Medium::fluid && source.kind == SourceKind::moment &&
      !is_isotropic(source.moment)) {
    throw std::runtime_error(fmt::format(
        "{} is in a fluid, at {}, but its moment tensor is not isotropic; make Mrr, Mtt and Mpp equal "
        "and the rest zero, or move it into a solid",
        source.label, to_text(target)));
  }
  if (is_on_free_fluid_surface(simulation, placement)) {
    throw std::runtime_error(
        fmt::format("{} is on the free surface of a fluid, at {}, where the pressure is held at zero and a "
                    "source radiates nothing; give it a depth under that surface",
                    source.label, to_text(target)));
  }
}

}  // namespace

void place_sources_and_stations(const Case& simulation, Locate rules, const Warn& warn, Survey& survey) {
  const Locator locator(simulation.mesh, rules);
  std::vector<Point> targets = targets_of(locator, simulation.sources);
  survey.sources = locator.place_all(targets);
  app::parallel_for(survey.sources.size(), [&](std::size_t i) {
    check_source(simulation, rules, simulation.sources[i], targets[i], survey.sources[i]);
  });
  for (std::size_t i = 0; i < survey.sources.size() && simulation.imaging.noise_step < 2; ++i) {
    if (is_in_layer(simulation.mesh, survey.sources[i]))
      warn(fmt::format("{} is inside an absorbing layer, which distorts its waves",
                       simulation.sources[i].label));
  }
  for (std::size_t i = 0; i < survey.sources.size() && rules == Locate::specfem; ++i) {
    const Source& source = simulation.sources[i];
    Placement& placed = survey.sources[i];
    placed.loses_sign =
        placed.medium == Medium::fluid && source.kind == SourceKind::moment && source.moment[0][0] < 0;
    if (placed.loses_sign)
      warn(fmt::format("{} is an implosion in a fluid, which SPECFEM3D's rules take for an explosion",
                       source.label));
  }

  targets = targets_of(locator, simulation.stations);
  survey.stations = locator.place_all(targets);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Station& station = simulation.stations[i];
    survey.stations[i].derivative_axis = station.derivative_axis;
    if (station.derivative_axis) continue;
    check_pressure_is_known(simulation, station, survey.stations[i]);
    if (!station.is_internal && is_in_layer(simulation.mesh, survey.stations[i]))
      warn(fmt::format("station {}.{} is inside an absorbing layer, where waves are damped", station.network,
                       station.name));
    if (!is_outside(rules, station.position, targets[i], survey.stations[i])) continue;
    warn(fmt::format("station {}.{} is outside the mesh, at {}; it records {:.4g} m away, at {}",
                     station.network, station.name, to_text(targets[i]), survey.stations[i].distance_moved,
                     to_text(survey.stations[i].position)));
  }
}

}  // namespace sennit::sem
