#include "sem/commands/prepared_case.hpp"

#include <fmt/core.h>

#include "sem/commands/report.hpp"

namespace sennit::sem {

PreparedCase::PreparedCase(const CaseOptions& options)
    : double_precision(options.double_precision),
      device(Device::open(options.device)),
      simulation(load_case(options.folder, {options.overrides, options.mesh, print_warning})),
      solver(device, simulation,
             {.order = options.order, .double_precision = double_precision, .warn = print_warning}) {}

void PreparedCase::print_summary() const {
  const Survey& survey = solver.survey();
  const Settings& settings = simulation.settings;
  print_fact("device", fmt::format("{} ({})", device.name(), device.model()));
  print_fact("mesh", simulation.mesh.origin);
  print_fact("elements",
             fmt::format("{} ({} solid, {} fluid), order {}, {} precision, {} points",
                         simulation.mesh.element_count(), survey.solid_elements, survey.fluid_elements,
                         survey.order, double_precision ? "double" : "single", solver.point_count()));
  print_fact("steps", fmt::format("{} of {:g} s, from {:.6g} to {:.6g} s", settings.steps, settings.dt,
                                  survey.start_time + 0.0,
                                  survey.start_time + static_cast<double>(settings.steps - 1) * settings.dt));
  print_fact("shortest period", fmt::format("{:.4g} s", survey.shortest_period));
}

}  // namespace sennit::sem
