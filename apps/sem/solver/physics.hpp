#pragma once

#include <array>
#include <optional>

#include "sem/solver/attenuation.hpp"

namespace sennit::sem {

/// All that the code of a medium's kernels depends on, besides precision and tuning.
struct Physics {
  Medium medium = Medium::solid;
  int order = 4;
  int nodes_per_edge = 2;
  bool material_by_point = false;
  bool shear_memory = false;  ///< The shear modulus relaxes.
  bool bulk_memory = false;   ///< The bulk modulus does too.

  int components() const { return medium == Medium::solid ? 3 : 1; }
  /// Memory variables are driven by a field of their own.
  int differentiated_fields() const { return shear_memory ? 2 * components() : components(); }
  /// For each mechanism, five components of a traceless strain, and perhaps the trace.
  int memory_variables() const { return mechanisms * ((shear_memory ? 5 : 0) + (bulk_memory ? 1 : 0)); }

  /// The sensitivities that come from gradients: to the two moduli of a solid, or to the density of a fluid.
  int images() const { return medium == Medium::solid ? 2 : 1; }

  /// Those of `Shape`, without the constant term.
  int shape_coefficients() const { return 3 * (nodes_per_edge * nodes_per_edge * nodes_per_edge - 1); }
  int material_coefficients() const {
    return medium == Medium::fluid ? 1 : 2 + (shear_memory ? mechanisms : 0) + (bulk_memory ? mechanisms : 0);
  }
  int element_coefficients() const {
    return shape_coefficients() + (material_by_point ? 0 : material_coefficients());
  }
};

/// Where each material coefficient is kept. A fluid has only the inverse of its density.
namespace coefficient {
constexpr int inverse_density = 0;
constexpr int shear_modulus = 0;
constexpr int bulk_modulus = 1;
constexpr int shear_rates = 2;  ///< The modulus times each `Relaxation::rates`.
constexpr int bulk_rates = shear_rates + mechanisms;
constexpr int most = bulk_rates + mechanisms;
}  // namespace coefficient

/// Turns the properties of one medium's materials into what its kernels need.
class Constitution {
public:
  Constitution(const Case& simulation, const Survey& survey, Medium medium);

  const Physics& physics() const { return physics_; }

  std::array<double, coefficient::most> coefficients(const Properties& properties) const;

  /// What a volume contributes to the mass matrix: the density of a solid, the compressibility of a fluid.
  double inertia(const Properties& properties) const;

  /// What turns a gradient into the second thing that stations record: the displacement in a fluid, and with
  /// the divergence the pressure in a solid.
  double gradient_factor(const Properties& properties) const;

  /// Zeros without attenuation.
  const std::array<MemoryStep, mechanisms>& memory_steps() const { return memory_steps_; }

private:
  Physics physics_;
  std::optional<Attenuation> attenuation_;
  bool speeds_are_unrelaxed_ = false;
  std::array<MemoryStep, mechanisms> memory_steps_{};
};

}  // namespace sennit::sem
