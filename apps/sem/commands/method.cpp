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
          .summed = differenced && frames_need_wavefield(simulation, options)};
}

bool frames_need_wavefield(const Case& simulation, const CaseOptions& options) {
  if (!simulation.snapshots.has_frames() || simulation.imaging.adjoint || options.for_gradient) return false;
  const Mesh& mesh = simulation.mesh;
  const auto differs_from_first = [&](std::int32_t material) {
    return mesh.materials[material].medium != mesh.material_of(0).medium;
  };
  // With a fluid, frames have the pressure, which in a solid comes from the displacement.
  return simulation.snapshots.quantity == Quantity::displacement ||
         std::any_of(mesh.element_material.begin(), mesh.element_material.end(), differs_from_first);
}

}  // namespace sennit::sem
