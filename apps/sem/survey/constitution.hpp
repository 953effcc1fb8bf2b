#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "sem/survey/attenuation.hpp"
#include "sennit/kernels/gll.hpp"

namespace sennit::sem {

/// Turns the properties of one medium's materials into what its kernels need.
class Constitution {
public:
  Constitution(const Case& simulation, const Survey& survey, Medium medium);

  Medium medium() const { return medium_; }

  /// The least that the kernel of an element has to do. Elements that give the same result form a class.
  waves::Physics physics_of(const Mesh& mesh, std::size_t element) const;
  /// That of an element of constant material, which attenuates if the case has attenuation on.
  const waves::Physics& fullest_physics() const { return fullest_; }

  std::array<double, waves::coefficient::most> coefficients(const waves::Physics& physics,
                                                            const Properties& properties) const;

  /// Sets the `Physics::material_coefficients` at a position.
  void coefficients_at(const waves::Physics& physics, const Material& material, const Point& position,
                       int point, std::span<double> values) const;

  const AbsorbingLayers& layers() const { return layers_; }

  /// What a volume contributes to the mass matrix: the density of a solid, the compressibility of a fluid.
  double inertia(const Properties& properties) const;

  /// What turns a gradient into the second thing that stations record: the displacement in a fluid, and with
  /// the divergence the pressure in a solid.
  double gradient_factor(const waves::Physics& physics, const Properties& properties) const;

  /// What `waves::fluxes` takes under that name.
  template <class Real>
  std::vector<Real> memory_steps(const waves::Physics& physics) const {
    if (physics.stretches() > 0) return {static_cast<Real>(layers_.keep()), 1};
    std::vector<Real> numbers;
    if (!physics.shear_memory) return numbers;
    for (const MemoryStep& step : memory_steps_) step.append_to(numbers);
    return numbers;
  }

private:
  Medium medium_;
  GllBasis basis_;
  AbsorbingLayers layers_;
  waves::Physics fullest_;
  std::optional<Attenuation> attenuation_;
  bool all_attenuate_ = false;
  bool speeds_are_unrelaxed_ = false;
  std::array<MemoryStep, mechanisms> memory_steps_{};
};

}  // namespace sennit::sem
