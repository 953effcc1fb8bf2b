#include <fmt/core.h>

#include "sem/commands/output_claim.hpp"
#include "sem/process/memory.hpp"
#include "sem/process/report.hpp"
#include "sem/text/printable_limit.hpp"

namespace sennit::sem {
namespace {

std::string range_text(const Range& range) {
  const std::string least = fmt::format("{:.5g}", range.least);
  const std::string most = fmt::format("{:.5g}", range.most);
  return least == most ? least : least + " to " + most;
}

void print_model(const PreparedCase& prepared) {
  const Survey& survey = prepared.solver.survey();
  print_fact("vp", range_text(survey.model.vp) + " m/s");
  if (survey.solid_elements > 0) print_fact("vs", range_text(survey.model.vs) + " m/s");
  print_fact("density", range_text(survey.model.density) + " kg/m^3");
  if (prepared.simulation.settings.attenuation.enabled && survey.solid_elements > 0)
    print_fact("Q", fmt::format("Qmu {}, Qkappa {}", range_text(survey.model.q_mu),
                                range_text(survey.model.q_kappa)));
  print_fact("absorbing faces",
             std::to_string(count_faces(prepared.simulation.mesh, prepared.simulation.absorbing_faces())));
  if (const std::optional<Bounds>& box = prepared.simulation.mesh.interior)
    print_fact("inside the PML", fmt::format("from {} to {}", to_text(box->low), to_text(box->high)));
}

void print_limits(const PreparedCase& prepared) {
  const Settings& settings = prepared.simulation.settings;
  const double stable = prepared.solver.stable_dt();
  print_fact("stable DT",
             fmt::format("up to {:.4g} s; DT is {:.0f}% of that{}", printable_limit(stable),
                         100 * settings.dt / stable, settings.dt > stable ? ", which is too large" : ""));
  if (settings.attenuation.enabled) {
    const std::size_t lossy = prepared.solver.survey().attenuating_elements;
    const Band band = prepared.solver.survey().attenuation_band;
    print_fact("attenuation", fmt::format("constant Q for periods from {:.4g} to {:.4g} s, in {} elements",
                                          band.shortest, band.longest, lossy));
  }
  const auto bytes = prepared.team.total(static_cast<double>(prepared.solver.load().device_bytes));
  const auto elements = static_cast<double>(prepared.simulation.mesh.whole_count());
  print_fact("device memory",
             fmt::format("{:.1f} MB, or {:.2f} kB an element", bytes / 1e6, bytes / 1e3 / elements));
  print_fact("host memory", format_bytes(seismogram_memory(prepared)) + " for the seismograms");
  const Bounds bounds = bounds_of(prepared.simulation.mesh);
  print_fact("extent",
             fmt::format("x {:.7g} to {:.7g}, y {:.7g} to {:.7g}, z {:.7g} to {:.7g} m", bounds.low[0],
                         bounds.high[0], bounds.low[1], bounds.high[1], bounds.low[2], bounds.high[2]));
}

/// Enough for six digits of the mesh's size, and at least millimetres.
int position_decimals(const Mesh& mesh) {
  const Bounds bounds = bounds_of(mesh);
  return std::max(3, 6 - static_cast<int>(std::floor(std::log10(length(bounds.high - bounds.low)))));
}

void print_placement(std::string_view name, const Placement& placement, int decimals) {
  const auto [x, y, z] = placement.position;
  const bool has_moved = placement.distance_moved > std::pow(10, -decimals);
  fmt::print("{:<16} {:>13.{}f} {:>13.{}f} {:>12.{}f} {:>9}  {}{}\n", name, x, decimals, y, decimals, z,
             decimals, placement.element_number + 1, placement.medium == Medium::fluid ? "fluid" : "solid",
             has_moved ? fmt::format(", moved by {:.4g} m", placement.distance_moved) : "");
}

void print_placements(const PreparedCase& prepared) {
  const Survey& survey = prepared.solver.survey();
  const int decimals = position_decimals(prepared.simulation.mesh);
  const bool has_noise_sources = prepared.simulation.imaging.noise_step >= 2;
  if (has_noise_sources)
    print_fact("sources", fmt::format("noise on {} of the top", counted(survey.sources.size(), "point")));
  fmt::print("\n{:<16} {:>13} {:>13} {:>12} {:>9}  medium\n", "", "x (m)", "y (m)", "z (m)", "element");
  for (std::size_t i = 0; i < survey.sources.size() && !has_noise_sources; ++i)
    print_placement(prepared.noise ? "main station" : fmt::format("source {}", i + 1), survey.sources[i],
                    decimals);
  for (std::size_t i = 0; i < survey.stations.size(); ++i) {
    const Station& station = prepared.simulation.stations[i];
    if (station.is_internal) continue;
    print_placement(station.network + "." + station.name, survey.stations[i], decimals);
  }
}

}  // namespace

void describe_case(const CaseOptions& options) {
  work_as_team([&](Team& team) {
    const PreparedCase prepared(options, team);
    prepared.print_summary();
    print_model(prepared);
    print_limits(prepared);
    if (team.is_root()) print_placements(prepared);
  });
}

}  // namespace sennit::sem
