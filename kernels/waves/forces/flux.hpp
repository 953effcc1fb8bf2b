#pragma once

#include <array>
#include <functional>
#include <vector>

#include "sennit/group.hpp"
#include "waves/physics.hpp"

// The physics at one point of an element, as traced code. `Real` is float or double.
namespace sennit::waves {

template <class Real>
using Triple = std::array<Val<Real>, 3>;

/// The geometry at one point.
template <class Real>
struct Metric {
  std::array<Triple<Real>, 3> cofactors;  ///< The gradient of each reference coordinate, times the Jacobian.
  Val<Real> jacobian;
};

/// The geometry along one column of an element. Working it out from a few coefficients costs less than
/// loading ten numbers for each point.
template <class Real>
class ColumnShape {
public:
  /// `coefficient(i)` is the element's coefficient i of `Physics::shape_coefficients`.
  ColumnShape(int nodes_per_edge, const std::function<Val<Real>(int)>& coefficient, Val<Real> xi,
              Val<Real> eta);

  Metric<Real> at(double zeta) const;

private:
  /// For each reference axis and each component, a polynomial in zeta.
  std::array<std::array<std::vector<Val<Real>>, 3>, 3> tangents_;
};

/// What the stress at one point depends on.
template <class Real>
struct PointState {
  Metric<Real> metric;
  Val<Real> weight;                  ///< Of the quadrature.
  std::vector<Triple<Real>> slopes;  ///< Of each of `Physics::differentiated_fields`.
  std::vector<Val<Real>> material;   ///< Indexed by the constants in `coefficient`.
  std::vector<Val<Real>> memory;     ///< The memory variables, which `fluxes` moves on by one step.
};

/// For each component, the fluxes along the reference axes whose weak divergence is the force.
/// `memory_steps` holds the three numbers of each mechanism's `MemoryStep`. In a layer it holds
/// `Stretch::keep`, and a factor on the strengths.
template <class Real>
std::vector<Triple<Real>> fluxes(const Physics& physics, const std::vector<Val<Real>>& memory_steps,
                                 PointState<Real>& point);

/// Each of `Physics::images`, where the slopes are those of the forward field and then of the adjoint one,
/// and the memory variables are the adjoint's. For a modulus, it is minus the work of the forward strain
/// against its share of the adjoint stress.
template <class Real>
std::vector<Val<Real>> images(const Physics& physics, const std::vector<Val<Real>>& memory_steps,
                              PointState<Real>& point);

/// The point's share of the strain energy of a solid, with its unrelaxed moduli. In a fluid it is the kinetic
/// energy, if the slopes are those of the potential's rate of change.
template <class Real>
Val<Real> gradient_energy(Physics physics, PointState<Real>& point);

}  // namespace sennit::waves
