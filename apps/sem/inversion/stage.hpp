#pragma once

#include "sem/inversion/experiment.hpp"
#include "sem/inversion/lbfgs.hpp"
#include "sem/inversion/smoother.hpp"

namespace sennit::sem {

/// The objective in one band: the misfit of all events, over what it was when the stage began.
///
/// Smoothing, masks and illumination shape only the preconditioner. The gradient stays the true one, so that
/// the line search and the secants see the function that is really being lowered.
class Stage final : public Objective {
public:
  /// What is fixed when a stage begins.
  struct Scaling {
    double misfit = 1;
    Field weights{};  ///< For each point. The preconditioner applies them before and after it smooths.
  };

  Stage(Experiment& experiment, const InvertOptions& options, const MisfitOptions& measure);

  /// The horizontal and the vertical standard deviation of the smoothing, as x and z.
  const Point& smoothing() const { return widths_; }
  const MisfitOptions& measure() const { return measure_; }
  const Scaling& scaling() const { return scaling_; }

  /// Evaluates the stage's first model, which must be stable, and takes the scaling from it.
  Iterate begin(Field x);
  void resume(Scaling scaling) { scaling_ = std::move(scaling); }

  Ranks& ranks() const override { return space_.ranks(); }
  std::span<const float> weights() const override { return space_.volume_shares(); }
  Field precondition(Field gradient) const override;
  void project(Field& x) const override { space_.project(x); }
  std::optional<Iterate> evaluate(Field x) override;

private:
  Iterate scaled(Field x, const Experiment::Gradient& gradient) const;
  void even_out(std::span<const double> illumination);

  Experiment& experiment_;
  const ModelSpace& space_;
  const InvertOptions& options_;
  MisfitOptions measure_;
  Point widths_;
  Smoother smoother_;
  Scaling scaling_;
};

}  // namespace sennit::sem
