#include "waves/forces/flux.hpp"

#include <optional>

#include "waves/forces/stretch.hpp"

namespace sennit::waves {
namespace {

template <class Real>
using Polynomial = std::vector<Val<Real>>;

template <class Real, class Place>
Val<Real> evaluate(const Polynomial<Real>& polynomial, const Place& x) {
  Val<Real> sum = polynomial.back();
  for (std::size_t power = polynomial.size() - 1; power-- > 0;) sum = fma(sum, x, polynomial[power]);
  return sum;
}

template <class Real>
Polynomial<Real> derivative(const Polynomial<Real>& polynomial) {
  Polynomial<Real> result(polynomial.begin() + 1, polynomial.end());
  for (std::size_t power = 1; power < result.size(); ++power) result[power] *= static_cast<int>(power + 1);
  return result;
}

template <class Real>
Val<Real> dot_product(const Triple<Real>& a, const Triple<Real>& b) {
  return fma(a[2], b[2], fma(a[1], b[1], a[0] * b[0]));
}

template <class Real>
Triple<Real> cross_product(const Triple<Real>& a, const Triple<Real>& b) {
  return {fma(a[1], b[2], -(a[2] * b[1])), fma(a[2], b[0], -(a[0] * b[2])), fma(a[0], b[1], -(a[1] * b[0]))};
}

/// The gradient, times the Jacobian.
template <class Real>
Triple<Real> gradient(const Metric<Real>& metric, const Triple<Real>& slopes) {
  const auto& [xi, eta, zeta] = metric.cofactors;
  Triple<Real> result;
  for (int j = 0; j < 3; ++j) result[j] = dot_product<Real>(slopes, {xi[j], eta[j], zeta[j]});
  return result;
}

/// The flux of a vector through the surfaces of constant reference coordinate.
template <class Real>
Triple<Real> through_surfaces(const Metric<Real>& metric, const Triple<Real>& vector) {
  return {dot_product(metric.cofactors[0], vector), dot_product(metric.cofactors[1], vector),
          dot_product(metric.cofactors[2], vector)};
}

/// A symmetric tensor as twice its traceless part (xx, yy, xy, xz and yz; zz follows), and then its trace.
template <class Real>
using Split = std::array<Val<Real>, 6>;
constexpr int trace = 5;

/// The strain of the three fields from `first` on, times the Jacobian.
template <class Real>
Split<Real> strain(const PointState<Real>& point, int first) {
  const Triple<Real> x = gradient(point.metric, point.slopes[first]);
  const Triple<Real> y = gradient(point.metric, point.slopes[first + 1]);
  const Triple<Real> z = gradient(point.metric, point.slopes[first + 2]);
  const Val<Real> divergence = x[0] + y[1] + z[2];
  const Val<Real> mean = divergence * (2.0 / 3);
  return {fma(x[0], 2, -mean), fma(y[1], 2, -mean), x[1] + y[0], x[2] + z[0], y[2] + z[1], divergence};
}

/// Moves the memory variables on, and takes what they have relaxed from `stress`, which includes `-weight`.
///
/// A step needs the strain at both its ends. Each variable is stored with the older strain's term already in
/// it, so no strain is stored.
template <class Real>
void relax(const Physics& physics, const std::vector<Val<Real>>& memory_steps,
           const Val<Real>& inverse_jacobian, PointState<Real>& point, Split<Real>& stress) {
  const Split<Real> drive = strain(point, physics.components());
  const int parts = physics.memory_variables() / mechanisms;
  for (int part = 0; part < parts; ++part) {
    const Val<Real> now = drive[part] * inverse_jacobian;
    const int first_rate = part == trace ? coefficient::bulk_rates : coefficient::shear_rates;
    for (int k = 0; k < mechanisms; ++k) {
      Val<Real>& stored = point.memory[k * parts + part];
      const Val<Real> memory = fma(memory_steps[3 * k + 2], now, stored);
      stress[part] = fma(point.weight * point.material[first_rate + k], memory, stress[part]);
      stored = fma(memory_steps[3 * k], memory, memory_steps[3 * k + 1] * now);
    }
  }
}

/// Hooke's law with the elastic constants from `constants` on, times `scale`.
template <class Real>
Split<Real> general_stress(const Val<Real>* constants, const Split<Real>& e, const Val<Real>& scale) {
  const Val<Real> third = e[trace] * (1.0 / 3);
  const Val<Real> xx = fma(e[0], 0.5, third);
  const Val<Real> yy = fma(e[1], 0.5, third);
  const std::array<Val<Real>, 6> voigt{xx, yy, e[trace] - (xx + yy), e[4], e[3], e[2]};
  std::array<Val<Real>, 6> s;
  for (int i = 0; i < 6; ++i) {
    s[i] = constants[constant_number(i, 0)] * voigt[0];
    for (int j = 1; j < 6; ++j) s[i] = fma(constants[constant_number(i, j)], voigt[j], s[i]);
    s[i] *= scale;
  }
  const Val<Real> mean = (s[0] + s[1] + s[2]) * (1.0 / 3);
  return {s[0] - mean, s[1] - mean, s[5], s[4], s[3], mean};
}

/// The stress of the three fields from `first` on, times minus the weight.
template <class Real>
Split<Real> weighted_stress(const Physics& physics, const std::vector<Val<Real>>& memory_steps,
                            PointState<Real>& point, int first) {
  const Val<Real> inverse_jacobian = 1 / point.metric.jacobian;
  const Val<Real> scale = -point.weight * inverse_jacobian;
  const Val<Real> shear = scale * point.material[coefficient::shear_modulus];
  const Val<Real> bulk = scale * point.material[coefficient::bulk_modulus];
  Split<Real> stress = strain(point, first);
  if (physics.memory_at_points) stress[trace] = strain(point, physics.components())[trace];
  if (physics.anisotropic) {
    stress = general_stress<Real>(&point.material[physics.isotropic_coefficients()], stress, scale);
  } else {
    for (int part = 0; part <= trace; ++part) stress[part] *= part == trace ? bulk : shear;
  }
  if (physics.shear_memory && !physics.memory_at_points)
    relax(physics, memory_steps, inverse_jacobian, point, stress);
  return stress;
}

template <class Real>
std::vector<Triple<Real>> solid_fluxes(const Physics& physics, const std::vector<Val<Real>>& memory_steps,
                                       PointState<Real>& point) {
  const Split<Real> stress = weighted_stress(physics, memory_steps, point, 0);
  const auto& [xx, yy, xy, xz, yz, mean] = stress;
  return {through_surfaces<Real>(point.metric, {mean + xx, xy, xz}),
          through_surfaces<Real>(point.metric, {xy, mean + yy, yz}),
          through_surfaces<Real>(point.metric, {xz, yz, mean - (xx + yy)})};
}

/// The displacement, times minus the weight.
template <class Real>
Triple<Real> weighted_displacement(const PointState<Real>& point) {
  const Val<Real> scale =
      -point.weight * point.material[coefficient::inverse_density] * (1 / point.metric.jacobian);
  Triple<Real> displacement = gradient(point.metric, point.slopes[0]);
  for (Val<Real>& component : displacement) component *= scale;
  return displacement;
}

/// The fluxes at a point of an absorbing layer. With the stretches s and their product S, the part of a flux
/// along axis j that comes from a derivative along axis l is multiplied by S / (s_j s_l).
template <class Real>
class LayerPoint {
public:
  LayerPoint(const Physics& physics, const std::vector<Val<Real>>& memory_steps, PointState<Real>& point)
      : point_(point), keep_(memory_steps[0]) {
    for (int axis = 0, next = physics.isotropic_coefficients(); axis < 3; ++axis) {
      if ((physics.stretched_axes >> axis & 1) != 0)
        strengths_[axis] = memory_steps[1] * point.material[next++];
    }
  }

