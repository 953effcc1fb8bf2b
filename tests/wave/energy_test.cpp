// The energy of a wavefield, and the approximate Hessian.

#include <numbers>
#include <numeric>

#include "support.hpp"
#include "support/devices.hpp"

namespace sennit::sem::testing {
namespace {

TEST_CASE("a uniform strain and a uniform velocity have the energy that they should") {
  constexpr double strain = 1e-4, speed = 0.3, volume = 12e9;
  Case simulation = box_case({3, 2, 2}, {Medium::solid, rock}, 1e-6, 1);
  displace_inner_nodes(simulation.mesh, 100);
  simulation.outputs.energy_stride = 1;
  Solver solver(host_device(), simulation, {.double_precision = true});
  solver.start_from([&](Medium, const Point& position, double time) {
    return Point{strain * position[0], speed * time, 0};
  });
  solver.advance(1);
  REQUIRE(solver.energies().size() == 1);
  CHECK(solver.energies()[0].potential ==
        doctest::Approx(rock.density * rock.vp * rock.vp * strain * strain / 2 * volume));
  CHECK(solver.energies()[0].kinetic == doctest::Approx(rock.density * speed * speed / 2 * volume));
}

TEST_CASE("water over rock keeps its energy once the sources end, on every device and when differenced") {
  constexpr double frequency = 1.5;
  Case simulation = box_case({3, 2, 3}, {Medium::solid, rock}, 0.008, 260);
  flood(simulation.mesh, 2000);
  simulation.sources = {ricker_force({1400, 900, 1700}, {0.6, 0, 0.8}, frequency)};
  simulation.outputs.energy_stride = 20;
  const auto energies = [&](const Device& device, bool differenced) {
    Solver solver(device, simulation, {.differenced = differenced, .summed = differenced});
    solver.advance(simulation.settings.steps);
    return solver.energies();
  };
  const std::vector<Energy> plain = energies(host_device(), false);
  REQUIRE(plain.size() == 13);
  const double total = plain.back().kinetic + plain.back().potential;
  // What leapfrog keeps differs from the energy by under (omega DT / 2)^2, and the wavelet ends at 2.5 times
  // its frequency.
  const double wobble = std::pow(std::numbers::pi * 2.5 * frequency * simulation.settings.dt, 2);
  for (const Energy& energy : std::span(plain).last(4))
    CHECK(std::abs((energy.kinetic + energy.potential) / total - 1) < wobble);
  CHECK(plain.front().kinetic < 1e-3 * total);

  test::on_each_real_device([&](const Device& device) {
    const Energy last = energies(device, true).back();
    CHECK(last.step == 260);
    CHECK(std::abs(last.kinetic - plain.back().kinetic) < 2 * rounding_of(simulation) * total);
    CHECK(std::abs(last.potential - plain.back().potential) < 2 * rounding_of(simulation) * total);
  });
}

TEST_CASE("the approximate Hessian is twice the integral of the product of the two accelerations") {
  Case simulation = box_case({3, 2, 3}, {Medium::solid, rock}, 0.012, 200);
  flood(simulation.mesh, 2000);
  simulation.settings.quantities = {Quantity::displacement, Quantity::acceleration};
  simulation.sources = {ricker_force({500, 700, 1500}, {0.6, 0, 0.8}, 1.5)};
  add_station(simulation, {2400, 1300, 650});
  constexpr std::array elements{7, 13};  // In the rock and in the water.
  for (const int element : elements) add_station(simulation, Shape(simulation.mesh, element).at({}).position);
  const auto pulse = [&](const std::vector<Seismogram>& forward) {
    Seismogram source = forward.front();
    for (std::size_t i = 0; i < source.samples.size(); ++i) {
      const double x = (static_cast<double>(i) - 140) / 14;
      source.samples[i] = (1 - 2 * x * x) * std::exp(-x * x);
    }
    return std::vector{source};
  };
  Solver solver(host_device(), simulation, {.double_precision = true});
  const Sensitivities kernels = solver.run_adjoint(pulse, {.record_adjoint = true, .with_hessian = true});
  const std::vector<Seismogram> forward = solver.seismograms();
  std::array<double, 3> sums{};
  for (std::size_t i = 0; i < forward.size(); ++i) {
    if (forward[i].quantity != Quantity::acceleration) continue;
    const std::vector<double>& adjoint = kernels.adjoint_seismograms[i].samples;
    sums[forward[i].station] +=
        2 * 0.012 * std::inner_product(adjoint.rbegin(), adjoint.rend(), forward[i].samples.begin(), 0.0);
  }
  for (std::size_t i = 0; i < elements.size(); ++i)
    CHECK(kernels.hessian[125 * elements[i] + 62] / sums[i + 1] == doctest::Approx(1));
}

}  // namespace
}  // namespace sennit::sem::testing
