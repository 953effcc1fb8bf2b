// Whatever must not change the answer: the device, its tuning, the order of the input, an interruption.

#include <numbers>

#include "sennit/emit.hpp"
#include "support.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "waves/tuning.hpp"

namespace sennit::sem::testing {
namespace {

TEST_CASE("every device gives the same seismograms, and continues from another's state") {
  const Case simulation = sea_floor_case();
  Solver first(host_device(), simulation);
  const double limit = first.stable_dt();
  first.advance(17);
  const RunState state = first.save();
  first.advance(1000);
  CHECK(first.steps_done() == 40);

  test::on_each_device([&](const Device& device) {
    Solver solver(device, simulation);
    CHECK(solver.stable_dt() / limit == doctest::Approx(1).epsilon(1e-3));
    solver.advance(40);
    CHECK(misfit(solver.seismograms(), first.seismograms()) < rounding_of(simulation));
    solver.restore(state);
    solver.advance(23);
    CHECK(misfit(solver.seismograms(), first.seismograms()) <=
          (device == host_device() ? 0 : rounding_of(simulation)));
  });
}

TEST_CASE("a reproducible run has the same bits on every device and with any tuning") {
  Case simulation = sea_floor_case();
  scramble(simulation.mesh);
  const auto seismograms = run(simulation, {.reproducible = true});
  CHECK(misfit(seismograms, run(simulation)) < rounding_of(simulation));
  test::on_each_device([&](const Device& device) {
    CHECK(misfit(run(simulation, {.reproducible = true}, device), seismograms) == 0);
  });
  const waves::Tuning other{.layout = {.elements = 2, .elements_adjacent = false},
                            .most_chunk_batches = 2,
                            .mobility_apart = true,
                            .sweep_run = 2};
  CHECK(misfit(run(simulation, {.tuning = &other, .reproducible = true}), seismograms) == 0);
}

TEST_CASE("a differenced run gives the same seismograms, with less rounding noise") {
  Case simulation = sea_floor_case();
  simulation.settings.steps = 500;
  simulation.sources.resize(1);
  simulation.sources[0].time_function = TimeFunction::step;
  simulation.sources[0].half_duration = 1.5;
  const auto truth = run(simulation, {.double_precision = true});
  const double noise = misfit(run(simulation, {.differenced = true}), truth);
  CHECK(noise < rounding_of(simulation));
  CHECK(misfit(run(simulation), truth) > 10 * noise);
  Solver solver(host_device(), simulation, {.differenced = true});
  CHECK_THROWS_AS(solver.step_with_snapshot(all_quantities), std::logic_error);
}

TEST_CASE("a state of another case is refused") {
  const Case simulation = sea_floor_case();
  Solver solver(host_device(), simulation);
  RunState state = solver.save();
  state.elements[3].resize(state.elements[3].size() - 8);
  test::check_error([&] { solver.restore(state); }, {"not of this case", "bytes"});
  state.elements[3].resize(state.elements[3].size() + 16);
  test::check_error([&] { solver.restore(state); }, {"not of this case", "8 bytes too many"});
}

TEST_CASE("the numbering of the input does not matter") {
  Case simulation = sea_floor_case();
  const auto seismograms = run(simulation);
  scramble(simulation.mesh);
  CHECK(misfit(run(simulation), seismograms) < rounding_of(simulation));
}

TEST_CASE("a GPU's tuning, long chunks, and material by point all give the same seismograms") {
  Case simulation = box_case({7, 6, 5}, {Medium::fluid, water}, 0.03, 150);
  displace_inner_nodes(simulation.mesh, 100);
  simulation.settings.stacey = true;
  simulation.sources.assign(20, ricker_force({3100, 3300, 2600}, {}, 0.7));
  add_station(simulation, {900, 4800, 4100});
  const auto seismograms = run(simulation);

  const waves::Physics physics{.is_fluid = true};
  const waves::Tuning for_gpu = waves::tuning_for(typical_traits("cuda"), physics, false);
  CHECK(misfit(run(simulation, {.tuning = &for_gpu}), seismograms) < rounding_of(simulation));
  waves::Tuning long_chunks = waves::tuning_for(host_device().traits(), physics, false);
  long_chunks.finish_run = 3;
  long_chunks.fewest_chunks = 3;
  CHECK(misfit(run(simulation, {.tuning = &long_chunks}), seismograms) < rounding_of(simulation));
  simulation.mesh.materials[0].model = [](const Point&) { return water; };
  CHECK(misfit(run(simulation), seismograms) < rounding_of(simulation));
}

TEST_CASE("sums in rods give the same seismograms on every device, with stray elements and empty slots") {
  Case simulation = box_case({7, 3, 3}, {Medium::solid, rock}, 0.008, 40);
  displace_inner_nodes(simulation.mesh, 100);
  // A second class, which shares points with the first, and cuts one line.
  simulation.mesh.materials.push_back({.model = [](const Point&) { return rock; }});
  simulation.mesh.element_material[31] = 1;
  simulation.sources = {ricker_force({3600, 1400, 1700}, {0.6, 0, 0.8}, 8)};
  add_station(simulation, {4200, 1900, 2300});
  const waves::Tuning tuning = waves::tuning_for(typical_traits("cuda"), {}, false);
  REQUIRE(tuning.sums_rods());
  for (int round = 0; round < 2; ++round, scramble(simulation.mesh)) {
    const auto seismograms = run(simulation);
    test::on_each_device([&](const Device& device) {
      CHECK(misfit(run(simulation, {.tuning = &tuning}, device), seismograms) < rounding_of(simulation));
    });
  }
}

TEST_CASE("sources add up, each at its own time") {
  Case simulation = sea_floor_case();
  simulation.sources[0].time_shift = 3;
  simulation.sources[1].time_shift = 3 + 5 * simulation.settings.dt;
  const auto together = run(simulation);

  const std::vector<Source> sources = simulation.sources;
  simulation.sources = {sources[0]};
  auto sum = run(simulation);
  simulation.sources = {sources[1]};
  const auto second = run(simulation);
  for (std::size_t trace = 0; trace < sum.size(); ++trace) {
    for (std::size_t i = 5; i < 40; ++i) sum[trace].samples[i] += second[trace].samples[i - 5];
  }
  // On its own, the second wavelet is cut off 1.2 periods before its centre, where it still has this height.
  const double square = std::pow(1.2 * std::numbers::pi, 2);
  CHECK(misfit(together, sum) < (2 * square - 1) * std::exp(-square) + rounding_of(simulation));
}

TEST_CASE("a stride keeps every so many samples, from the first") {
  Case simulation = sea_floor_case();
  const auto all = run(simulation);
  simulation.settings.sample_stride = 3;
  const auto some = run(simulation);
  REQUIRE(some.size() == 20);
  for (std::size_t trace = 0; trace < some.size(); ++trace) {
    REQUIRE(some[trace].samples.size() == 14);
    CHECK(some[trace].time_of(13) == doctest::Approx(all[trace].time_of(39)));
    CHECK(some[trace].samples[13] == all[trace].samples[39]);
  }
}

TEST_CASE("a snapshot holds what a station on one of its points records") {
  Case simulation = sea_floor_case();
  const std::vector<Point> positions = point_positions(simulation.mesh, 4);
  const std::array<std::size_t, 2> points{7 * 125 + 67, 13 * 125 + 41};
  simulation.stations.clear();
  for (const std::size_t point : points) add_station(simulation, positions[point]);
  Solver solver(host_device(), simulation);
  REQUIRE(solver.survey().stations[0].medium != solver.survey().stations[1].medium);
  solver.advance(30);
  const auto fields = solver.step_with_snapshot(all_quantities);
  std::vector<Seismogram> recorded = solver.seismograms();
  std::vector<Seismogram> shown = recorded;
  for (std::size_t i = 0; i < recorded.size(); ++i) {
    Seismogram& trace = recorded[i];
    const std::size_t components = trace.quantity == Quantity::pressure ? 1 : 3;
    shown[i].samples = {
        fields[static_cast<int>(trace.quantity)][components * points[trace.station] + trace.component]};
    trace.samples = {trace.samples[30]};
  }
  CHECK(misfit(shown, recorded) < rounding_of(simulation));
}

}  // namespace
}  // namespace sennit::sem::testing
