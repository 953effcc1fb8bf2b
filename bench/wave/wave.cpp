// The whole wave step, as a user's run takes it: forces, boundaries, sources, stations and the watch for a
// blow-up.

#include <fmt/core.h>

#include <cmath>
#include <memory>
#include <vector>

#include "sem/solver/benchmark.hpp"
#include "support/suite.hpp"

namespace sennit::bench {
namespace {

using sem::BenchmarkOptions;
using sem::WaveKind;

struct Start {
  bool reproducible = false;
  /// The waves fall from 1e-20 on one side of the cube to 1e-50 on the other, through the subnormal floats,
  /// as they do ahead of a front. The step should cost what it costs on loud waves.
  bool fading = false;
};

struct Run {
  Run(const char* device, const BenchmarkOptions& options, Start start)
      : simulation(sem::benchmark_case(options)),
        solver(open_device(device), simulation, {.reproducible = start.reproducible}) {
    solver.check_dt();
    const double width = bounds_of(simulation.mesh).high[0];
    solver.start_from([&](sem::Medium medium, const sem::Point& position, double time) {
      using sem::operator*;
      const double height = start.fading ? std::pow(10, -20 - 30 * position[0] / width) : 1;
      return height * sem::benchmark_motion(medium, position, time);
    });
  }

  sem::Case simulation;
  sem::Solver solver;
};

void add_step(const char* device, const std::string& name, const BenchmarkOptions& options,
              Start start = {}) {
  const bool is_slow = std::string_view(device) == "serial" && options.cells >= 64;
  const int steps = is_gpu(device) || std::string_view(device) == "vulkan" ? 128 : is_slow ? 2 : 16;
  add({.work = fmt::format("{}/{}", name, options.cells),
       .device = device,
       .amount = static_cast<double>(steps) * options.cells * options.cells * options.cells,
       .unit = "element",
       .prepare = [=]() -> Timed {
         const auto run = std::make_shared<Run>(device, options, start);
         return timed_on_host([=] { run->solver.advance(steps); });
       }});
}

bool add_steps() {
  std::vector devices(device_names.begin(), device_names.end());
  devices.push_back("vulkan");
  for (const char* device : devices) {
    const int cells = std::string_view(device) == "serial" ? 24 : 64;
    add_step(device, "elastic", {.cells = cells});
    add_step(device, "acoustic", {.kind = WaveKind::acoustic, .cells = cells});
    add_step(device, "attenuating", {.kind = WaveKind::attenuating, .cells = cells});
    add_step(device, "attenuating_bulk",
             {.kind = WaveKind::attenuating, .cells = cells, .finite_q_kappa = true});
    // Only the top eighth attenuates, so this should cost 7/8 of "elastic" and 1/8 of "attenuating".
    add_step(device, "attenuating_top",
             {.kind = WaveKind::attenuating, .cells = cells, .elastic_sheets = cells * 7 / 8});
    // The layers hold 28% of 64^3 elements, and 19% of 24^3.
    add_step(device, "elastic_layers", {.cells = cells, .layer_cells = cells / 16});
    add_step(device, "acoustic_layers",
             {.kind = WaveKind::acoustic, .cells = cells, .layer_cells = cells / 16});
    add_step(device, "elastic_by_point", {.cells = cells, .material_by_point = true});
    add_step(device, "elastic_shuffled", {.cells = cells, .shuffled = true});
    add_step(device, "elastic_1000_stations", {.cells = cells, .stations = 1000});
    add_step(device, "elastic_1000_sources", {.cells = cells, .sources = 1000});
    add_step(device, "elastic_reproducible", {.cells = cells}, {.reproducible = true});
    add_step(device, "elastic_fading", {.cells = cells, .sources = 0}, {.fading = true});
    add_step(device, "attenuating_fading", {.kind = WaveKind::attenuating, .cells = cells, .sources = 0},
             {.fading = true});
    add_step(device, "elastic", {.cells = cells == 24 ? 64 : 128});
  }
  return true;
}

const bool added = add_steps();

}  // namespace
}  // namespace sennit::bench
