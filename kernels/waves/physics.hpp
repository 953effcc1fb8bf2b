#pragma once

namespace sennit::waves {

/// The number of standard linear solids that share each modulus.
constexpr int mechanisms = 3;
/// Those of a general solid: the upper triangle of Voigt's matrix, row by row.
constexpr int elastic_constants = 21;
constexpr int all_axes = 7;

/// The place of c_ij among those, with i and j from 0.
constexpr int constant_number(int i, int j) { return i > j ? constant_number(j, i) : i * (11 - i) / 2 + j; }

/// All that the code of an element's kernels depends on, besides precision and tuning.
struct Physics {
  bool is_fluid = false;
  int order = 4;
  int nodes_per_edge = 2;
  bool material_by_point = false;
  bool shear_memory = false;  ///< The shear modulus relaxes.
  bool bulk_memory = false;   ///< The bulk modulus does too.
  /// The memory variables are filtered displacements at the shared points, and no strains in each element:
  /// see `Wavefield`. That takes a quarter as many, but Q must not vary inside the element.
  bool memory_at_points = false;

  bool anisotropic = false;  ///< The material at each point has all elastic constants.
  /// In an absorbing layer, a bit for the one axis that is stretched, or else `all_axes`. The material is
  /// then isotropic and elastic.
  int stretched_axes = 0;

  bool operator==(const Physics&) const = default;

  int components() const { return is_fluid ? 1 : 3; }
  /// Memory variables are driven by a field of their own, or else each modulus feels a field of its own.
  int differentiated_fields() const { return shear_memory ? 2 * components() : components(); }
  int stretches() const { return stretched_axes == all_axes ? 3 : stretched_axes != 0 ? 1 : 0; }
  /// For each mechanism, five components of a traceless strain, and perhaps the trace. In a layer, one or two
  /// for each flux.
  int memory_variables() const {
    if (stretches() > 0) return 3 * components() * (stretches() == 1 ? 1 : 2);
    return memory_at_points ? 0 : mechanisms * ((shear_memory ? 5 : 0) + (bulk_memory ? 1 : 0));
  }
  /// The length of `Elements::memory_steps`.
  int memory_factors() const { return stretches() > 0 ? 2 : shear_memory ? 3 * mechanisms : 0; }

  /// The length of `Wavefield::history`.
  int history_arrays() const { return memory_at_points ? mechanisms + 1 : shear_memory ? 1 : 0; }

  /// The sensitivities that come from gradients: to the two moduli of a solid, or to the density of a fluid.
  int images() const { return is_fluid ? 1 : 2; }

  /// Those of the polynomial that maps the reference cube to an element, without the constant term.
  int shape_coefficients() const { return 3 * (nodes_per_edge * nodes_per_edge * nodes_per_edge - 1); }
  int rates() const { return (shear_memory ? mechanisms : 0) + (bulk_memory ? mechanisms : 0); }
  /// Those that `coefficient` names.
  int isotropic_coefficients() const { return is_fluid ? 1 : 2 + (memory_at_points ? 0 : rates()); }
  /// After those come the elastic constants, or the strength of each stretch.
  int material_coefficients() const {
    return isotropic_coefficients() + (anisotropic ? elastic_constants : 0) + stretches();
  }
  /// The last so many of those have a value at each point, and the others one for the element.
  int point_coefficients() const { return material_by_point ? material_coefficients() : stretches(); }
  int constant_coefficients() const { return material_coefficients() - point_coefficients(); }
  /// The rates over their moduli, which come last among an element's coefficients.
  int relative_rates() const { return memory_at_points ? rates() : 0; }
  int element_coefficients() const {
    return shape_coefficients() + constant_coefficients() + relative_rates();
  }
};

/// Where each material coefficient is kept. A fluid has only the inverse of its density.
namespace coefficient {
constexpr int inverse_density = 0;
constexpr int shear_modulus = 0;
constexpr int bulk_modulus = 1;
constexpr int shear_rates = 2;  ///< The modulus times the rate at which each mechanism sheds it.
constexpr int bulk_rates = shear_rates + mechanisms;
constexpr int most = bulk_rates + mechanisms;
}  // namespace coefficient

}  // namespace sennit::waves
