#include "sem/survey/substeps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "sem/output/comparison.hpp"
#include "sem/survey/time_functions.hpp"

namespace sennit::sem {

void divide_steps(Case& simulation, double count) {
  constexpr double most_substeps = 1000;
  Settings& settings = simulation.settings;
  if (count > most_substeps) {
    throw std::runtime_error(fmt::format(
        "DT is {} s, which is {:.0f} times the stable limit; check its unit, and those of the mesh",
        settings.dt, count));
  }
  settings.substeps = static_cast<int>(count);
  settings.steps = (settings.steps - 1) * settings.substeps + 1;
  for (Source& source : simulation.sources) {
    source.half_duration = std::max(source.half_duration, fewest_steps_in_half_duration * settings.dt);
    if (source.samples.empty()) continue;
    const Seismogram coarse{.interval = count, .samples = source.samples};
    source.samples.resize(settings.steps);
    for (std::size_t step = 0; step < source.samples.size(); ++step)
      source.samples[step] = interpolate(coarse, static_cast<double>(step));
  }
  settings.dt /= count;
  for (std::int64_t* stride : {&settings.sample_stride, &simulation.snapshots.stride,
                               &simulation.outputs.preview_stride, &simulation.outputs.energy_stride})
    *stride *= settings.substeps;
}

}  // namespace sennit::sem
