#pragma once

#include <span>
#include <string_view>

#include "sem/adjoint/adjoint.hpp"
#include "sem/commands/commands.hpp"
#include "sem/grid/options.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/inversion/field.hpp"
#include "sem/survey/survey.hpp"

namespace sennit::sem {

/// A property that an inversion can change.
struct ModelParameter {
  std::string_view name;
  double Properties::*property;
  double PointKernels::*kernel;
};

inline constexpr std::array<ModelParameter, 3> model_parameters{
    {{"vp", &Properties::vp, &PointKernels::alpha},
     {"vs", &Properties::vs, &PointKernels::beta},
     {"rho", &Properties::density, &PointKernels::rho_prime}}};

/// The models among which an inversion searches. A model's `x` holds, for each unknown and at each point, the
/// logarithm of its ratio to the starting model. Each rank has the points of its own elements.
class ModelSpace {
public:
  /// Starts from the mesh's materials. Throws if those are outside the bounds, or if nothing may change.
  ModelSpace(const Mesh& mesh, const InvertOptions& options);

  Ranks& ranks() const { return ranks_; }
  std::span<const std::int32_t> elements() const { return elements_; }
  std::size_t points() const { return positions_.size(); }
  std::size_t points_per_element() const { return per_element_; }
  std::size_t size() const { return unknowns_.size() * points(); }
  /// Indices into `model_parameters`.
  const std::vector<std::size_t>& unknowns() const { return unknowns_; }
  std::span<const Point> positions() const { return positions_; }
  double volume() const { return volume_; }
  /// Each point's share of that.
  std::span<const float> volume_shares() const { return shares_; }
  /// The mean of `value(point)` over the volume of the whole mesh.
  template <class Value>
  double mean_of(const Value& value) const {
    return ranks_.total(sum_of_terms(points(), [&](std::size_t i) { return double{shares_[i]} * value(i); }));
  }
  /// Of shear waves in solids and sound in fluids, over the part of the starting model that may change.
  double mean_slowest_speed() const;

  /// Whether one of `model_parameters` may change at all there.
  bool is_free(std::size_t parameter, std::size_t point) const {
    return (free_[point] >> parameter & 1) != 0;
  }
  ModelChange change() const { return unknowns_.back() == rho ? ModelChange::all : ModelChange::speeds; }

  /// From now on, no element's Courant number exceeds the starting model's highest times `headroom`.
  void limit_courant_number(const Mesh& mesh, double headroom);
  /// Moves `x` inside the bounds, and keeps the bulk modulus of solids above zero.
  void project(Field& x) const;

  /// A column for each of `model_parameters`.
  std::vector<ModelColumn> model_at(const Field& x) const;
  /// Changes the unknowns of a model that has been made from those.
  void move_model(const Field& x, std::vector<ModelColumn>& model) const;
  /// The `x` of a product of sines with this half period, from the top south-west corner of `bounds`.
  Field checkerboard(const Bounds& bounds, double width, double strength) const;

private:
  static constexpr std::size_t vp = 0, vs = 1, rho = 2;

  bool is_solid(std::size_t point) const { return start_[vs].values[point] > 0; }
  void project_point(std::size_t point, double stable_vp, Field& x) const;
  void check_start_is_inside(std::size_t parameter) const;

  Ranks& ranks_;
  std::vector<std::int32_t> elements_;
  std::vector<Point> positions_;
  std::size_t per_element_;
  Field shares_;
  app::ParallelArray<std::uint8_t> free_;  ///< At each point, a bit for each parameter.
  double volume_ = 0;
  std::vector<ModelColumn> start_;
  std::vector<std::size_t> unknowns_;
  std::array<Range, model_parameters.size()> ranges_;
  std::vector<double> stable_vp_;  ///< For each element.
};

}  // namespace sennit::sem
