#include "sem/grid/setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace sennit::sem {
namespace {

const Case& with_checked_time_axis(const Case& simulation) {
  const Settings& settings = simulation.settings;
  if (!(settings.dt > 0) || settings.sample_stride < 1) {
    throw std::invalid_argument(
        fmt::format("DT is {} and NTSTEP_BETWEEN_OUTPUT_SAMPLE is {}, but both must be above zero",
                    settings.dt, settings.sample_stride));
  }
  return simulation;
}

bool owns_any(const Mesh& mesh, Medium medium) {
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (mesh.owns(element) && mesh.material_of(element).medium == medium) return true;
  }
  return false;
}

}  // namespace

Setup::Setup(const Device& device, const Case& simulation, const SolverOptions& options)
    : device(device),
      simulation(with_checked_time_axis(simulation)),
      options(options),
      survey(survey_case(simulation, options.order, options.warn, options.locate)) {
  if (options.memory == Memory::in_every_solid && simulation.settings.attenuation.enabled)
    survey.attenuating_elements = survey.solid_elements;
  if (options.memory != Memory::least) survey.memory_at_points = false;
  const Topology topology(simulation.mesh);
  check_partition(simulation.mesh, topology);
  const auto choose_tuning = [&](const waves::Physics& physics) {
    waves::Tuning tuning = options.tuning != nullptr
                               ? *options.tuning
                               : waves::tuning_for(device.traits(), physics, options.double_precision);
    if (options.reproducible) tuning.coloured = tuning.fixed_order = true;
    return tuning;
  };
  for (const Medium medium : media()) {
    if (!owns_any(simulation.mesh, medium)) continue;
    grids.push_back(std::make_unique<Grid>(simulation, topology, Constitution(simulation, survey, medium),
                                           choose_tuning));
  }
  if (grids.size() == 2) sea_floor = find_sea_floor(*grids[0], *grids[1], topology);
}

std::vector<Medium> Setup::media() const {
  std::vector<Medium> present;
  if (survey.fluid_elements > 0) present.push_back(Medium::fluid);
  if (survey.solid_elements > 0) present.push_back(Medium::solid);
  return present;
}

}  // namespace sennit::sem
