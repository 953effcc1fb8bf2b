#include "sem/imaging/adjoint_files.hpp"

#include "sem/output/trace.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

/// In a fluid SPECFEM3D's adjoint source is the derivative by the potential, and the pressure is minus the
/// second time derivative of that. So the derivative by the pressure is minus its double integral, from the
/// end back.
std::vector<double> derivative_by_pressure(const std::vector<double>& by_potential, double dt) {
  std::vector<double> result(by_potential.size());
  double rise = 0;
  for (std::size_t i = result.size() - 1; i > 0; --i) {
    rise -= dt * dt * by_potential[i];
    result[i - 1] = result[i] + rise;
  }
  return result;
}

}  // namespace

std::vector<Seismogram> read_adjoint_sources(const std::filesystem::path& folder, const Case& simulation,
                                             const Survey& survey) {
  const Settings& settings = simulation.settings;
  std::vector<Seismogram> sources;
  for (std::size_t station = 0; station < simulation.stations.size(); ++station) {
    if (simulation.stations[station].is_internal) continue;
    const bool in_fluid = survey.stations[station].medium == Medium::fluid;
    for (int component = 0; component < (in_fluid ? 1 : 3); ++component) {
      Seismogram source{
          .station = station, .component = component, .start = survey.start_time, .interval = settings.dt};
      const auto path = (folder / file_name_of(source, simulation)).replace_extension(".adj");
      source.samples = read_second_column(path, settings.steps,
                                          simulation.imaging.noise_step > 0 ? "2 NSTEP - 1" : "NSTEP");
      if (in_fluid) {
        source.quantity = Quantity::pressure;
        source.samples = derivative_by_pressure(source.samples, settings.dt);
      }
      sources.push_back(std::move(source));
    }
  }
  return sources;
}

}  // namespace sennit::sem
