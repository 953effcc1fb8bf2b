#include <fmt/core.h>

#include "sem/commands/prepared_case.hpp"
#include "sem/commands/report.hpp"

namespace sennit::sem {
namespace {

void print_limits(const PreparedCase& prepared) {
  const Settings& settings = prepared.simulation.settings;
  const double stable = prepared.solver.stable_dt();
  print_fact("stable DT",
             fmt::format("up to {:.4g} s; DT is {:.0f}% of that{}", stable, 100 * settings.dt / stable,
                         settings.dt > stable ? ", which is too large" : ""));
  if (settings.attenuation.enabled) {
    const Band band = prepared.solver.survey().attenuation_band;
    print_fact("attenuation",
               fmt::format("constant Q for periods from {:.4g} to {:.4g} s", band.shortest, band.longest));
  }
  const auto bytes = prepared.team.total(static_cast<double>(prepared.solver.load().device_bytes));
  const auto elements = static_cast<double>(prepared.simulation.mesh.element_count());
  print_fact("device memory",
             fmt::format("{:.1f} MB, or {:.2f} kB an element", bytes / 1e6, bytes / 1e3 / elements));
  const Bounds bounds = bounds_of(prepared.simulation.mesh);
  print_fact("extent",
             fmt::format("x {:.0f} to {:.0f}, y {:.0f} to {:.0f}, z {:.0f} to {:.0f} m", bounds.low[0],
                         bounds.high[0], bounds.low[1], bounds.high[1], bounds.low[2], bounds.high[2]));
}

void print_placement(std::string_view name, const Placement& placement) {
  const auto [x, y, z] = placement.position;
  fmt::print(
      "{:<16} {:>13.3f} {:>13.3f} {:>12.3f} {:>9}  {}{}\n", name, x, y, z, placement.element + 1,
      placement.medium == Medium::fluid ? "fluid" : "solid",
      placement.distance_moved > 1e-3 ? fmt::format(", moved by {:.4g} m", placement.distance_moved) : "");
}

void print_placements(const PreparedCase& prepared) {
  const Survey& survey = prepared.solver.survey();
  const bool has_noise_sources = prepared.simulation.imaging.noise_step >= 2;
  if (has_noise_sources)
    print_fact("sources", fmt::format("noise on {} of the top", counted(survey.sources.size(), "point")));
  fmt::print("\n{:<16} {:>13} {:>13} {:>12} {:>9}  medium\n", "", "x (m)", "y (m)", "z (m)", "element");
  for (std::size_t i = 0; i < survey.sources.size() && !has_noise_sources; ++i)
    print_placement(prepared.noise ? "main station" : fmt::format("source {}", i + 1), survey.sources[i]);
  for (std::size_t i = 0; i < survey.stations.size(); ++i) {
    const Station& station = prepared.simulation.stations[i];
    if (station.is_internal) continue;
    print_placement(station.network + "." + station.name, survey.stations[i]);
  }
}

}  // namespace

void describe_case(const CaseOptions& options) {
  work_as_team([&](Team& team) {
    const PreparedCase prepared(options, team);
    prepared.print_summary();
    print_limits(prepared);
    if (team.is_root()) print_placements(prepared);
  });
}

}  // namespace sennit::sem
