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

TEST_CASE("the stable limit is where runs begin to blow up") {
  for (const Material& material : {Material{Medium::solid, rock}, Material{Medium::fluid, water}}) {
    const double limit = Solver(host_device(), shaken_box(material, 1e-4, 1)).stable_dt();
    CHECK(Solver(host_device(), shaken_box(material, 10, 1)).stable_dt() / limit ==
          doctest::Approx(1).epsilon(1e-3));
    CHECK_NOTHROW(run(shaken_box(material, 0.99 * limit, 1500)));
    // In double precision the field is still far from overflow when the run ends.
    for (const bool double_precision : {false, true}) {
      test::check_error(
          [&] { run(shaken_box(material, 1.005 * limit, 400), {.double_precision = double_precision}); },
          {"blew up", "stable limit", "lower DT"});
    }
  }
}

TEST_CASE("a DT near the limit gets a warning, and one past it is refused") {
  const Material material{Medium::solid, rock};
  const double limit = Solver(host_device(), shaken_box(material, 0.01, 1)).stable_dt();
  const auto warnings_at = [&](double ratio) {
    std::string warnings;
    const Case simulation = shaken_box(material, ratio * limit, 1);
    Solver(host_device(), simulation, {.warn = [&](const std::string& text) { warnings += text; }})
        .check_dt();
    return warnings;
  };
  CHECK(warnings_at(0.9).empty());
  CHECK(warnings_at(0.98).find("close to the stable limit") != std::string::npos);
  CHECK(warnings_at(1.04).find("just past the stable limit") != std::string::npos);
  test::check_error([&] { warnings_at(1.07); }, {"DT is", "7% past the stable limit", "is safe"});
}

}  // namespace
}  // namespace sennit::sem::testing
