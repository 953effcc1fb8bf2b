#include "sem/survey/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/parallel.hpp"
#include "sem/geometry/conformity.hpp"
#include "sem/geometry/shape.hpp"
#include "sem/survey/attenuation.hpp"
#include "sem/survey/placement.hpp"
#include "sem/survey/time_functions.hpp"

namespace sennit::sem {
namespace {

constexpr int lowest_order = 2;
constexpr int highest_order = 8;
constexpr double points_per_wavelength = 5;

/// Throws if no material can have these properties.
void check_properties(const Properties& p, bool is_solid, const Point& position, std::int64_t element) {
  const bool is_stiff = !is_solid || (p.vs > 0 && 3 * p.vp * p.vp > 4 * p.vs * p.vs);
  if (p.density > 0 && p.vp > 0 && is_stiff && std::isfinite(p.density * p.vp)) return;
  throw std::runtime_error(fmt::format("element {} has density {}, vp {} and vs {} at {}; {}", element + 1,
                                       p.density, p.vp, p.vs, to_text(position),
                                       is_solid ? "a solid needs all three above zero, and vp above 1.155 vs"
                                                : "a fluid needs its density and vp above zero"));
}

/// What is known of some elements.
struct ElementFacts {
  double crossing_time = 0;  ///< The longest: of an element's slowest wave, along its longest edge.
  ModelRanges model{};
  std::size_t lossy_elements = 0;
  std::size_t solid_elements = 0;
  bool q_varies = false;  ///< Inside an element.

  static constexpr std::array ranges{&ModelRanges::density, &ModelRanges::vp, &ModelRanges::vs,
                                     &ModelRanges::q_kappa, &ModelRanges::q_mu};

  void add(const ElementFacts& other) {
    crossing_time = std::max(crossing_time, other.crossing_time);
    lossy_elements += other.lossy_elements;
    solid_elements += other.solid_elements;
    q_varies = q_varies || other.q_varies;
    for (const auto range : ranges) (model.*range).add(other.model.*range);
  }

