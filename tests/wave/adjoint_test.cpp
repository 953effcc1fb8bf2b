#include <numbers>

#include "sem/adjoint/frame_rate.hpp"
#include "sem/adjoint/replay.hpp"
#include "support.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace sennit::sem::testing {
namespace {

/// How far the frames' filter may be from 1 for the waves that it keeps, and from 0 for the others.
constexpr double filter_ripple = 1e-3;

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
    CHECK_MESSAGE(error.value() < FrameRate::negligible_share, "element ", element, ", ",
                  std::string(name_of(misfit.quantity)));
  }
}

TEST_CASE("the kernels of an elastic model are the misfit's gradient") {
  for (const Quantity quantity : {Quantity::displacement, Quantity::velocity, Quantity::pressure}) {
    check_gradient(imaging_case(), {quantity}, {10});
  }
}

TEST_CASE("the kernels of rock that attenuates in places are the misfit's gradient") {
  Case simulation = imaging_case();
  simulation.mesh.materials.push_back({Medium::solid, {rock.density, rock.vp, rock.vs, 40, 20}});
  for (const int element : {2, 9, 13, 18}) simulation.mesh.element_material[element] = 1;
  simulation.settings.attenuation = {true, 1, false, 0.2, 5};
  check_gradient(simulation, {Quantity::velocity}, {9, 10});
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

TEST_CASE("with absorbing layers through water and rock, the kernels are the misfit's gradient") {
  Case simulation = imaging_case();
  flood(simulation.mesh, 2000);
  simulation.sources[0].position = {1200, 1100, 1500};
  add_layers(simulation, 800, {0, 2}, 1.5);
  const EnergyMisfit misfit{Quantity::pressure};
  check_gradient(simulation, misfit, {14, 22});
  const Sensitivities kernels = Solver(host_device(), simulation).run_adjoint(misfit);
  CHECK(integral_over(simulation.mesh, 8, kernels.alpha) == 0);
  CHECK(Solver(host_device(), simulation).run_adjoint(misfit, {.memory_budget = 1'200'000}).alpha ==
        kernels.alpha);
}

double distance_between(const Sensitivities& kernels, const Sensitivities& truth) {
  double worst = 0;
  for (const auto kernel : {&Sensitivities::rho_prime, &Sensitivities::alpha, &Sensitivities::beta}) {
    Misfit error;
    for (std::size_t i = 0; i < (truth.*kernel).size(); ++i)
      error.add((kernels.*kernel)[i], (truth.*kernel)[i]);
    worst = std::max(worst, error.value());
  }
  return worst;
}

TEST_CASE("a few frames give the kernels of every step, even for a rough adjoint source that ends abruptly") {
  Case simulation = imaging_case();
  flood(simulation.mesh, 2000);
  simulation.settings.steps = 300;
  simulation.sources[0].frequency = 1;
  const auto rough = [](std::vector<Seismogram> forward) {
    std::erase_if(forward, [](const Seismogram& trace) { return trace.quantity != Quantity::velocity; });
    for (Seismogram& trace : forward) {
      for (std::size_t i = 0; i < trace.samples.size(); i += 8) trace.samples[i] *= 3;
    }
    return forward;
  };
  const SolverOptions precise{.double_precision = true};
  const Sensitivities sparse = Solver(host_device(), simulation, precise).run_adjoint(rough);
  CHECK(sparse.stride == 8);
  CHECK(
      distance_between(sparse, Solver(host_device(), simulation, precise).run_adjoint(rough, {.stride = 1})) <
      FrameRate::negligible_share);
}

TEST_CASE("a static displacement does not leak into the kernels of an acceleration that ends abruptly") {
  Case simulation = imaging_case();
  simulation.settings.steps = 413;
  simulation.settings.quantities = {Quantity::acceleration};
  Source& source = simulation.sources[0];
  source.kind = SourceKind::moment;
  source.moment = {{{1e15, 1e15, 0}, {1e15, -2e15, 0}, {0, 0, 3e15}}};
  source.time_function = TimeFunction::step;
  source.half_duration = 1;
  // A longer, silent source starts the run earlier, and so without a jump that would set the mesh ringing.
  simulation.sources.push_back(source);
  simulation.sources[1].half_duration = 1.5;
  simulation.sources[1].moment = {};
  const auto kernels_of = [&](int stride) {
    return Solver(host_device(), simulation, {.double_precision = true})
        .run_adjoint([](const std::vector<Seismogram>& forward) { return forward; }, {.stride = stride});
  };
  const Sensitivities truth = kernels_of(1);
  // A filter that leaks, such as a windowed sinc, is off by a tenth.
  for (const int stride : {3, 9}) CHECK(distance_between(kernels_of(stride), truth) < filter_ripple);
}

TEST_CASE("a misfit that is made of the mesh's ringing gets closer frames") {
  Case simulation = imaging_case();
  simulation.mesh.materials[0].constant.q_mu = 500;
  simulation.settings.attenuation = {true, 1, false, 0.2, 5};
  simulation.settings.steps = 300;
  simulation.sources[0].time_function = TimeFunction::gaussian;
  simulation.sources[0].half_duration = 1;
  const auto kernels_of = [&](const Case& model, const AdjointSources& sources, int stride) {
    return Solver(host_device(), model, {.double_precision = true})
        .run_adjoint(sources, {.memory_budget = 8'000'000, .stride = stride});
  };
  Case truth = simulation;
  truth.mesh.materials[0].constant.vs *= 1.01;
  const std::vector<Seismogram> data = run(truth, {.double_precision = true});
  const auto residual_of = [&](Quantity quantity) {
    return [&data, quantity](std::vector<Seismogram> forward) {
      for (std::size_t trace = 0; trace < forward.size(); ++trace) {
        for (std::size_t i = 0; i < data[trace].samples.size(); ++i)
          forward[trace].samples[i] -= data[trace].samples[i];
      }
      return EnergyMisfit{quantity}(forward);
    };
  };
  const AdjointSources ringing = residual_of(Quantity::acceleration);
  const Sensitivities exact = kernels_of(simulation, ringing, 1);
  CHECK(distance_between(kernels_of(simulation, ringing, 8), exact) > 0.1);
  CHECK(distance_between(kernels_of(simulation, ringing, 0), exact) <
        FrameRate::negligible_share + filter_ripple);
  CHECK(kernels_of(simulation, residual_of(Quantity::displacement), 0).stride == 8);
}

TEST_CASE("the frames' filter keeps the slow waves, and removes those that would pass for them") {
  const FrameRate rate = FrameRate::suited_to(1.0 / 31, 10'000);
  REQUIRE(rate.stride() == 10);
  const auto gain_at = [&](double period) {
    std::vector<double> wave(201);
    for (int i = 0; i <= 200; ++i) wave[i] = std::cos(2 * std::numbers::pi * (i - 100) / period);
    return rate.filter(wave)[100];
  };
  for (const double period : {50.0, 100.0, 1e9}) CHECK(std::abs(gain_at(period) - 1) < filter_ripple);
  for (const double period : {2.0, 4.5, 8.5, 12.5}) CHECK(std::abs(gain_at(period)) < filter_ripple);
  for (const double period : {5.0, 9.8, 10.0}) CHECK(std::abs(gain_at(period)) < 1e-10);
  CHECK(FrameRate::suited_to(std::numeric_limits<double>::infinity(), 10'000).stride() == 3);
}

TEST_CASE("every device gives the same kernels") {
  Case simulation = sea_floor_case();
  simulation.settings.steps = 24;
  const EnergyMisfit misfit{Quantity::displacement};
  const Sensitivities kernels = Solver(host_device(), simulation).run_adjoint(misfit);
  test::on_each_device([&](const Device& device) {
    CHECK(distance_between(Solver(device, simulation).run_adjoint(misfit), kernels) <
          2 * rounding_of(simulation));
  });
}

TEST_CASE(
    "kernels that are summed on a device, in a model that has changed there, are those of new solvers") {
  Case simulation = sea_floor_case();
  simulation.settings.steps = 24;
  // A solver keeps its band, where a new one would choose another by the speeds.
  simulation.settings.attenuation.automatic_band = false;
  simulation.settings.attenuation.shortest_period = 0.5;
  simulation.settings.attenuation.longest_period = 20;
  double density = 1, speed = 1;
  for (Material& material : simulation.mesh.materials) {
    material.model = [&, start = material](const Point& position) {
      Properties properties = start.at(position);
      properties.density *= density;
      properties.vp *= speed;
      return properties;
    };
  }
  const EnergyMisfit misfit{Quantity::displacement};
  const auto times = [&](double factor) {
    return [&misfit, factor](const std::vector<Seismogram>& forward) {
      std::vector<Seismogram> sources = misfit(forward);
      for (Seismogram& source : sources) {
        for (double& sample : source.samples) sample *= factor;
      }
      return sources;
    };
  };
  test::on_each_device([&](const Device& device) {
    density = speed = 1;
    Solver solver(device, simulation);
    for (const ModelChange change : {ModelChange::speeds, ModelChange::all}) {
      (change == ModelChange::all ? density : speed) = 0.95;
      solver.change_model(change);
      // Far too faint for floats; and a run without sources must not drown the others.
      constexpr double faint = 1e-60;
      for (const double factor :
           change == ModelChange::all ? std::vector{1.0} : std::vector{0.125, 0.0, 0.875}) {
        solver.change_event(Survey(solver.survey()));
        solver.add_adjoint(times(factor * faint));
      }
      const Sensitivities truth = Solver(host_device(), simulation).run_adjoint(misfit);
      Sensitivities sum = truth;
      for (auto* kernel : {&sum.rho_prime, &sum.alpha, &sum.beta}) std::ranges::fill(*kernel, 0);
      solver.take_kernels([&](std::size_t place, std::span<const PointKernels> kernels) {
        for (const PointKernels& point : kernels) {
          sum.rho_prime[place] = static_cast<float>(point.rho_prime / faint);
          sum.alpha[place] = static_cast<float>(point.alpha / faint);
          sum.beta[place++] = static_cast<float>(point.beta / faint);
        }
      });
      CHECK(distance_between(sum, truth) < 2 * rounding_of(simulation));
    }
  });
}

TEST_CASE("less memory means more replay, and the same kernels") {
  const Case simulation = sea_floor_case();
  const EnergyMisfit misfit{Quantity::displacement};
  std::int64_t steps = 0;
  AdjointOptions options{.stride = 3, .progress = [&](std::int64_t done, std::int64_t total) {
                           steps = done == total ? done : 0;
                         }};
  Solver solver(host_device(), simulation);
  const Sensitivities kernels = solver.run_adjoint(misfit, options);
  constexpr int each = 40 + 1 + 15;  // With the filter's reach.
  CHECK(steps == 2 * each);          // Nothing is replayed.
  CHECK(testing::misfit(solver.seismograms(), run(simulation)) == 0);

  options.memory_budget = 330'000;
  CHECK(Solver(host_device(), simulation).run_adjoint(misfit, options).beta == kernels.beta);
  CHECK(steps > 3 * each);
  options.memory_budget = 1000;
  test::check_error([&] { Solver(host_device(), simulation).run_adjoint(misfit, options); },
                    {"needs at least", "0.001 MB"});
  const auto too_short = [](const std::vector<Seismogram>&) {
    return std::vector{Seismogram{.samples = {1, 2}}};
  };
  test::check_error([&] { Solver(host_device(), simulation).run_adjoint(too_short); },
                    {"XX.S1 has 2 samples", "NSTEP is 40"});
}

TEST_CASE("with room for half of the frames, only the other half is replayed") {
  const Case simulation = imaging_case();
  const EnergyMisfit misfit{Quantity::velocity};
  std::int64_t steps = 0;
  AdjointOptions options{.progress = [&](std::int64_t, std::int64_t total) { steps = total; }};
  const Sensitivities kernels = Solver(host_device(), simulation).run_adjoint(misfit, options);
  const std::int64_t each = steps / 2;
  constexpr std::size_t frame_bytes = std::size_t{17} * 9 * 13 * 16;
  options.memory_budget = (each / kernels.stride / 2 + 5) * frame_bytes;
  CHECK(Solver(host_device(), simulation).run_adjoint(misfit, options).beta == kernels.beta);
  CHECK(steps > 2 * each);
  CHECK(steps <= 5 * each / 2);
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
