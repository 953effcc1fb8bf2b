#include "sem/commands/output_claim.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "common/output_file.hpp"
#include "sem/output/trace.hpp"
#include "sem/process/memory.hpp"
#include "sem/process/report.hpp"
#include "sem/stepping/recorder.hpp"

namespace sennit::sem {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view fewer_samples =
    "record fewer stations, quantities or steps, or raise NTSTEP_BETWEEN_OUTPUT_SAMPLE";

bool gives_kernels(const PreparedCase& prepared) {
  return prepared.simulation.imaging.adjoint || prepared.options.for_gradient;
}

/// The files that are written after the last step.
struct LateFiles {
  std::vector<fs::path> paths;
  double least_bytes = 0;
};

LateFiles late_files(const PreparedCase& prepared) {
  constexpr double least_bytes_a_sample = 16;  // Four in SAC, and a row of text.
  const Case& simulation = prepared.simulation;
  const fs::path& folder = prepared.output;
  const auto samples = static_cast<double>(samples_in(simulation.settings, simulation.settings.steps));
  LateFiles files{{folder / "record_section.svg"}};
  for (std::size_t station = 0; station < simulation.stations.size(); ++station) {
    if (simulation.stations[station].is_internal) continue;
    for (const Quantity quantity : simulation.settings.quantities) {
      for (int component = 0; component < components_of(quantity); ++component) {
        const std::string name = file_name_of({station, quantity, component}, simulation);
        files.paths.insert(files.paths.end(), {folder / name, folder / "sac" / (name + ".sac")});
        files.least_bytes += least_bytes_a_sample * samples;
      }
    }
  }
  if (simulation.imaging.noise_step == 1) files.paths.push_back(folder / "noise_surface.bin");
  if (!gives_kernels(prepared)) {
    files.paths.push_back(folder / "checkpoint.bin");
    if (simulation.outputs.energy_stride > 0) files.paths.push_back(folder / "energy.dat");
    return files;
  }
  files.paths.insert(files.paths.end(), {folder / "kernels.vtu", folder / "kernel_integrals.txt",
                                         prepared.local_folder() / "proc000000_alpha_kernel.bin"});
  files.least_bytes += 3 * sizeof(float) * static_cast<double>(simulation.mesh.whole_count()) *
                       std::pow(prepared.options.order + 1, 3);
  return files;
}

void check_writable(const fs::path& output, const LateFiles& files) {
  std::set<fs::path> folders;
  double replaced_bytes = 0;
  for (const fs::path& path : files.paths) {
    if (fs::is_directory(path)) {
      throw std::system_error(std::make_error_code(std::errc::is_a_directory),
                              fmt::format("cannot write '{}'", path.string()));
    }
    if (fs::is_regular_file(path)) replaced_bytes += static_cast<double>(fs::file_size(path));
    if (!folders.insert(path.parent_path()).second) continue;
    app::make_folder(path.parent_path());
    const app::OutputFile trial(path);
  }
  const fs::space_info disk = fs::space(output);
  const double room = static_cast<double>(disk.available) + replaced_bytes;
  // Some file systems do not know their size.
  if (disk.capacity == 0 || files.least_bytes <= room) return;
  throw std::runtime_error(fmt::format(
      "the results need at least {}, but '{}' has room for {}; choose another folder with --out, or {}",
      format_bytes(files.least_bytes), output.string(), format_bytes(room), fewer_samples));
}

}  // namespace

double seismogram_memory(const PreparedCase& prepared) {
  const Settings& settings = prepared.simulation.settings;
  double samples = 0;
  for (const Quantity quantity : settings.quantities)
    samples += components_of(quantity) * static_cast<double>(samples_in(settings, settings.steps));
  const int copies = gives_kernels(prepared) ? 5 : 3;
  const Case& simulation = prepared.simulation;
  double stations = 0;
  for (std::size_t i = 0; i < simulation.stations.size(); ++i) {
    // The surface of a noise run stays with its ranks, and all else goes to rank 0.
    const bool stays = prepared.noise && simulation.stations[i].is_internal;
    if (!stays || simulation.mesh.owns(prepared.solver.survey().stations[i].element)) ++stations;
  }
  return copies * sizeof(double) * samples * prepared.team.largest(stations);
}

OutputClaim::OutputClaim(const PreparedCase& prepared) {
  const double memory = seismogram_memory(prepared);
  if (!prepared.team.is_root()) return;
  check_fits_memory(
      memory,
      fmt::format("the seismograms of {} over {}", counted(prepared.simulation.stations.size(), "station"),
                  counted(prepared.simulation.settings.steps, "step")),
      fewer_samples);
  try {
    check_writable(prepared.output, late_files(prepared));
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("{}; choose another folder with --out", error.what()));
  }
  lock_.emplace(prepared.output);
  for (const char* folder : {".", "sac"}) app::remove_partial_files(prepared.output / folder);
}

}  // namespace sennit::sem
