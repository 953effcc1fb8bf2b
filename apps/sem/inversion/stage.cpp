#include "sem/inversion/stage.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace sennit::sem {
namespace {

Point smoothing_widths(const Experiment& experiment, const InvertOptions& options,
                       const MisfitOptions& measure) {
  const std::vector<double>& given = options.smoothing;
  if (!given.empty()) return {given.front(), given.front(), given.back()};
  const double period =
      std::max(experiment.survey().shortest_period, measure.band ? 1 / measure.band->highest : 0);
  const double width = experiment.space().mean_slowest_speed() * period / 4;
  return {width, width, width};
}

}  // namespace

Stage::Stage(Experiment& experiment, const InvertOptions& options, const MisfitOptions& measure)
    : experiment_(experiment),
      space_(experiment.space()),
      options_(options),
      measure_(measure),
      widths_(smoothing_widths(experiment, options, measure)),
      smoother_(space_, widths_) {}

Iterate Stage::begin(Field x) {
  if (!experiment_.set_model(x)) throw std::runtime_error("DT is at the stable limit of the model; lower it");
  const Experiment::Gradient gradient = experiment_.measure(measure_, !options_.no_preconditioner);
  scaling_ = {gradient.misfit > 0 ? gradient.misfit : 1, experiment_.source_mask(options_.source_mask)};
  if (!options_.no_preconditioner) even_out(gradient.illumination);
  return scaled(std::move(x), gradient);
}

/// The illumination stands in for the diagonal of the Hessian.
void Stage::even_out(std::span<const double> illumination) {
  constexpr double water_level = 0.1;  // Of the mean. What no wave reaches must not be amplified without end.
  const double mean = space_.mean_of([&](std::size_t i) { return illumination[i]; });
  if (mean == 0) return;
  Field light = Field::of(space_.points(), [&](std::size_t i) { return illumination[i] / mean; });
  smoother_.smooth(light);
  for_each_value(light.size(), [&](std::size_t i) {
    scaling_.weights[i] /= static_cast<float>(std::sqrt(light[i] + water_level));
  });
}

Field Stage::precondition(Field gradient) const {
  for (std::size_t k = 0; k < space_.unknowns().size(); ++k) {
    const auto values = std::span(gradient).subspan(k * space_.points(), space_.points());
    const auto weigh = [&, parameter = space_.unknowns()[k]](std::size_t i) {
      values[i] *= space_.is_free(parameter, i) ? scaling_.weights[i] : 0;
    };
    for_each_value(values.size(), weigh);
    smoother_.smooth(values);
    for_each_value(values.size(), weigh);
  }
  return gradient;
}

std::optional<Iterate> Stage::evaluate(Field x) {
  if (!experiment_.set_model(x)) return std::nullopt;
  return scaled(std::move(x), experiment_.measure(measure_, false));
}

Iterate Stage::scaled(Field x, const Experiment::Gradient& gradient) const {
  return {std::move(x), gradient.misfit / scaling_.misfit,
          Field::of(space_.size(), [&](std::size_t i) { return gradient.values[i] / scaling_.misfit; })};
}

}  // namespace sennit::sem