  std::vector<Triple<Real>> of_fluid() {
    Triple<Real> flux = weighted_displacement(point_);
    for (int j = 0; j < 3; ++j) flux[j] = stretched(j, flux[j], {});
    return {through_surfaces(point_.metric, flux)};
  }

  std::vector<Triple<Real>> of_solid() {
    const Val<Real> scale = -point_.weight * (1 / point_.metric.jacobian);
    const Val<Real> mu = scale * point_.material[coefficient::shear_modulus];
    const Val<Real> lambda = fma(scale, point_.material[coefficient::bulk_modulus], mu * (-2.0 / 3));
    std::array<Triple<Real>, 3> slopes;
    for (int i = 0; i < 3; ++i) slopes[i] = gradient(point_.metric, point_.slopes[i]);

    std::vector<Triple<Real>> fluxes;
    for (int i = 0; i < 3; ++i) {
      Triple<Real> flux;
      for (int j = 0; j < 3; ++j) {
        ByAxis across;
        for (int l = 0; l < 3; ++l) {
          if (l != j && i == j) across[3 - j - l] = lambda * slopes[l][l];
          if (l != j && i == l) across[3 - j - l] = mu * slopes[j][l];
        }
        flux[j] = stretched(j, (i == j ? fma(mu, 2, lambda) : mu) * slopes[i][j], across);
      }
      fluxes.push_back(through_surfaces(point_.metric, flux));
    }
    return fluxes;
  }

private:
  using Term = std::optional<Val<Real>>;  ///< Nothing stands for zero, and costs no arithmetic.
  using ByAxis = std::array<Term, 3>;

