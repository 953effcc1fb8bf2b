// A mesh of several classes of elements, against one in which all elements take the fullest kernel.

#include <numbers>

#include "sem/survey/attenuation.hpp"
#include "sennit/emit.hpp"
#include "support.hpp"
#include "waves/tuning.hpp"

namespace sennit::sem::testing {
namespace {

/// Elements take turns at four materials: constant or by point, and with a Q mu of 10 or of `high_q`.
Case patchwork(double high_q) {
  Case simulation = box_case({5, 3, 3}, {}, 0.008, 200);
  Mesh& mesh = simulation.mesh;
  mesh.materials.clear();
  for (const double q : {10.0, high_q}) {
    const Properties properties{rock.density, rock.vp, rock.vs, elastic_q, q};
    mesh.materials.push_back({.constant = properties});
    mesh.materials.push_back({.model = [properties](const Point&) { return properties; }});
  }
  for (std::size_t element = 0; element < mesh.element_count(); ++element)
    mesh.element_material[element] = static_cast<std::int32_t>(element / 2 % 4);
  displace_inner_nodes(mesh, 100);
  scramble(mesh);
  simulation.settings.attenuation.enabled = true;
  simulation.sources = {ricker_force({1400, 1300, 1700}, {0.6, 0, 0.8}, 2)};
  add_station(simulation, {3600, 1700, 900});
  return simulation;
}

Case with_one_class(Case simulation) {
  for (Material& material : simulation.mesh.materials) {
    if (!material.varies())
      material.model = [constant = material.constant](const Point&) { return constant; };
  }
  return simulation;
}

/// What waves of the source's frequency lose in the whole run to the highest Q that still has memory
/// variables.
double greatest_loss(const Case& simulation) {
  const double duration = simulation.settings.dt * static_cast<double>(simulation.settings.steps);
  return std::numbers::pi * simulation.sources[0].frequency * duration / (highest_q - 1);
}

TEST_CASE("four classes give the seismograms of one, with a CPU's tuning and with a GPU's") {
  const Case mixed = patchwork(elastic_q);
  const auto truth = run(with_one_class(patchwork(highest_q - 1)));
  CHECK(misfit(run(mixed), truth) < greatest_loss(mixed));
  const waves::Tuning for_gpu = waves::tuning_for(typical_traits("cuda"), {}, false);
  CHECK(misfit(run(mixed, {.tuning = &for_gpu}), run(mixed)) < rounding_of(mixed));
}

TEST_CASE("the state of four classes resumes with another tuning, and is smaller than that of one") {
  const Case mixed = patchwork(elastic_q);
  Solver first(host_device(), mixed);
  first.advance(90);
  const RunState state = first.save();
  first.advance(110);
  const waves::Tuning for_gpu = waves::tuning_for(typical_traits("cuda"), {}, false);
  Solver second(host_device(), mixed, {.tuning = &for_gpu});
  second.restore(state);
  second.advance(110);
  CHECK(misfit(second.seismograms(), first.seismograms()) < rounding_of(mixed));
  const auto size_of = [](const RunState& saved) {
    std::size_t size = 0;
    for (const Record& record : saved.elements) size += record.size();
    return size;
  };
  CHECK(size_of(state) < size_of(Solver(host_device(), mixed, {.memory = Memory::in_every_solid}).save()));
}

TEST_CASE(
    "memory variables at the points give the seismograms, stable DT and kernels of those in the elements") {
  const auto itself = [](const std::vector<Seismogram>& forward) { return forward; };
  for (const double q_kappa : {50.0, elastic_q}) {
    Case simulation = sea_floor_case();
    simulation.settings.quantities = {Quantity::displacement};
    simulation.mesh.materials[0].constant.q_kappa = q_kappa;
    Solver at_points(host_device(), simulation);
    Solver in_elements(host_device(), simulation, {.memory = Memory::in_lossy_elements});
    REQUIRE(at_points.survey().memory_at_points);
    CHECK(at_points.load().device_bytes < in_elements.load().device_bytes);
    CHECK(at_points.stable_dt() / in_elements.stable_dt() == doctest::Approx(1).epsilon(1e-3));
    const Sensitivities ours = at_points.run_adjoint(itself), theirs = in_elements.run_adjoint(itself);
    CHECK(misfit(at_points.seismograms(), in_elements.seismograms()) < rounding_of(simulation));
    for (const auto kernel : {&Sensitivities::mu, &Sensitivities::kappa}) {
      Misfit error;
      for (std::size_t i = 0; i < ours.mu.size(); ++i) error.add((ours.*kernel)[i], (theirs.*kernel)[i]);
      // In the elements, the newest half step of the relaxation has the field for its drive. That half step
      // is under DT / (Q tau) of the stress, and the two drives differ by under (2 pi f DT)^2.
      CHECK(error.value() < 0.012 / (30 * 0.066) * 0.2);
    }
  }
}

TEST_CASE("a Q that varies inside an element keeps its memory variables there") {
  Case simulation = sea_floor_case();
  Material& rock_below = simulation.mesh.materials[0];
  for (const double slope : {0.0, 0.01}) {
    rock_below.model = [slope, mean = rock_below.constant](const Point& position) {
      Properties here = mean;
      here.vs -= 0.1 * position[0];
      here.q_mu += slope * position[0];
      return here;
    };
    CHECK(Solver(host_device(), simulation).survey().memory_at_points == (slope == 0));
    CHECK(misfit(run(simulation), run(simulation, {.memory = Memory::in_lossy_elements})) <
          rounding_of(simulation));
  }
}

TEST_CASE("where every solid attenuates, the highest Q is a Q like any other") {
  const Case mixed = patchwork(elastic_q);
  CHECK(misfit(run(mixed, {.memory = Memory::in_every_solid}), run(patchwork(highest_q - 1))) <
        rounding_of(mixed));
}

}  // namespace
}  // namespace sennit::sem::testing
