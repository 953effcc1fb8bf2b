#include "sem/commands/method.hpp"

#include <algorithm>

namespace sennit::sem {

Method choose_method(const Case& simulation, const CaseOptions& options) {
  // These show the rounding noise of a float wavefield some fifty times as strongly as displacement does. The
  // pressure trick is the user's own cure for that.
  const auto is_noisy = [](Quantity quantity) {
    return quantity == Quantity::pressure || quantity == Quantity::acceleration;
  };
  const Settings& settings = simulation.settings;
  const bool differenced = !options.double_precision && !settings.pressure_trick &&
                           std::any_of(settings.quantities.begin(), settings.quantities.end(), is_noisy);
  return {.locate = options.locate == "specfem" ? Locate::specfem : Locate::exact,
          .differenced = differenced,
          .summed = differenced && outputs_need_wavefield(simulation, options)};
}

bool outputs_need_wavefield(const Case& simulation, const CaseOptions& options) {
  if (simulation.imaging.adjoint || options.for_gradient) return false;
  const Mesh& mesh = simulation.mesh;
  if (simulation.outputs.energy_stride > 0 && has_medium(mesh, Medium::solid)) return true;
  if (!simulation.snapshots.has_frames()) return false;
  // With a fluid, frames have the pressure, which in a solid comes from the displacement.
  return simulation.snapshots.quantity == Quantity::displacement ||
         (has_medium(mesh, Medium::fluid) && has_medium(mesh, Medium::solid));
}

}  // namespace sennit::sem