  static Term plus(const Term& a, const Term& b) { return a && b ? Term(*a + *b) : a ? a : b; }
  static Term times(const Term& a, const Term& b) { return a && b ? Term(*a * *b) : Term(); }

  /// s_a s_b / s_j `along` + s_a `across[a]` + s_b `across[b]`, where a and b are the other two axes.
  Val<Real> stretched(int j, const Val<Real>& along, const ByAxis& across) {
    const int a = (j + 1) % 3;
    const int b = (j + 2) % 3;
    const Term others = plus(strengths_[a], strengths_[b]);
    Term now = along;
    Term to_integrate = plus(times(strengths_[a], across[a]), times(strengths_[b], across[b]));
    if (const Term& own = strengths_[j]) {
      const auto [value, integral] = Stretch<Real>{keep_, *own}.divide(along, point_.memory[used_++]);
      now = plus(value, times(others, integral));
      to_integrate = plus(to_integrate, times(times(strengths_[a], strengths_[b]), integral));
    } else {
      to_integrate = plus(to_integrate, times(others, along));
    }
    if (to_integrate)
      now = plus(now, Stretch<Real>{keep_, 0}.integral(*to_integrate, point_.memory[used_++]));
    return plus(now, plus(across[a], across[b])).value_or(0);
  }

