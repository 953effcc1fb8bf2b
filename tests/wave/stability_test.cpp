#include <numbers>
#include <random>

#include <random>
#include "sem/text/printable_limit.hpp"

#include "sem/stepping/stability_bound.hpp"
#include "support.hpp"
#include "support/errors.hpp"

namespace sennit::sem::testing {
namespace {

/// The energy that leapfrog conserves exactly, from one step's snapshot.
double energy_of_next_step(Solver& solver, const Case& simulation) {
  const auto fields = solver.step_with_snapshot(
      std::array{Quantity::displacement, Quantity::velocity, Quantity::acceleration});
  const GllBasis basis(4);
  const double half_step = simulation.settings.dt / 2;
  double energy = 0;
  for (std::size_t element = 0; element < simulation.mesh.element_count(); ++element) {
    Shape(simulation.mesh, element).for_each_point(basis, [&](int point, const Frame& frame, double weight) {
      for (std::size_t i = 3 * (125 * element + point), end = i + 3; i < end; ++i) {
        const double u = fields[0][i];
        const double v = fields[1][i];
        const double a = fields[2][i];
        energy +=
            rock.density * weight * frame.jacobian() * (v * v - half_step * half_step * a * a - u * a) / 2;
      }
    });
  }
  return energy;
}

Case shaken_box(const Material& material, double dt, int steps) {
  Case simulation = box_case({4, 3, 3}, material, dt, steps);
  displace_inner_nodes(simulation.mesh, 200);
  scramble(simulation.mesh);
  simulation.sources = {ricker_force({1800, 1300, 1600}, {0.6, 0, 0.8}, 2)};
  return simulation;
}

TEST_CASE("a free solid keeps its energy, and absorbing faces let it out") {
  Case simulation = shaken_box({Medium::solid, rock}, 0.01, 5000);
  Solver closed(host_device(), simulation);
  closed.advance(150);
  const double energy = energy_of_next_step(closed, simulation);
  double kinetic = 0;
  for (int i = 0; i < 200; ++i) {
    closed.advance(23);
    kinetic += closed.kinetic_energy() / 200;
  }
  CHECK(energy_of_next_step(closed, simulation) / energy == doctest::Approx(1).epsilon(1e-5));
  CHECK(kinetic / energy == doctest::Approx(0.5).epsilon(0.02));

  simulation.settings.stacey = true;
  Solver open(host_device(), simulation);
  open.advance(600);
  CHECK(open.kinetic_energy() < 1e-4 * energy);
}

double limit_of(const Case& simulation) { return Solver(host_device(), simulation).stable_dt(); }

Case with_dt(Case simulation, double dt, int steps) {
  simulation.settings.dt = dt;
  simulation.settings.steps = steps;
  return simulation;
}

/// The scheme itself is the truth: it stays bounded at the limit, and blows up `past` it within `steps`.
double check_limit(const Case& simulation, double past, int steps) {
  const double limit = printable_limit(limit_of(simulation));
  CHECK(limit_of(with_dt(simulation, 30 * limit, 1)) / limit == doctest::Approx(1).epsilon(2e-3));
  CHECK(limit_of(with_dt(simulation, limit / 30, 1)) / limit == doctest::Approx(1).epsilon(2e-3));

  const Case stable = with_dt(simulation, limit, steps);
  Solver solver(host_device(), stable);
  CHECK_NOTHROW(solver.check_dt());
  CHECK_NOTHROW(solver.advance(steps));

  const Case unstable = with_dt(simulation, (1 + past) * limit, steps);
  test::check_error([&] { Solver(host_device(), unstable).check_dt(); }, {"DT is", "past the stable limit"});
  test::check_error([&] { run(unstable); }, {"blew up", "lower DT"});
  return limit;
}

Case lossy_box(double q) {
  Case simulation = shaken_box({Medium::solid, {2500, 5200, 3000, 2 * q, q}}, 0.01, 1);
  simulation.settings.attenuation.enabled = true;
  return simulation;
}

TEST_CASE("the stable limit is where runs begin to blow up") {
  for (const Material& material : {Material{Medium::solid, rock}, Material{Medium::fluid, water}}) {
    const double limit = check_limit(shaken_box(material, 0.01, 1), 0.003, 800);
    // In double precision the field is still far from overflow when the run ends.
    test::check_error([&] { run(shaken_box(material, 1.005 * limit, 400), {.double_precision = true}); },
                      {"blew up"});
  }
}

TEST_CASE("the stable limit includes the sea floor") {
  const Properties mud{.density = 1700, .vp = 1600, .vs = 300};
  Case simulation = box_case({3, 3, 4}, {Medium::solid, mud}, 0.01, 1);
  simulation.sources = {ricker_force({1800, 1300, 1600}, {0.6, 0, 0.8}, 0.5)};
  const double dry = limit_of(simulation);
  flood(simulation.mesh, 2000);
  CHECK(check_limit(simulation, 0.003, 800) < 0.95 * dry);
}

TEST_CASE("the stable limit includes absorbing faces that lean") {
  Case simulation = shaken_box({Medium::solid, {.density = 2000, .vp = 5000, .vs = 1000}}, 0.01, 1);
  for (Point& node : simulation.mesh.nodes)
    node = {0.8 * node[0] - 0.6 * node[1], 0.6 * node[0] + 0.8 * node[1], node[2]};
  simulation.sources[0].position = {660, 2120, 1600};
  const double free = limit_of(simulation);
  simulation.settings.stacey = true;
  CHECK(check_limit(simulation, 0.01, 2000) < 0.95 * free);
}

TEST_CASE("the stable limit includes attenuation") {
  Case simulation = lossy_box(10);
  const double limit = check_limit(simulation, 0.02, 6000);
  CHECK(limit < 0.87 * limit_of(shaken_box({Medium::solid, rock}, 0.01, 1)));

  // The highest modes live on the faces, and absorbing ones damp them.
  simulation.settings.stacey = true;
  CHECK(check_limit(simulation, 0.04, 6000) > limit);

  simulation.settings.attenuation = {
      .enabled = true, .automatic_band = false, .shortest_period = 0.01, .longest_period = 5};
  CHECK(check_limit(simulation, 0.01, 3000) ==
        doctest::Approx(2.785 * 0.01 / (2 * std::numbers::pi)).epsilon(1e-3).scale(0));
  test::check_error([&] { Solver(host_device(), simulation).check_dt(); }, {"MIN_ATTENUATION_PERIOD"});
}

TEST_CASE("a Q that leaves no static stiffness is refused") {
  Case simulation = lossy_box(2);
  simulation.settings.attenuation.speeds_are_unrelaxed = true;
  test::check_error([&] { run(simulation); }, {"ANISOTROPY", "Q of 2", "no stiffness"});
}

TEST_CASE("finding the limit leaves no trace in the run") {
  const Case simulation = sea_floor_case();
  Solver solver(host_device(), simulation);
  CHECK(solver.stable_dt() > simulation.settings.dt);
  solver.advance(simulation.settings.steps);
  CHECK(misfit(solver.seismograms(), run(simulation)) == 0);
}

TEST_CASE("slow growth stops a run while it is still far under the signal") {
  Case simulation = lossy_box(20);
  simulation.sources[0].time_function = TimeFunction::step;
  simulation.sources[0].kind = SourceKind::moment;
  simulation.sources[0].moment = {{{0, 1e15, 0}, {1e15, 0, 0}, {}}};
  simulation.sources[0].half_duration = 0.5;
  simulation = with_dt(simulation, 1.03 * limit_of(simulation), 20'000);
  Solver solver(host_device(), simulation);
  double peak = 0;
  const auto step_to_the_end = [&] {
    for (; solver.steps_done() < simulation.settings.steps; solver.advance(50))
      peak = std::max(peak, solver.kinetic_energy());
  };
  test::check_error(step_to_the_end, {"blew up"});
  // The signal fades no slower than the box's lowest mode, which twists it. The watch stops the run before
  // the growing mode has as much energy as is left of that.
  const double lowest_frequency = 0.92 * std::numbers::pi * rock.vs / 4000;
  const double time = simulation.settings.dt * static_cast<double>(solver.steps_done());
  CHECK(solver.kinetic_energy() / peak < 2 * std::exp(-lowest_frequency * time / 20));
}

TEST_CASE("rough sources that start late, swell or never end are no blow-up") {
  constexpr int steps = 3000;
  Case simulation = shaken_box({Medium::solid, rock}, 0.01, 1);
  simulation = with_dt(simulation, limit_of(simulation), steps);
  simulation.sources[0].time_function = TimeFunction::sampled;
  std::mt19937 random(3);
  std::normal_distribution<double> noise;
  const std::array<double (*)(int), 4> envelopes{
      [](int) { return 1.0; }, [](int i) { return i == 1500 ? 1 : 1e-6; },
      [](int i) { return std::exp(0.01 * (i - steps)); }, [](int i) { return i > 2000 ? 1.0 : 0.0; }};
  for (const auto envelope : envelopes) {
    simulation.sources[0].samples.clear();
    for (int i = 0; i < steps; ++i) simulation.sources[0].samples.push_back(envelope(i) * noise(random));
    CHECK_NOTHROW(run(simulation, {.differenced = true}));
  }
}

TEST_CASE("the elements alone prove no DT past the limit stable, and on bricks most of those below it") {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> share(0, 1);
  for (int trial = 0; trial < 16; ++trial) {
    const bool is_fluid = trial % 4 == 1, is_bricks = trial < 2;
    Properties properties = is_fluid ? water : rock;
    if (!is_bricks) properties.vs *= 0.2 + 1.2 * share(random);
    Case simulation = box_case({3, 3, 3}, {is_fluid ? Medium::fluid : Medium::solid, properties}, 0.005, 1);
    const Point skew = is_bricks ? Point{} : Point{share(random), 3 * share(random), share(random)};
    for (Point& node : simulation.mesh.nodes)
      node = node + Point{skew[0] * node[1], 0, skew[1] * node[2] + skew[2] * node[0]};
    if (trial % 2 == 0 && !is_bricks) displace_inner_nodes(simulation.mesh, 100);
    const Solver solver(host_device(), simulation, {.order = trial < 12 ? 4 : 2});
    const double limit = solver.stable_dt();
    simulation.settings.dt = limit;
    CHECK_FALSE(is_plainly_stable(simulation, solver.survey()));
    simulation.settings.dt = (is_fluid ? 0.98 : 0.7) * limit;
    if (is_bricks) CHECK(is_plainly_stable(simulation, solver.survey()));
  }
}

}  // namespace
}  // namespace sennit::sem::testing
