// Absorbing layers. What they leave of a wave is checked in analytic_test.cpp.

#include "sem/stepping/blow_up_watch.hpp"
#include "support.hpp"
#include "support/devices.hpp"

namespace sennit::sem::testing {
namespace {

TEST_CASE("every device gives the same seismograms with layers, and continues from another's state") {
  Case simulation = layered_sea_case();
  add_layers(simulation, 800, {0}, 2);
  const SolverOptions options{.order = 2};
  Solver first(host_device(), simulation, options);
  first.advance(25);
  const RunState state = first.save();
  first.advance(15);
  test::on_each_device([&](const Device& device) {
    Solver solver(device, simulation, options);
    solver.restore(state);
    solver.advance(15);
    CHECK(misfit(solver.seismograms(), first.seismograms()) <=
          (device == host_device() ? 0 : rounding_of(simulation)));
  });
}

TEST_CASE("layers do the same in a mesh of millimetres") {
  constexpr double scale = 0x1p-20;
  Case large = layered_sea_case();
  large.settings.attenuation.enabled = false;
  large.settings.quantities = {Quantity::displacement};
  large.sources.resize(1);
  Case small = large;
  for (Point& node : small.mesh.nodes) node = scale * node;
  small.settings.dt *= scale;
  add_layers(small, 800 * scale, {0, 2}, 2 / scale);
  // A displacement goes as the force over the distance.
  small.sources[0].force *= scale;
  small.sources[0].frequency /= scale;
  for (Position* place :
       {&small.sources[0].position, &small.stations[0].position, &small.stations[1].position})
    *place = {scale * place->x, scale * place->y, scale * place->vertical};
  CHECK(misfit(run(small), run(large)) < rounding_of(large));
}

/// Soft ground on rock guides the waves that a stretch amplifies.
Case mud_case() {
  Case simulation = box_case({3, 3, 3}, {Medium::solid, rock}, 0.01, 1);
  simulation.mesh.materials.push_back({Medium::solid, {.density = 1800, .vp = 3400, .vs = 750}});
  std::fill_n(&simulation.mesh.element_material[18], 9, 1);
  simulation.sources = {ricker_force({2400, 2300, 2300}, {0.6, 0, 0.8}, 1)};
  add_layers(simulation, 1999, {0, 2, 4}, 1);
  return simulation;
}

/// Over four spans of so many hundred steps.
void check_energy_falls(Solver& solver, int looks) {
  double before = HUGE_VAL;
  for (int span = 0; span < 4; ++span) {
    double most = 0;
    for (int look = 0; look < looks; ++look) {
      solver.advance(100);
      most = std::max(most, solver.kinetic_energy());
    }
    CHECK(most < std::exchange(before, most));
  }
}

TEST_CASE("no mode grows in layers at the stable limit, under the sea or under mud") {
  for (Case simulation : {layered_sea_case(), mud_case()}) {
    simulation.settings.attenuation.enabled = false;
    simulation.settings.dt = Solver(host_device(), simulation).stable_dt();
    simulation.settings.steps = 20'000;
    Solver solver(host_device(), simulation);
    check_energy_falls(solver, 50);
  }
}

TEST_CASE("long layers do not amplify the backward waves of the elements themselves") {
  Case simulation = box_case({7, 18, 2}, {Medium::solid, rock}, 0.018, 6000);
  add_layers(simulation, 4999, {0, 2, 3}, 1);
  simulation.mesh.interior->low[2] = 999;
  Solver solver(host_device(), simulation);
  solver.start_from([](Medium, const Point& place, double) {
    const auto [x, y, z] = place;
    const double phase = x * y * z > 1 && std::max(x, y) < 5000 ? 1e-3 * dot(place, place) : 0;
    return Point{std::sin(phase), std::sin(2 * phase), std::sin(3 * phase)};
  });
  check_energy_falls(solver, 15);
}

TEST_CASE("energy that grows after the sources have ended is noticed") {
  BlowUpWatch watch;
  const auto sees = [&](double energy, double drive) {
    return watch.sees_energy_from_nowhere({.ww = energy}, {.ww = energy}, drive);
  };
  CHECK_FALSE(sees(1, 1));
  CHECK_FALSE(sees(1e6, 1));
  for (const double energy : {1e3, 1e5, 1e7}) CHECK_FALSE(sees(energy, 0));
  CHECK(sees(1e9, 0));
}

}  // namespace
}  // namespace sennit::sem::testing
