#include "sem/solver/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "sem/solver/attenuation.hpp"
#include "sem/solver/parallel.hpp"
#include "sem/solver/placement.hpp"
#include "sem/solver/shape.hpp"
#include "sem/solver/time_functions.hpp"

namespace sennit::sem {
namespace {

constexpr int lowest_order = 2;
constexpr int highest_order = 8;
constexpr double points_per_wavelength = 5;

/// The speed of the slowest wave. Throws if no material can have these properties.
double slowest_speed(const Properties& p, bool is_solid, const Point& position, std::size_t element) {
  const bool is_stiff = !is_solid || (p.vs > 0 && 3 * p.vp * p.vp > 4 * p.vs * p.vs);
  if (p.density > 0 && p.vp > 0 && is_stiff && std::isfinite(p.density * p.vp)) return is_solid ? p.vs : p.vp;
  throw std::runtime_error(fmt::format("element {} has density {}, vp {} and vs {} at {}; {}", element + 1,
                                       p.density, p.vp, p.vs, to_text(position),
                                       is_solid ? "a solid needs all three above zero, and vp above 1.155 vs"
                                                : "a fluid needs its density and vp above zero"));
}

struct ElementFacts {
  double crossing_time = 0;  ///< Of the slowest wave, along the longest edge.
  bool bulk_attenuation = false;
};

/// Throws if the element is unusable.
ElementFacts examine(const Mesh& mesh, std::size_t element, const GllBasis& basis) {
  const Material& material = mesh.material_of(element);
  const bool is_solid = material.medium == Medium::solid;
  ElementFacts facts;
  double slowest = std::numeric_limits<double>::infinity();
  Shape(mesh, element).for_each_point(basis, [&](int point, const Frame& frame, double) {
    if (!(frame.jacobian() > 0)) {
      throw std::runtime_error(
          fmt::format("element {} is inverted or flat: its Jacobian is {:.3g} at {}; check the order and the "
                      "coordinates of its nodes",
                      element + 1, frame.jacobian(), to_text(frame.position)));
    }
    if (point > 0 && !material.varies()) return;
    const Properties properties = material.at(frame.position);
    slowest = std::min(slowest, slowest_speed(properties, is_solid, frame.position, element));
    if (is_solid && effective_q(properties.q_kappa) < highest_q) facts.bulk_attenuation = true;
  });
  facts.crossing_time = longest_edge(mesh, element) / slowest;
  return facts;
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

/// The trick differentiates only some sources, and the pressure from any other comes out integrated twice.
void check_pressure_trick(const Case& simulation, const Survey& survey, const Warn& warn) {
  for (std::size_t i = 0; i < simulation.sources.size(); ++i) {
    const Source& source = simulation.sources[i];
    if (survey.sources[i].medium == Medium::fluid && source.time_function != TimeFunction::step) continue;
    warn(
        fmt::format("USE_TRICK_FOR_BETTER_PRESSURE suits Gaussian and Ricker sources in a fluid, which {} is "
                    "not; its pressure in fluids comes out integrated twice over time",
                    source.label));
    return;
  }
}

}  // namespace

Survey survey_case(const Case& simulation, int order, const Warn& warn, Locate locate) {
  const Mesh& mesh = simulation.mesh;
  if (order < lowest_order || order > highest_order) {
    throw std::invalid_argument(fmt::format("the polynomial order is {}, but must be from {} to {}", order,
                                            lowest_order, highest_order));
  }
  if (mesh.element_count() == 0) throw std::runtime_error("the mesh has no elements");

  const GllBasis basis(order);
  std::vector<ElementFacts> facts(mesh.element_count());
  parallel_for(facts.size(), [&](std::size_t element) { facts[element] = examine(mesh, element, basis); });

  const AttenuationSettings& attenuation = simulation.settings.attenuation;
  Survey survey{.order = order};
  double crossing_time = 0;
  for (std::size_t element = 0; element < facts.size(); ++element) {
    ++(mesh.material_of(element).medium == Medium::solid ? survey.solid_elements : survey.fluid_elements);
    crossing_time = std::max(crossing_time, facts[element].crossing_time);
    if (attenuation.enabled && facts[element].bulk_attenuation) survey.bulk_attenuation = true;
  }
  survey.shortest_period = points_per_wavelength / order * crossing_time;
  if (attenuation.enabled) survey.attenuation_band = attenuation_band(attenuation, crossing_time);
  place_sources_and_stations(simulation, locate, warn, survey);
  if (simulation.settings.pressure_trick) check_pressure_trick(simulation, survey, warn);
  survey.start_time = TimeFunctions(simulation, survey.sources).start_time();
  return survey;
}

std::vector<Point> point_positions(const Mesh& mesh, int order) {
  const GllBasis basis(order);
  const std::size_t per_element = basis.size() * basis.size() * basis.size();
  std::vector<Point> positions(mesh.element_count() * per_element);
  parallel_for(mesh.element_count(), [&](std::size_t element) {
    Shape(mesh, element).for_each_point(basis, [&](int point, const Frame& frame, double) {
      positions[element * per_element + point] = frame.position;
    });
  });
  return positions;
}

}  // namespace sennit::sem
