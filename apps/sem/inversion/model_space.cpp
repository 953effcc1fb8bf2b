#include "sem/inversion/model_space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "sem/geometry/shape.hpp"
#include "sem/mesh/interior.hpp"

namespace sennit::sem {
namespace {

Range range_from(const std::vector<double>& ends) {
  return ends.empty() ? Range{0, HUGE_VAL} : Range{ends.at(0), ends.at(1)};
}

/// `value`, but at most the logarithm of `high` over `low` or zero, whichever is more.
double up_to_logarithm(double value, double high, double low) {
  const bool is_plainly_less = low <= (1 - value) * high;
  return is_plainly_less ? value : std::min(value, std::max(0.0, std::log(high / low)));
}

double shortest_edge_of(const Mesh& mesh, std::size_t element) {
  double shortest = HUGE_VAL;
  for (int corner = 0; corner < 8; ++corner) {
    for (const int along : {1, 2, 4})
      shortest = std::min(shortest, length(mesh.nodes[mesh.corner(element, corner)] -
                                           mesh.nodes[mesh.corner(element, corner ^ along)]));
  }
  return shortest;
}

}  // namespace

ModelSpace::ModelSpace(const Mesh& mesh, const InvertOptions& options)
    : ranks_(*mesh.ranks),
      elements_(own_elements(mesh)),
      positions_(point_positions(mesh, options.run.input.order)),
      per_element_(std::lround(std::pow(options.run.input.order + 1, 3))),
      shares_(points()),
      free_(points()),
      ranges_{range_from(options.vp_range), range_from(options.vs_range), range_from({})},
      stable_vp_(elements_.size(), HUGE_VAL) {
  const GllBasis basis(options.run.input.order);
  for (const ModelParameter& parameter : model_parameters)
    start_.push_back(sample_model(mesh, basis.order(), parameter.property));
  app::parallel_for(elements_.size(), [&](std::size_t element) {
    const bool is_fluid = mesh.material_of(elements_[element]).medium == Medium::fluid;
    Shape(mesh, elements_[element]).for_each_point(basis, [&](int point, const Frame& frame, double weight) {
      shares_[element * per_element_ + point] = static_cast<float>(weight * frame.jacobian());
      if (is_fluid) start_[vs].values[element * per_element_ + point] = 0;
    });
  });
  volume_ = mean_of([](std::size_t) { return 1; });  // The shares are still volumes.
  for (float& share : shares_) share = static_cast<float>(share / volume_);

  const bool has_solid = has_medium(mesh, Medium::solid);
  const int in_fluid = options.update_fluid || !has_solid ? 1 << vp | 1 << rho : 0;
  app::parallel_for(elements_.size(), [&](std::size_t element) {
    if (layer_axes_of(mesh, elements_[element]) != 0) return;
    for (std::size_t i = element * per_element_; i < (element + 1) * per_element_; ++i)
      free_[i] = is_solid(i) ? 1 << vp | 1 << vs | 1 << rho : in_fluid;
  });
  for (std::size_t i = 0; i < model_parameters.size(); ++i) {
    if (std::ranges::count(options.parameters, model_parameters[i].name) == 0 || (i == vs && !has_solid))
      continue;
    unknowns_.push_back(i);
    check_start_is_inside(i);
  }
  if (unknowns_.empty())
    throw std::runtime_error("the mesh is all fluid, and has no vs to change; give --parameters vp");
}

void ModelSpace::check_start_is_inside(std::size_t parameter) const {
  const Range& range = ranges_[parameter];
  for (std::size_t i = 0; i < points(); ++i) {
    const float value = start_[parameter].values[i];
    // A material that is at a bound may have been rounded past it.
    const bool is_outside = value < static_cast<float>(range.least) || value > static_cast<float>(range.most);
    if (!is_outside || !is_free(parameter, i)) continue;
    throw std::runtime_error(fmt::format(
        "the starting model has a {0} of {1:g} m/s at {2}, which is outside --{0}-range {3:g} {4:g}",
        model_parameters[parameter].name, value, to_text(positions_[i]), range.least, range.most));
  }
}

double ModelSpace::mean_slowest_speed() const {
  const auto share = [&](std::size_t i) { return is_free(vp, i) ? 1.0 : 0.0; };
  const double free_share = mean_of(share);
  return mean_of([&](std::size_t i) { return share(i) * start_[is_solid(i) ? vs : vp].values[i]; }) /
         free_share;
}

void ModelSpace::limit_courant_number(const Mesh& mesh, double headroom) {
  double highest_rate = 0;
  for (std::size_t element = 0; element < stable_vp_.size(); ++element) {
    const auto speeds = std::span(start_[vp].values).subspan(element * per_element_, per_element_);
    highest_rate =
        std::max(highest_rate, std::ranges::max(speeds) / shortest_edge_of(mesh, elements_[element]));
  }
  highest_rate = ranks_.largest(highest_rate);
  for (std::size_t element = 0; element < stable_vp_.size(); ++element)
    stable_vp_[element] = headroom * highest_rate * shortest_edge_of(mesh, elements_[element]);
}

void ModelSpace::project_point(std::size_t point, double stable_vp, Field& x) const {
  constexpr double least_vp_over_vs = 1.2;  // The bulk modulus is zero at 1.155.
  std::array<double, model_parameters.size()> own{};
  for (std::size_t k = 0; k < unknowns_.size(); ++k) {
    const std::size_t parameter = unknowns_[k];
    if (!is_free(parameter, point)) continue;
    const double start = start_[parameter].values[point];
    const double most = std::min(ranges_[parameter].most, parameter == vp ? stable_vp : HUGE_VAL);
    const double wanted = x[k * points() + point];
    own[parameter] = wanted > 0 ? up_to_logarithm(wanted, most, start)
                                : -up_to_logarithm(-wanted, start, ranges_[parameter].least);
  }
  if (is_solid(point) && own[vs] > own[vp]) {
    const double start = start_[vs].values[point];
    const double rise = own[vs] - own[vp];
    const double room = up_to_logarithm(rise, start_[vp].values[point], least_vp_over_vs * start);
    if (room < rise) {
      const double least = std::ranges::count(unknowns_, vs) > 0 ? ranges_[vs].least : start;
      own[vs] = std::min(own[vs], -up_to_logarithm(-own[vp] - room, start, least));
      own[vp] = std::max(own[vp], own[vs] - room);
    }
  }
  for (std::size_t k = 0; k < unknowns_.size(); ++k)
    x[k * points() + point] = static_cast<float>(own[unknowns_[k]]);
}

void ModelSpace::project(Field& x) const {
  app::parallel_for(stable_vp_.size(), [&](std::size_t element) {
    for (std::size_t i = 0; i < per_element_; ++i)
      project_point(element * per_element_ + i, stable_vp_[element], x);
  });
}

std::vector<ModelColumn> ModelSpace::model_at(const Field& x) const {
  std::vector<ModelColumn> model = start_;
  move_model(x, model);
  return model;
}

void ModelSpace::move_model(const Field& x, std::vector<ModelColumn>& model) const {
  for (std::size_t k = 0; k < unknowns_.size(); ++k) {
    const std::vector<float>& start = start_[unknowns_[k]].values;
    std::vector<float>& values = model[unknowns_[k]].values;
    const Range& range = ranges_[unknowns_[k]];
    for_each_value(points(), [&](std::size_t i) {
      const double change = x[k * points() + i];
      values[i] = change != 0
                      ? static_cast<float>(std::clamp(start[i] * std::exp(change), range.least, range.most))
                      : start[i];
    });
  }
}

Field ModelSpace::checkerboard(const Bounds& bounds, double width, double strength) const {
  const Point corner{bounds.low[0], bounds.low[1], bounds.high[2]};
  Field x(size());
  for_each_value(size(), [&](std::size_t i) {
    double change = is_free(unknowns_[i / points()], i % points()) ? strength : 0;
    for (const double distance : positions_[i % points()] - corner)
      change *= std::sin(std::numbers::pi * std::abs(distance) / width);
    x[i] = static_cast<float>(std::log1p(change));
  });
  return x;
}

}  // namespace sennit::sem
