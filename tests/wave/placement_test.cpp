#include <random>

#include "sem/geometry/locator.hpp"
#include "support.hpp"
#include "support/errors.hpp"

namespace sennit::sem::testing {
namespace {

TEST_CASE("a depth is measured from the surface itself, on a slope and on a curved hill") {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> across(0, 3000);
  for (const int nodes_per_edge : {2, 3}) {
    // Each kind of element holds its surface exactly.
    const auto rise_at = [&](double x, double y) {
      return 0.5 * x - 0.2 * y + 1e-4 * x * y - (nodes_per_edge == 3 ? 2e-4 * x * x : 0);
    };
    Mesh mesh = box_case({3, 3, 2}, {Medium::solid, rock}, 0.01, 1, nodes_per_edge).mesh;
    for (Point& node : mesh.nodes) node[2] += rise_at(node[0], node[1]);
    scramble(mesh);
    const Locator locator(mesh);
    for (int trial = 0; trial < 50; ++trial) {
      const double x = trial < 4 ? 1000.0 * trial : across(random);
      const double y = across(random);
      const double depth = 250.0 * (trial % 2);
      const Placement placement =
          locator.place(locator.resolve_all(std::array{Position{x, y, depth, true}}).front());
      CHECK(length(placement.position - Point{x, y, 2000 + rise_at(x, y) - depth}) < 1e-6);
      CHECK(placement.distance_moved == 0);
    }
  }
}

TEST_CASE("a source on the free surface of a fluid is refused") {
  Case simulation = box_case({2, 2, 2}, {Medium::solid, rock}, 0.01, 1);
  flood(simulation.mesh, 1000);
  scramble(simulation.mesh);
  const auto place_at = [&](const Point& position, Locate rules = Locate::exact) {
    simulation.sources = {ricker_force(position, {0, 0, 1}, 1)};
    return survey_case(
               simulation, 4, [](const std::string& text) { FAIL_CHECK(text); }, rules)
        .sources[0]
        .position;
  };
  for (const Locate rules : {Locate::exact, Locate::specfem}) {
    for (const Point& position : {Point{700, 1300, 2000}, {1000, 1000, 2000}, {700, 1300, 2002}})
      test::check_error([&] { place_at(position, rules); }, {"source 1", "free surface of a fluid"});
  }
  for (const Point& position : {Point{700, 1300, 1999}, {0, 1000, 1500}, {700, 1300, 1000}})
    CHECK(place_at(position) == position);
  simulation.settings.stacey = simulation.settings.absorbing_top = true;
  CHECK(place_at({700, 1300, 2000})[2] == 2000);
}

TEST_CASE("the main station of a noise run is moved in like any other") {
  Case simulation = box_case({2, 2, 2}, {Medium::solid, rock}, 0.01, 1);
  simulation.imaging.noise_step = 1;
  simulation.sources = {ricker_force({700, 1300, 2050}, {0, 0, 1}, 1)};
  add_station(simulation, {700, 1300, 2050});
  std::string warning;
  const Survey survey = survey_case(simulation, 4, [&](const std::string& text) { warning = text; });
  CHECK(length(survey.sources[0].position - Point{700, 1300, 2000}) < 1e-6);
  CHECK(warning.find("station XX.S1 is outside") != std::string::npos);
}

}  // namespace
}  // namespace sennit::sem::testing