  PointState<Real>& point_;
  Val<Real> keep_;
  ByAxis strengths_;
  int used_ = 0;  ///< Of the memory variables.
};

}  // namespace

template <class Real>
ColumnShape<Real>::ColumnShape(int nodes_per_edge, const std::function<Val<Real>(int)>& coefficient,
                               Val<Real> xi, Val<Real> eta) {
  const int n = nodes_per_edge;
  for (int component = 0; component < 3; ++component) {
    Polynomial<Real> position;
    for (int c = 0; c < n; ++c) {
      Polynomial<Real> values;
      Polynomial<Real> slopes;
      for (int b = 0; b < n; ++b) {
        Polynomial<Real> in_xi;
        for (int term = n * (b + n * c); std::ssize(in_xi) < n; ++term) {
          in_xi.push_back(term == 0 ? Val<Real>(0) : coefficient(3 * (term - 1) + component));
        }
        values.push_back(evaluate(in_xi, xi));
        slopes.push_back(evaluate(derivative(in_xi), xi));
      }
      position.push_back(evaluate(values, eta));
      tangents_[0][component].push_back(evaluate(slopes, eta));
      tangents_[1][component].push_back(evaluate(derivative(values), eta));
    }
    tangents_[2][component] = derivative(position);
  }
}

template <class Real>
Metric<Real> ColumnShape<Real>::at(double zeta) const {
  std::array<Triple<Real>, 3> tangents;
  for (int axis = 0; axis < 3; ++axis) {
    for (int c = 0; c < 3; ++c) {
      tangents[axis][c] = zeta == 0 ? tangents_[axis][c].front() : evaluate(tangents_[axis][c], zeta);
    }
  }
  Metric<Real> metric;
  for (int axis = 0; axis < 3; ++axis) {
    metric.cofactors[axis] = cross_product(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
  }
  metric.jacobian = dot_product(tangents[0], metric.cofactors[0]);
  return metric;
}

template <class Real>
std::vector<Triple<Real>> fluxes(const Physics& physics, const std::vector<Val<Real>>& memory_steps,
                                 PointState<Real>& point) {
  if (physics.stretches() > 0) {
    LayerPoint<Real> layer(physics, memory_steps, point);
    return physics.is_fluid ? layer.of_fluid() : layer.of_solid();
  }
  if (physics.is_fluid) return {through_surfaces(point.metric, weighted_displacement(point))};
  return solid_fluxes(physics, memory_steps, point);
}

template <class Real>
std::vector<Val<Real>> images(const Physics& physics, const std::vector<Val<Real>>& memory_steps,
                              PointState<Real>& point) {
  point.weight = 1;
  const Val<Real> inverse = 1 / point.metric.jacobian;
  if (physics.is_fluid) {
    const Val<Real> scale = -inverse * point.material[coefficient::inverse_density];
    Triple<Real> forward = gradient(point.metric, point.slopes[0]);
    for (Val<Real>& component : forward) component *= inverse;
    return {scale * dot_product(forward, gradient(point.metric, point.slopes[1]))};
  }
  const Split<Real> s = weighted_stress(physics, memory_steps, point, physics.components());
  Split<Real> e = strain(point, 0);
  for (Val<Real>& part : e) part *= inverse;
  const Val<Real> diagonal = dot_product<Real>({s[0], s[1], s[0] + s[1]}, {e[0], e[1], e[0] + e[1]});
  return {fma(diagonal, 0.5, dot_product<Real>({s[2], s[3], s[4]}, {e[2], e[3], e[4]})), s[trace] * e[trace]};
}

template <class Real>
Val<Real> gradient_energy(Physics physics, PointState<Real>& point) {
  // The elastic constants follow the rates, which go unused.
  const auto rates = point.material.begin() + (physics.is_fluid ? 1 : coefficient::shear_rates);
  point.material.erase(rates, point.material.begin() + physics.isotropic_coefficients());
  physics.shear_memory = physics.bulk_memory = physics.memory_at_points = false;
  const std::vector<Triple<Real>> flux = fluxes(physics, {}, point);
  Val<Real> work = 0;
  for (int c = 0; c < physics.components(); ++c) work += dot_product(flux[c], point.slopes[c]);
  return work * -0.5;
}

template Val<float> gradient_energy(Physics, PointState<float>&);
template Val<double> gradient_energy(Physics, PointState<double>&);
template std::vector<Val<float>> images(const Physics&, const std::vector<Val<float>>&, PointState<float>&);
template std::vector<Val<double>> images(const Physics&, const std::vector<Val<double>>&,
                                         PointState<double>&);
template class ColumnShape<float>;
template class ColumnShape<double>;
template std::vector<Triple<float>> fluxes(const Physics&, const std::vector<Val<float>>&,
                                           PointState<float>&);
template std::vector<Triple<double>> fluxes(const Physics&, const std::vector<Val<double>>&,
                                            PointState<double>&);

}  // namespace sennit::waves
