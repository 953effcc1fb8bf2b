#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "sem/mesh/point.hpp"

namespace sennit::sem {

enum class Medium : std::uint8_t { fluid, solid };

/// The quality factor that SPECFEM3D's files give to a material that does not attenuate.
constexpr double elastic_q = 9999;

/// What a material is like at one point, in SI units.
struct Properties {
  double density = 0;
  double vp = 0;
  double vs = 0;  ///< Zero in a fluid.
  double q_kappa = elastic_q;
  double q_mu = elastic_q;
};

/// Larger quality factors, such as the 9999 of an elastic material, are taken as this.
constexpr double highest_q = 9000;

/// The quality factor that is used for the one in the input. Zero means no attenuation, as in SPECFEM3D.
inline double effective_q(double q) { return q > 1e-5 ? std::clamp(q, 1.0, highest_q) : highest_q; }

/// Whether a solid loses enough energy to be worth memory variables.
inline bool is_lossy(const Properties& properties) {
  return effective_q(properties.q_mu) < highest_q || effective_q(properties.q_kappa) < highest_q;
}

/// The constants c11, c12, ..., c16, c22, ..., c66 in Pa, where 1 to 6 stand for xx, yy, zz, yz, xz and xy.
using Stiffness = std::array<double, 21>;

/// Where a file gives values.
struct Coverage {
  std::string file;
  Bounds bounds;
  bool is_lossy = false;  ///< Anywhere.
};

struct Material {
  Medium medium = Medium::solid;
  Properties constant{};
  /// Set, in place of `constant`, if the material varies inside elements. May be called from many threads.
  std::function<Properties(const Point&)> model{};
  std::uint64_t model_hash = 0;  ///< Of what defines `model`, so that a checkpoint can tell that it changed.
  std::shared_ptr<const Coverage> coverage{};  ///< Of a `model` on a grid.
  /// Set while each rank has a run of the grid's rows, and `model` cannot be called. All ranks call it, and
  /// each gets the part of the grid around its own box instead.
  std::function<void(const Bounds&)> fetch_model{};
  /// Set, beside `model`, in an anisotropic solid. The speeds of `model` are then those of c11 and c66.
  std::function<Stiffness(const Point&)> stiffness{};

  /// Set, beside `model`, if that is a table: the same, without the search for the number of the point.
  std::function<Properties(const Point&, int point)> model_by_number{};

  bool varies() const { return static_cast<bool>(model); }
  Properties at(const Point& point) const { return varies() ? model(point) : constant; }
  /// At a point of the solver, which has this number in its element.
  Properties at(const Point& position, int point) const {
    return model_by_number ? model_by_number(position, point) : at(position);
  }
};

}  // namespace sennit::sem
