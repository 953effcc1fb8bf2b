// No mode of a mesh has a higher frequency than all modes of its elements, each taken alone. Along one
// reference axis, the quadrature of a polynomial's squared slope is at most a known number times that of its
// square. What remains is to bound the energy at a point by the squared slopes along the three axes.

#include "sem/stepping/stability_bound.hpp"

#include <atomic>

#include "common/parallel.hpp"
#include "sem/geometry/shape.hpp"

namespace sennit::sem {
namespace {

/// That number, which is the largest eigenvalue of a matrix. A root of the trace of a high power lies just
/// above.
double steepest_slope(const GllBasis& basis) {
  const int n = basis.size();
  std::vector<double> power(n * n);
  for (int i = 0; i < n * n * n; ++i) {
    const auto [row, column, at] = lattice_indices(i, n);
    power[row + n * column] +=
        basis.weight(at) * basis.derivative(at, row) * basis.derivative(at, column) / basis.weight(row);
  }
  double bound = 1;
  for (int exponent = 1; exponent <= 1024; exponent *= 2) {
    double trace = 0;
    for (int i = 0; i < n; ++i) trace += power[i + n * i];
    bound *= std::pow(trace, 1.0 / exponent);
    std::vector<double> square(n * n);
    for (int i = 0; i < n * n * n; ++i) {
      const auto [row, column, at] = lattice_indices(i, n);
      square[row + n * column] += power[row + n * at] * power[at + n * column] / (trace * trace);
    }
    power = square;
  }
  return bound;
}

/// The square of an element's highest frequency, at most, over `steepest_slope`.
double frequency_bound(const Mesh& mesh, std::size_t element, const GllBasis& basis) {
  const Shape shape(mesh, element);
  const Material& material = mesh.material_of(element);
  const Frame centre = shape.at({});
  std::array<Point, 3> normals{};
  for (int a = 0; a < 3; ++a) normals[a] = 1 / length(centre.cofactor(a)) * centre.cofactor(a);

  Point of_gradient{};
  double of_divergence = 0, turn = 0, least_mass = HUGE_VAL;
  const auto add_point = [&](int point, const Frame& frame, double) {
    const auto [density, vp, vs, q_kappa, q_mu] = material.at(frame.position, point);
    const bool is_solid = material.medium == Medium::solid;
    const std::array cofactors{frame.cofactor(0), frame.cofactor(1), frame.cofactor(2)};
    const double jacobian = dot(frame.tangents[0], cofactors[0]);
    double squares = 0;
    for (int a = 0; a < 3; ++a) {
      double row = 0;
      for (const Point& other : cofactors) row += std::abs(dot(cofactors[a], other));
      of_gradient[a] =
          std::max(of_gradient[a], (is_solid ? 2 * density * vs * vs : 1 / density) * row / jacobian);
      squares += dot(cofactors[a], cofactors[a]);
      turn = std::max(turn, length(1 / length(cofactors[a]) * cofactors[a] - normals[a]));
    }
    if (is_solid)
      of_divergence = std::max(of_divergence, density * (vp * vp - 2 * vs * vs) * squares / jacobian);
    least_mass = std::min(least_mass, jacobian * (is_solid ? density : 1 / (density * vp * vp)));
  };
  shape.is_affine() && !material.varies() ? add_point(0, centre, 0) : shape.for_each_point(basis, add_point);

  // The divergence takes from each slope only its part along one normal.
  double skew = 0;
  for (int a = 0; a < 3; ++a)
    skew = std::max(skew, std::abs(dot(normals[a], normals[(a + 1) % 3])) +
                              std::abs(dot(normals[a], normals[(a + 2) % 3])));
  return (of_gradient[0] + of_gradient[1] + of_gradient[2] +
          of_divergence * (1 + turn) * (1 + skew + 3 * turn)) /
         least_mass;
}

/// Less than this takes under 1% from the mass that the fastest modes feel.
bool is_tilted(const Mesh& mesh, Face face, const GllBasis& basis) {
  constexpr double slight = 5e-4;
  return std::ranges::any_of(face_points(mesh, face, basis), [](const FacePoint& point) {
    return std::ranges::count_if(
               point.area, [&](double part) { return std::abs(part) > slight * length(point.area); }) > 1;
  });
}

}  // namespace

bool is_plainly_stable(const Case& simulation, const Survey& survey) {
  const Mesh& mesh = simulation.mesh;
  if (simulation.settings.attenuation.enabled || has_anisotropy(mesh) ||
      (survey.solid_elements > 0 && (survey.fluid_elements > 0 || survey.layers)))
    return false;
  const GllBasis basis(survey.order);
  const double most = 0.98 * std::pow(2 / simulation.settings.dt, 2) / steepest_slope(basis);
  std::atomic is_in_doubt = false;
  app::parallel_for(mesh.element_count(), [&](std::size_t element) {
    if (!is_in_doubt && mesh.owns(element) && !(frequency_bound(mesh, element, basis) < most))
      is_in_doubt = true;
  });
  const std::vector<Face> faces =
      survey.solid_elements > 0 ? simulation.absorbing_faces() : std::vector<Face>();
  app::parallel_for(faces.size(), [&](std::size_t i) {
    if (!is_in_doubt && is_tilted(mesh, faces[i], basis)) is_in_doubt = true;
  });
  return !mesh.ranks->any(is_in_doubt);
}

}  // namespace sennit::sem
