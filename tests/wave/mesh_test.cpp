// The host's part of the set-up.

#include <complex>
#include <numbers>
#include <numeric>
#include <random>
#include <set>

#include "sem/geometry/conformity.hpp"
#include "sem/geometry/locator.hpp"
#include "sem/grid/grid.hpp"
#include "sem/mesh_input/import.hpp"
#include "sem/survey/time_functions.hpp"
#include "sennit/emit.hpp"
#include "support.hpp"
#include "support/errors.hpp"
#include "waves/forces/force.hpp"

namespace sennit::sem::testing {
namespace {

Survey survey_of(const Case& simulation, int order = 4) {
  return survey_case(simulation, order, [](const std::string& text) { FAIL_CHECK(text); });
}

TEST_CASE("GLL rules integrate and differentiate polynomials exactly") {
  for (int order = 1; order <= GllBasis::highest_order; ++order) {
    const GllBasis basis(order);
    double integral = 0;
    double value = 0;
    double slope = 0;
    for (int i = 0; i <= order; ++i) {
      integral += basis.weight(i) * std::pow((basis.point(i) + 1) / 2, 2 * order - 1);
      value += basis.values_at(0.83)[i] * std::pow(basis.point(i), order);
      slope += basis.slopes_at(0.83)[i] * std::pow(basis.point(i), order);
    }
    CHECK(integral == doctest::Approx(1.0 / order).epsilon(1e-13));
    CHECK(value == doctest::Approx(std::pow(0.83, order)).epsilon(1e-13));
    CHECK(slope == doctest::Approx(order * std::pow(0.83, order - 1)).epsilon(1e-12));
  }
  test::check_error([] { GllBasis(0); }, {"order is 0", "1 to 16"});
}

/// No chunk may sweep a point that another chunk of the same or a later pass still adds to, and whatever
/// moves a point of an attenuating element must write the lagged field.
void check_sweeps(const Grid& grid) {
  const Schedule& schedule = grid.schedule;
  const std::vector<std::int32_t>& starts = grid.numbering.chunk_starts;
  int clashes = 0;
  int without_lag = 0;
  for (std::size_t slot = 0; slot < schedule.elements.size(); ++slot) {
    const std::size_t chunk = schedule.chunk_of(slot);
    for (const std::int32_t point : grid.numbering.of_slot(slot)) {
      const std::size_t sweeper = std::upper_bound(starts.begin(), starts.end(), point) - starts.begin() - 1;
      const bool is_deferred = point >= grid.numbering.first_deferred();
      const bool gets_lag = is_deferred
                                ? point >= grid.numbering.first_lagged
                                : schedule.class_of(schedule.chunks[sweeper].first_slot).physics.shear_memory;
      without_lag += schedule.class_of(slot).physics.shear_memory && !gets_lag ? 1 : 0;
      if (sweeper == chunk || is_deferred) continue;
      clashes += schedule.chunks[chunk].pass >= schedule.chunks[sweeper].pass ? 1 : 0;
    }
  }
  CHECK(clashes == 0);
  CHECK(without_lag == 0);
}

TEST_CASE("points get one number each, however elements are turned and whatever their class") {
  Case simulation = box_case({5, 4, 3}, {Medium::solid, rock}, 0.01, 1);
  simulation.settings.stacey = true;
  displace_inner_nodes(simulation.mesh, 200);
  scramble(simulation.mesh);
  simulation.settings.attenuation.enabled = true;
  simulation.mesh.materials.push_back({Medium::solid, {2500, 5200, 3000, elastic_q, 30}});
  std::fill_n(simulation.mesh.element_material.begin(), 12, 1);
  const Topology topology(simulation.mesh);
  for (int order = 2; order <= 8; ++order) {
    const Constitution constitution(
        simulation, {.order = order, .solid_elements = 60, .attenuation_band = {0.1, 10}}, Medium::solid);
    const Traits traits = typical_traits(order % 2 == 0 ? "cuda" : "cpp");
    const Grid grid(simulation, topology, constitution, [&](const waves::Physics& physics) {
      waves::Tuning tuning = waves::tuning_for(traits, physics, false);
      if (order < 4) tuning.coloured = tuning.fixed_order = true;
      return tuning;
    });
    CHECK(grid.schedule.classes.size() == 2);
    CHECK(grid.numbering.count == (5 * order + 1) * (4 * order + 1) * (3 * order + 1));
    const std::vector<Point> by_number = grid.positions();
    const std::vector<Point> by_element = point_positions(simulation.mesh, order);
    double farthest = 0;
    for (std::size_t i = 0; i < by_element.size(); ++i) {
      const std::int32_t number =
          grid.points_of(i / grid.numbering.per_element)[i % grid.numbering.per_element];
      farthest = std::max(farthest, length(by_number[number] - by_element[i]));
    }
    CHECK(farthest < 1e-9);
    check_sweeps(grid);
  }
}

TEST_CASE("shuffled elements are put into as many rods as their lines hold, and the rest into runs") {
  const Case simulation = benchmark_case({.cells = 7, .shuffled = true});
  const Mesh& mesh = simulation.mesh;
  const Schedule schedule = make_schedule(
      mesh, Topology(mesh), Constitution(simulation, {}, Medium::solid),
      [](const waves::Physics&) { return waves::Tuning{.layout = {.elements = 5}, .rods = true}; });
  CHECK(schedule.chunks.size() == (343 + 4) / 5);
  CHECK(std::ranges::count(schedule.slots, Schedule::none) == 0);
  int rods = 0;
  for (std::size_t first = 0; first + 5 <= 343; first += 5) {
    const auto is_apart = [&](std::int32_t a, std::int32_t b) {
      return mesh.corners_of({a, 1}) != mesh.corners_of({b, 0});
    };
    const auto run = std::span(schedule.elements).subspan(first, 5);
    rods += std::ranges::adjacent_find(run, is_apart) == run.end() ? 1 : 0;
  }
  CHECK(rods == 49);
}

TEST_CASE("shuffled elements are put back into compact runs") {
  const Case simulation = benchmark_case({.cells = 8, .shuffled = true});
  const Schedule schedule =
      make_schedule(simulation.mesh, Topology(simulation.mesh), Constitution(simulation, {}, Medium::solid),
                    [](const waves::Physics&) { return waves::Tuning{.layout = {.elements = 8}}; });
  for (std::size_t first = 0; first < 512; first += 8) {
    std::set<std::int32_t> nodes;
    for (std::size_t slot = first; slot < first + 8; ++slot) {
      for (const std::int32_t node : simulation.mesh.nodes_of(schedule.elements[slot])) nodes.insert(node);
    }
    CHECK(nodes.size() == 27);
  }
}

TEST_CASE("points are found in straight and curved elements, and a tie goes to the first") {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> inside(-0.999, 0.999);
  for (const int nodes_per_edge : {2, 3}) {
    Mesh mesh = box_case({5, 4, 3}, {Medium::solid, rock}, 0.01, 1, nodes_per_edge).mesh;
    displace_inner_nodes(mesh, nodes_per_edge == 2 ? 200 : 50);
    scramble(mesh);
    const Locator locator(mesh);
    for (std::int32_t element = 0; element < 60; ++element) {
      const Point reference{inside(random), inside(random), inside(random)};
      const Placement placement = locator.place(Shape(mesh, element).at(reference).position);
      CHECK(placement.element == element);
      CHECK(length(placement.reference - reference) < 1e-9);

      const std::int32_t node = mesh.corner(element, 0);
      const auto first_use = std::find(mesh.connectivity.begin(), mesh.connectivity.end(), node);
      CHECK(locator.place(mesh.nodes[node]).element ==
            (first_use - mesh.connectivity.begin()) / mesh.nodes_per_element());
    }
    CHECK(locator.resolve_all(std::array{Position{1234, 2345, 700, true}}).front()[2] ==
          doctest::Approx(2300));
  }
}

TEST_CASE("what cannot be run is refused with its cause") {
  Case simulation = box_case({3, 3, 3}, {Medium::solid, rock}, 0.01, 1);
  simulation.sources = {ricker_force({1500, 1500, 1500}, {0, 0, 1}, 1)};
  CHECK(survey_of(simulation).shortest_period == doctest::Approx(1.25 * 1000 / rock.vs));
  const auto check_refused = [&](std::initializer_list<std::string_view> parts, int order = 4) {
    test::check_error([&] { survey_of(simulation, order); }, parts);
  };
  SUBCASE("order") { check_refused({"order is 9", "2 to 8"}, 9); }
  SUBCASE("inverted element") {
    std::swap(simulation.mesh.connectivity[8 * 4], simulation.mesh.connectivity[8 * 4 + 1]);
    check_refused({"element 5 is inverted"});
  }
  SUBCASE("material") {
    simulation.mesh.materials[0].constant.vs = 5000;
    check_refused({"element 1", "vs 5000", "vp above"});
  }
  SUBCASE("source above the mesh") {
    simulation.sources[0].position.vertical = 3050;
    check_refused({"source 1 is outside the mesh", "z = 3050"});
  }
  SUBCASE("source below the mesh") {
    simulation.sources[0].position = {1500, 1500, 3050, true};
    check_refused({"source 1 is outside the mesh", "z = -50"});
  }
  SUBCASE("shear source in a fluid") {
    flood(simulation.mesh, 1000);
    simulation.sources[0].kind = SourceKind::moment;
    simulation.sources[0].moment = {{{0, 1, 0}, {1, 0, 0}, {0, 0, 0}}};
    check_refused({"source 1 is in a fluid", "not isotropic"});
  }
  SUBCASE("attenuation band") {
    simulation.settings.attenuation = {true, 1, false, 10, 1};
    check_refused({"MIN_ATTENUATION_PERIOD is 10"});
  }
}

TEST_CASE("a station outside the mesh is moved in, with a warning") {
  Case simulation = box_case({3, 3, 3}, {Medium::solid, rock}, 0.01, 1);
  add_station(simulation, {1500, 1500, -400});
  std::string warning;
  const Survey survey = survey_case(simulation, 4, [&](const std::string& text) { warning = text; });
  CHECK(survey.stations[0].distance_moved == doctest::Approx(400));
  CHECK(warning.find("station XX.S1 is outside") != std::string::npos);
}

TEST_CASE("time functions start when SPECFEM3D's do, and agree with each other") {
  const auto functions = [](SourceKind kind, TimeFunction function, Medium medium, bool trick = false) {
    Case simulation{.settings = {.dt = 0.001, .pressure_trick = trick}};
    simulation.sources = {
        {.kind = kind, .time_function = function, .time_shift = 7, .half_duration = 2, .frequency = 4}};
    return TimeFunctions(simulation, std::array{Placement{.medium = medium}});
  };
  const TimeFunctions step = functions(SourceKind::force, TimeFunction::step, Medium::solid);
  const TimeFunctions gaussian = functions(SourceKind::force, TimeFunction::gaussian, Medium::solid);
  CHECK(step.start_time() == -3);
  CHECK(step.value(0, 3000) == doctest::Approx(0.5));
  CHECK(step.value(0, 100000) == 1);
  CHECK((step.value(0, 2001) - step.value(0, 1999)) / 0.002 == doctest::Approx(gaussian.value(0, 2000)));
  CHECK(functions(SourceKind::moment, TimeFunction::standard, Medium::solid).start_time() == -4);
  CHECK(functions(SourceKind::moment, TimeFunction::ricker, Medium::solid).start_time() ==
        doctest::Approx(-0.3));

  const TimeFunctions plain = functions(SourceKind::moment, TimeFunction::standard, Medium::fluid);
  CHECK(plain.start_time() == -6);
  CHECK((plain.value(0, 5601) - 2 * plain.value(0, 5600) + plain.value(0, 5599)) / 1e-6 ==
        doctest::Approx(
            functions(SourceKind::moment, TimeFunction::standard, Medium::fluid, true).value(0, 5600)));

  const Case sampled{.settings = {.dt = 1},
                     .sources = {{.time_function = TimeFunction::sampled, .samples = {3, 5}}}};
  const TimeFunctions from_file(sampled, std::array{Placement{}});
  CHECK(from_file.start_time() == 0);
  CHECK(from_file.value(0, 1) == 5);
  CHECK(from_file.value(0, 2) == 0);
}

TEST_CASE("the mechanisms hold Q across their band, and the speed at the reference frequency") {
  constexpr double two_pi = 2 * std::numbers::pi;
  const Attenuation attenuation({0.5, 12.5}, 0.4);
  const std::array times{12.5 / two_pi, 2.5 / two_pi, 0.5 / two_pi};
  for (const double q : {12.0, 25.0, 137.0, 9000.0}) {
    const Relaxation relaxation = attenuation.relaxation(q);
    const auto modulus = [&](double frequency) {
      std::complex<double> share = 1;
      for (int k = 0; k < mechanisms; ++k)
        share -= relaxation.rates[k] / std::complex(1 / times[k], two_pi * frequency);
      return relaxation.unrelaxed * share;
    };
    CHECK(modulus(0.4).real() == doctest::Approx(1).epsilon(1e-9));
    for (const double frequency : {0.12, 0.2, 0.4, 0.7, 1.3}) {
      CHECK(modulus(frequency).real() / modulus(frequency).imag() == doctest::Approx(q).epsilon(0.02));
    }
  }
}

/// Adds the elements of a box, with nodes of their own but for those that coincide.
void add_block(Mesh& mesh, std::array<int, 3> cells, const Bounds& bounds) {
  const Mesh block = box_mesh(cells, bounds, {}, mesh.nodes_per_edge);
  for (const std::int32_t node : block.connectivity)
    mesh.connectivity.push_back(node + std::ssize(mesh.nodes));
  mesh.nodes.insert(mesh.nodes.end(), block.nodes.begin(), block.nodes.end());
  mesh.element_material.resize(mesh.element_count() + block.element_count());
  mesh.side_faces.clear();
  weld_nodes(mesh);
}

TEST_CASE("a joint is whole or refused, whatever the gap") {
  for (const int nodes_per_edge : {2, 3}) {
    const auto survey_joined = [&](std::array<int, 3> cells, const Point& shift) {
      Case simulation = box_case({2, 2, 2}, {Medium::solid, rock}, 0.01, 1, nodes_per_edge);
      add_block(simulation.mesh, cells, {Point{2000, 0, 0} + shift, Point{4000, 2000, 2000} + shift});
      simulation.mesh.is_imported = true;
      scramble(simulation.mesh);
      survey_of(simulation);
      return simulation.mesh.nodes.size();
    };
    const std::size_t whole = box_mesh({4, 2, 2}, {}, {}, nodes_per_edge).nodes.size();
    for (const double gap : {0.0, 1e-9, -1e-6, 5e-3})
      CHECK(survey_joined({2, 2, 2}, {gap, -gap, gap}) == whole);
    for (const Point& shift :
         {Point{0.1, 0, 0}, {9, 0, 0}, {-3, 0, 0}, {0, 500, 0}, {0, 0, 1}, {-1300, 70, 0}})
      test::check_error(
          [&] {
            survey_joined({2, 2, 2}, shift);
          },
          {"crack or a non-conforming joint at x = "});
    test::check_error([&] { survey_joined({2, 4, 4}, {}); }, {"non-conforming joint at x = 2000"});
    test::check_error([&] { survey_joined({2, 2, 2}, {-1000, 0, 0}); }, {"overlaps itself"});
    test::check_error([&] { survey_joined({2, 2, 2}, {300, 0, 0}); }, {"in pieces"});
    test::check_error([&] { survey_joined({2, 2, 2}, {0, 2000, 0}); }, {"in pieces"});
  }
}

TEST_CASE("a cavity is no crack, but a node that is parted from its copy is one") {
  for (const int nodes_per_edge : {2, 3}) {
    Mesh mesh = box_case({3, 3, 3}, {Medium::solid, rock}, 0.01, 1, nodes_per_edge).mesh;
    displace_inner_nodes(mesh, 50);
    std::vector<std::int32_t> kept(27);
    std::iota(kept.begin(), kept.end(), 0);
    std::erase(kept, 13);
    CHECK_NOTHROW(check_conformity(part_of(mesh, kept)));

    Mesh listed = mesh;
    listed.side_faces.push_back({13, 0});
    test::check_error([&] { check_conformity(listed); }, {"listed for the sides", "inside", "14 and 13"});

    std::int32_t& node = mesh.connectivity[13 * mesh.nodes_per_element() + 1];
    mesh.nodes.push_back(mesh.nodes[node] + Point{1, 1, 1});
    node = static_cast<std::int32_t>(mesh.nodes.size() - 1);
    test::check_error([&] { check_conformity(mesh); }, {"conform", "at x = "});
  }
}

TEST_CASE("the pressure trick is refused where it would leave the pressure two derivatives off") {
  Case simulation = sea_floor_case();
  simulation.settings.pressure_trick = true;
  const Case both = simulation;
  for (const int source : {0, 1}) {
    for (const int station : {0, 1}) {
      simulation.sources = {both.sources[source]};
      simulation.stations = {both.stations[station]};
      if (source == station) CHECK_NOTHROW(survey_of(simulation));
      if (source != station)
        test::check_error([&] { survey_of(simulation); }, {"USE_TRICK", "derivatives off"});
    }
  }
}

TEST_CASE("every order fits 48 KiB of shared memory, and a smaller device refuses it by name") {
  Traits traits = typical_traits("cuda");
  traits.shared_bytes = 48 << 10;
  for (const int order : {7, 8}) {
    const waves::Physics physics{
        .order = order, .nodes_per_edge = 3, .shear_memory = true, .bulk_memory = true};
    const waves::Tuning tuning = waves::tuning_for(traits, physics, true);
    // CUDA's source asks for shared memory at the launch only when a kernel has more than 48 KiB.
    const std::string source = emit(waves::force_kernel<waves::SolidFields<double>>(physics, tuning), "cuda");
    CHECK(source.find("__shared__") != source.npos);
    CHECK(source.find("extern __shared__") == source.npos);
  }
  traits.shared_bytes = 32 << 10;
  test::check_error([&] { waves::tuning_for(traits, {.order = 8}, true); },
                    {"order 8", "lower --order", "--double"});
}

TEST_CASE("wavefields that take turns in shared memory give the same bits") {
  Case simulation = box_case({2, 1, 1}, {Medium::solid, {2500, 5200, 3000, 50, 30}}, 0.04, 12);
  simulation.settings.attenuation.enabled = true;
  simulation.sources = {ricker_force({600, 500, 400}, {0.6, 0, 0.8}, 6)};
  add_station(simulation, {1200, 300, 700});
  const auto results = [&](bool in_turn) {
    const waves::Tuning tuning{.layout = {.points_per_edge = 3, .elements_adjacent = false},
                               .fields_in_turn = in_turn};
    Solver solver(Device::open("check"), simulation, {.order = 2, .tuning = &tuning, .reproducible = true});
    return solver.run_adjoint([](const std::vector<Seismogram>& forward) { return forward; }).alpha;
  };
  const std::vector<float> together = results(false);
  CHECK(std::ranges::count(together, 0.0F) < std::ssize(together));
  CHECK(results(true) == together);
}

}  // namespace
}  // namespace sennit::sem::testing
