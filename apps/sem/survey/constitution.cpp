#include "sem/survey/constitution.hpp"

#include <fmt/core.h>

#include <bit>
#include <stdexcept>

#include "sem/geometry/shape.hpp"
#include "sem/mesh/interior.hpp"

namespace sennit::sem {

Constitution::Constitution(const Case& simulation, const Survey& survey, Medium medium)
    : medium_(medium), basis_(survey.order), layers_(survey.layers) {
  const AttenuationSettings& settings = simulation.settings.attenuation;
  const bool attenuates = settings.enabled && medium == Medium::solid;
  fullest_ = {.is_fluid = medium == Medium::fluid,
              .order = survey.order,
              .nodes_per_edge = simulation.mesh.nodes_per_edge,
              .shear_memory = attenuates,
              .bulk_memory = attenuates && survey.bulk_attenuation,
              .memory_at_points = attenuates && survey.memory_at_points};
  if (!attenuates) return;
  attenuation_.emplace(survey.attenuation_band, settings.reference_frequency);
  all_attenuate_ = survey.attenuating_elements == survey.solid_elements;
  speeds_are_unrelaxed_ = settings.speeds_are_unrelaxed;
  memory_steps_ = attenuation_->memory_steps(simulation.settings.dt);
}

waves::Physics Constitution::physics_of(const Mesh& mesh, std::size_t element) const {
  const Material& material = mesh.material_of(element);
  waves::Physics physics = fullest_;
  physics.material_by_point = material.varies();
  if (const int axes = layer_axes_of(mesh, element); axes != 0) {
    physics.shear_memory = physics.bulk_memory = physics.memory_at_points = false;
    physics.stretched_axes = std::has_single_bit(static_cast<unsigned>(axes)) ? axes : waves::all_axes;
    return physics;
  }
  physics.anisotropic = material.stiffness != nullptr;
  if (!attenuation_ || all_attenuate_) return physics;

  bool lossy = !material.varies() && is_lossy(material.constant);
  if (material.varies()) {
    Shape(mesh, element).for_each_point(basis_, [&](int point, const Frame& frame, double) {
      lossy = lossy || is_lossy(material.at(frame.position, point));
    });
  }
  if (!lossy) physics.shear_memory = physics.bulk_memory = physics.memory_at_points = false;
  return physics;
}

std::array<double, waves::coefficient::most> Constitution::coefficients(const waves::Physics& physics,
                                                                        const Properties& properties) const {
  std::array<double, waves::coefficient::most> result{};
  if (medium() == Medium::fluid) {
    result[waves::coefficient::inverse_density] = 1 / properties.density;
    return result;
  }
  double& shear = result[waves::coefficient::shear_modulus];
  double& bulk = result[waves::coefficient::bulk_modulus];
  shear = properties.density * properties.vs * properties.vs;
  bulk = properties.density * properties.vp * properties.vp - 4 * shear / 3;
  if (!attenuation_) return result;

  const auto relax = [&](double& modulus, double q, bool has_memory, int first_rate) {
    if (!has_memory) {
      if (!speeds_are_unrelaxed_) modulus *= attenuation_->lossless_scale(q);
      return;
    }
    const Relaxation relaxation = attenuation_->relaxation(q);
    const double unrelaxed = modulus * relaxation.unrelaxed;
    for (int k = 0; k < mechanisms; ++k) result[first_rate + k] = unrelaxed * relaxation.rates[k];
    if (!speeds_are_unrelaxed_) modulus = unrelaxed;
    if (unrelaxed * relaxation.shed < modulus) return;
    throw std::runtime_error(fmt::format(
        "with ANISOTROPY on, the given speeds hold at infinite frequency, and a Q of {:.3g} then leaves no "
        "stiffness at long periods; turn ANISOTROPY off",
        q));
  };
  relax(shear, properties.q_mu, physics.shear_memory, waves::coefficient::shear_rates);
  relax(bulk, properties.q_kappa, physics.bulk_memory, waves::coefficient::bulk_rates);
  return result;
}

void Constitution::coefficients_at(const waves::Physics& physics, const Material& material,
                                   const Point& position, int point, std::span<double> values) const {
  auto next = std::copy_n(coefficients(physics, material.at(position, point)).begin(),
                          physics.isotropic_coefficients(), values.begin());
  if (physics.anisotropic) std::ranges::copy(material.stiffness(position), next);
  if (physics.stretches() == 0) return;
  const Point strengths = layers_.strengths_at(position);
  for (int axis = 0; axis < 3; ++axis) {
    if ((physics.stretched_axes >> axis & 1) != 0) *next++ = strengths[axis];
  }
}

double Constitution::inertia(const Properties& properties) const {
  if (medium() == Medium::solid) return properties.density;
  return 1 / (properties.density * properties.vp * properties.vp);
}

double Constitution::gradient_factor(const waves::Physics& physics, const Properties& properties) const {
  const auto values = coefficients(physics, properties);
  return medium() == Medium::solid ? -values[waves::coefficient::bulk_modulus]
                                   : values[waves::coefficient::inverse_density];
}

}  // namespace sennit::sem
