#include <numbers>

#include "sem/solver/replay.hpp"
#include "support.hpp"
#include "support/errors.hpp"

namespace sennit::sem::testing {
namespace {

/// Half the tapered energy of one quantity's seismograms.
struct EnergyMisfit {
  Quantity quantity;

  std::vector<Seismogram> operator()(std::vector<Seismogram> seismograms) const {
    for (Seismogram& trace : seismograms) {
      for (std::size_t i = 0; i < trace.samples.size(); ++i) {
        const double taper = std::pow(std::sin(std::numbers::pi * i / trace.samples.size()), 2);
        trace.samples[i] *= trace.quantity == quantity ? taper : 0;
      }
    }
    return seismograms;
  }

  double of(const std::vector<Seismogram>& seismograms) const {
    const std::vector<Seismogram> slopes = (*this)(seismograms);
    double sum = 0;
    for (std::size_t trace = 0; trace < slopes.size(); ++trace) {
      for (std::size_t i = 0; i < slopes[trace].samples.size(); ++i) {
        sum += slopes[trace].samples[i] * seismograms[trace].samples[i] * slopes[trace].interval / 2;
      }
    }
    return sum;
  }
};

/// Two layers of elements under a third, and a source far from the stations.
Case imaging_case() {
  Case simulation = box_case({4, 2, 3}, {Medium::solid, rock}, 0.012, 200);
  displace_inner_nodes(simulation.mesh, 100);
  simulation.settings.quantities.assign(all_quantities.begin(), all_quantities.end());
  simulation.sources = {ricker_force({500, 700, 1500}, {0.6, 0, 0.8}, 1.5)};
  add_station(simulation, {3400, 1300, 2450});
  return simulation;
}

double integral_over(const Mesh& mesh, std::size_t element, const std::vector<float>& kernel) {
  double sum = 0;
  Shape(mesh, element).for_each_point(GllBasis(4), [&](int point, const Frame& frame, double weight) {
    sum += weight * frame.jacobian() * kernel[125 * element + point];
  });
  return sum;
}

/// Compares the kernels of some elements with central differences of the misfit.
void check_gradient(const Case& simulation, const EnergyMisfit& misfit,
                    std::initializer_list<std::size_t> elements) {
  const Sensitivities kernels = Solver(host_device(), simulation).run_adjoint(misfit);
  for (const std::size_t element : elements) {
    const auto difference = [&](double Properties::*property) {
      constexpr double step = 0.004;
      const auto misfit_at = [&](double factor) {
        Case changed = simulation;
        changed.mesh.materials.push_back(simulation.mesh.material_of(element));
        changed.mesh.materials.back().constant.*property *= factor;
        changed.mesh.element_material[element] = static_cast<std::int32_t>(simulation.mesh.materials.size());
        return misfit.of(run(changed));
      };
      return (misfit_at(1 + step) - misfit_at(1 - step)) / (2 * step);
    };
    Misfit error;
    error.add(integral_over(simulation.mesh, element, kernels.rho_prime), difference(&Properties::density));
    error.add(integral_over(simulation.mesh, element, kernels.alpha), difference(&Properties::vp));
    error.add(integral_over(simulation.mesh, element, kernels.beta), difference(&Properties::vs));
    CHECK_MESSAGE(error.value() < 0.003, "element ", element, ", ", std::string(name_of(misfit.quantity)));
  }
}

TEST_CASE("the kernels of an elastic model are the misfit's gradient") {
  for (const Quantity quantity : {Quantity::displacement, Quantity::velocity, Quantity::pressure}) {
    check_gradient(imaging_case(), {quantity}, {10});
  }
}

TEST_CASE("the kernels of water over attenuating rock are the misfit's gradient") {
  Case simulation = imaging_case();
  flood(simulation.mesh, 2000);
  simulation.mesh.materials[0].constant.q_mu = 20;
  simulation.mesh.materials[0].constant.q_kappa = 40;
  simulation.settings.attenuation = {true, 1, false, 0.2, 5};
  check_gradient(simulation, {Quantity::pressure}, {10, 18});
  check_gradient(simulation, {Quantity::displacement}, {18});
  simulation.stations[0].position.vertical = 1400;
  check_gradient(simulation, {Quantity::acceleration}, {10, 18});
}

TEST_CASE("less memory means more replay, and the same kernels") {
  const Case simulation = sea_floor_case();
  const EnergyMisfit misfit{Quantity::displacement};
  std::int64_t steps = 0;
  AdjointOptions options{
      .progress = [&](std::int64_t done, std::int64_t total) { steps = done == total ? done : 0; }};
  Solver solver(host_device(), simulation);
  const Sensitivities kernels = solver.run_adjoint(misfit, options);
  CHECK(steps > 80);
  CHECK(steps < 120);
  CHECK(testing::misfit(solver.seismograms(), run(simulation)) == 0);

  options.memory_budget = 330'000;
  CHECK(Solver(host_device(), simulation).run_adjoint(misfit, options).beta == kernels.beta);
  CHECK(steps > 120);
  options.memory_budget = 1000;
  test::check_error([&] { Solver(host_device(), simulation).run_adjoint(misfit, options); },
                    {"needs at least", "0.001 MB"});
  const auto too_short = [](const std::vector<Seismogram>&) {
    return std::vector{Seismogram{.samples = {1, 2}}};
  };
  test::check_error([&] { Solver(host_device(), simulation).run_adjoint(too_short); },
                    {"XX.S1 has 2 samples", "NSTEP is 40"});
}

TEST_CASE("a replay plan reverses every segment, within its checkpoints") {
  for (std::int64_t segments = 1; segments < 40; segments += 3) {
    for (const std::int64_t slots : {1, 2, 3, 50}) {
      std::vector<std::int64_t> stored(slots, -1);
      std::int64_t here = 0;
      std::int64_t next = segments - 1;
      std::int64_t advanced = 0;
      bool in_order = true;
      for (const auto& [kind, index] : plan_replay(segments, slots)) {
        if (kind == ReplayMove::Kind::store) stored.at(index) = here;
        if (kind == ReplayMove::Kind::load) here = stored.at(index);
        if (kind == ReplayMove::Kind::advance) advanced += index - std::exchange(here, index);
        if (kind == ReplayMove::Kind::reverse) in_order = in_order && index == here++ && index == next--;
      }
      CHECK(in_order);
      CHECK(next == -1);
      if (slots >= segments) CHECK(advanced == segments - 1);
      if (slots == 3) CHECK(advanced <= 5 * segments);
    }
  }
}

}  // namespace
}  // namespace sennit::sem::testing