  void add_other_ranks(Ranks& ranks) {
    crossing_time = ranks.largest(crossing_time);
    lossy_elements = ranks.count(lossy_elements);
    solid_elements = ranks.count(solid_elements);
    q_varies = ranks.any(q_varies);
    for (const auto range : ranges)
      model.*range = {-ranks.largest(-(model.*range).least), ranks.largest((model.*range).most)};
  }
};

/// Throws if the element is unusable.
ElementFacts examine(const Mesh& mesh, std::size_t element, const GllBasis& basis) {
  const Material& material = mesh.material_of(element);
  const bool is_solid = material.medium == Medium::solid;
  ModelRanges model;
  bool lossy = false;
  const auto examine_point = [&](int point, const Frame& frame, double) {
    if (!(frame.jacobian() > 0)) {
      throw std::runtime_error(
          fmt::format("element {} is inverted or flat: its Jacobian is {:.3g} at {}; check the order and the "
                      "coordinates of its nodes",
                      mesh.number_of(element) + 1, frame.jacobian(), to_text(frame.position)));
    }
    if (point > 0 && !material.varies()) return;
    const Properties properties = material.at(frame.position, point);
    check_properties(properties, is_solid, frame.position, mesh.number_of(element));
    model.density.add(properties.density);
    model.vp.add(properties.vp);
    if (!is_solid) return;
    lossy = lossy || is_lossy(properties);
    model.vs.add(properties.vs);
    model.q_kappa.add(effective_q(properties.q_kappa));
    model.q_mu.add(effective_q(properties.q_mu));
  };
  const Shape shape(mesh, element);
  shape.is_affine() && !material.varies() ? examine_point(0, shape.at({-1, -1, -1}), 0)
                                          : shape.for_each_point(basis, examine_point);
  const auto varies = [](const Range& q) { return static_cast<float>(q.least) < static_cast<float>(q.most); };
  return {longest_edge(mesh, element) / (is_solid ? model.vs : model.vp).least, model, lossy ? 1U : 0U,
          is_solid ? 1U : 0U, varies(model.q_mu) || varies(model.q_kappa)};
}

ElementFacts examine_all(const Mesh& mesh, const GllBasis& basis) {
  std::vector<ElementFacts> shares(256);
  app::parallel_for(shares.size(), [&](std::size_t i) {
    const auto start = [&](std::size_t share) { return mesh.element_count() * share / shares.size(); };
    ElementFacts share;
    for (std::size_t element = start(i); element < start(i + 1); ++element)
      if (mesh.owns(element)) share.add(examine(mesh, element, basis));
    shares[i] = share;
  });
  ElementFacts all;
  for (const ElementFacts& share : shares) all.add(share);
  all.add_other_ranks(*mesh.ranks);
  return all;
}

/// A crack can make such a doubt too, and is the better thing to report.
void check_boundaries_are_known(const Case& simulation) {
  const std::optional<Point>& doubt = simulation.mesh.doubtful_boundary;
  if (!doubt || !simulation.settings.stacey) return;
  throw std::runtime_error(
      fmt::format("the mesh does not tell whether its face at {} absorbs or reflects; in a Gmsh mesh, name "
                  "each side xmin, xmax, ymin, ymax, sides, bottom, top or reflecting; give an external mesh "
                  "all five absorbing_surface_file_*, with 0 in that of a side that reflects",
                  to_text(*doubt)));
}

Band attenuation_band(const AttenuationSettings& settings, double crossing_time) {
  if (!(settings.reference_frequency > 0)) {
    throw std::runtime_error(
        fmt::format("ATTENUATION_f0_REFERENCE is {}, but must be above zero", settings.reference_frequency));
  }
  if (settings.automatic_band) {
    // The band of order 4 serves every order, so that the order does not change the physics.
    const double shortest = 0.99 * points_per_wavelength / 4 * crossing_time;
    return {shortest, std::pow(10, 1.75) * shortest};
  }
  if (!(settings.shortest_period > 0 && settings.longest_period > settings.shortest_period)) {
    throw std::runtime_error(fmt::format(
        "MIN_ATTENUATION_PERIOD is {} and MAX_ATTENUATION_PERIOD is {}; the first must be above zero "
        "and below the second, or set COMPUTE_FREQ_BAND_AUTOMATIC = .true.",
        settings.shortest_period, settings.longest_period));
  }
  return {settings.shortest_period, settings.longest_period};
}

/// The trick differentiates some sources twice, and spares the stations in fluids that. Any other pair of a
/// source and a station would be two derivatives off. A sampled function is the user's to differentiate.
void check_pressure_trick(const Case& simulation, const Survey& survey) {
  const auto has_station_in = [&](Medium medium) {
    return std::ranges::count(survey.stations, medium, &Placement::medium) > 0;
  };
  const bool in_fluid = has_station_in(Medium::fluid);
  const bool in_solid = has_station_in(Medium::solid);
  for (std::size_t i = 0; i < simulation.sources.size(); ++i) {
    const Source& source = simulation.sources[i];
    const bool is_differentiated =
        survey.sources[i].medium == Medium::fluid && source.time_function != TimeFunction::step;
    const bool is_off = source.time_function == TimeFunction::sampled ? in_fluid && in_solid
                        : is_differentiated                           ? in_solid
                                                                      : in_fluid;
    if (!is_off) continue;
    throw std::runtime_error(
        fmt::format("USE_TRICK_FOR_BETTER_PRESSURE suits Gaussian and Ricker sources in a fluid, with "
                    "stations in a fluid; the "
                    "pressure from {} would be two time derivatives off, so turn the key off",
                    source.label));
  }
}

}  // namespace

Survey survey_case(const Case& simulation, int order, const Warn& warn, Locate locate) {
  const Mesh& mesh = simulation.mesh;
  if (order < lowest_order || order > highest_order) {
    throw std::invalid_argument(fmt::format("the polynomial order is {}, but must be from {} to {}", order,
                                            lowest_order, highest_order));
  }
  if (mesh.whole_count() == 0) throw std::runtime_error("the mesh has no elements");

  const ElementFacts facts = examine_all(mesh, GllBasis(order));
  if (mesh.is_imported) check_conformity(mesh);
  check_boundaries_are_known(simulation);

  const AttenuationSettings& attenuation = simulation.settings.attenuation;
  Survey survey{.order = order,
                .solid_elements = facts.solid_elements,
                .fluid_elements = mesh.whole_count() - facts.solid_elements,
                .attenuating_elements = attenuation.enabled ? facts.lossy_elements : 0,
                .shortest_period = points_per_wavelength / order * facts.crossing_time,
                .bulk_attenuation = attenuation.enabled && facts.model.q_kappa.least < highest_q,
                .memory_at_points = attenuation.enabled && !facts.q_varies && !has_anisotropy(mesh),
                .model = facts.model,
                .layers = AbsorbingLayers(simulation)};
  if (attenuation.enabled) survey.attenuation_band = attenuation_band(attenuation, facts.crossing_time);
  survey_event(simulation, warn, locate, survey);
  return survey;
}

void survey_event(const Case& simulation, const Warn& warn, Locate locate, Survey& survey) {
  place_sources_and_stations(simulation, locate, warn, survey);
  if (simulation.settings.pressure_trick) check_pressure_trick(simulation, survey);
  survey.start_time = TimeFunctions(simulation, survey.sources).start_time();
}

std::vector<Point> point_positions(const Mesh& mesh, int order) {
  const GllBasis basis(order);
  const std::size_t per_element = basis.size() * basis.size() * basis.size();
  const std::vector<std::int32_t> own = own_elements(mesh);
  std::vector<Point> positions(own.size() * per_element);
  app::parallel_for(own.size(), [&](std::size_t i) {
    Shape(mesh, own[i]).for_each_point(basis, [&](int point, const Frame& frame, double) {
      positions[i * per_element + point] = frame.position;
    });
  });
  return positions;
}

}  // namespace sennit::sem
