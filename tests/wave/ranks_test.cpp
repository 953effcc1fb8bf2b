// Runs that are shared out, with threads for ranks.

#include <random>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "thread_ranks.hpp"

namespace sennit::sem::testing {
namespace {

/// Scatters the elements at random, but keeps each column of the two upper layers together.
std::vector<std::int32_t> scattered_ranks(const Mesh& mesh, int count) {
  std::mt19937 random(11);
  std::map<int, std::int32_t> by_cell;
  std::vector<std::int32_t> ranks;
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    const Point cell = 1e-3 * Shape(mesh, element).at({}).position;
    const int key = 100 * static_cast<int>(cell[0]) + 10 * static_cast<int>(cell[1]) + (cell[2] > 1 ? 1 : 0);
    ranks.push_back(by_cell.try_emplace(key, random() % count).first->second);
  }
  return ranks;
}

/// The case as one of the ranks has it, with the whole mesh.
Case shared_out(Case simulation, Ranks& ranks, const std::vector<std::int32_t>& element_ranks) {
  simulation.mesh.ranks = &ranks;
  simulation.mesh.element_ranks = element_ranks;
  return simulation;
}

TEST_CASE("ranks together give the seismograms, the stable DT and the kernels of one") {
  Case simulation = sea_floor_case();
  scramble(simulation.mesh);
  const auto itself = [](const std::vector<Seismogram>& forward) {
    std::vector<Seismogram> sources = forward;
    std::erase_if(sources, [](const Seismogram& trace) { return trace.quantity != Quantity::pressure; });
    return sources;
  };
  Solver whole(host_device(), simulation);
  const double limit = whole.stable_dt();
  const Sensitivities kernels = whole.run_adjoint(itself);

  for (const int count : {2, 5}) {
    // With five, the last rank has no elements.
    const std::vector<std::int32_t> element_ranks = scattered_ranks(simulation.mesh, std::min(count, 4));
    std::mutex mutex;
    Misfit kernel_error;
    std::int64_t points = 0;
    const auto work = [&](ThreadRank& rank) {
      const Case part = shared_out(simulation, rank, element_ranks);
      Solver solver(host_device(), part);
      const double own_limit = solver.stable_dt();
      const std::vector<std::int32_t> elements = own_elements(part.mesh);
      const Sensitivities own = solver.run_adjoint(itself);
      const std::lock_guard lock(mutex);
      CHECK(std::ssize(elements) == std::count(element_ranks.begin(), element_ranks.end(), rank.rank()));
      points += solver.load().points;
      CHECK(own_limit / limit == doctest::Approx(1).epsilon(1e-3));
      for (std::size_t i = 0; i < own.alpha.size(); ++i)
        kernel_error.add(own.alpha[i], kernels.alpha[125 * elements[i / 125] + i % 125]);
      return solver.seismograms();
    };
    CHECK(misfit(on_thread_ranks(count, work), whole.seismograms()) < rounding_of(simulation));
    CHECK(kernel_error.value() < 2 * rounding_of(simulation));
    CHECK(points == 13 * 9 * (9 + 5));
  }
}

TEST_CASE("ranks stay in step when one has thousands of adjoint sources and the other none") {
  Case simulation = sea_floor_case();
  simulation.settings.steps = 130;
  simulation.stations.resize(1);
  constexpr int copies = 9000;
  const auto repeated = [](int times) {
    return [times](const std::vector<Seismogram>& forward) {
      return forward.empty() ? forward : std::vector(times, forward.front());
    };
  };
  const Sensitivities kernels = Solver(host_device(), simulation).run_adjoint(repeated(1));
  const std::vector<std::int32_t> element_ranks = scattered_ranks(simulation.mesh, 2);
  on_thread_ranks(2, [&](ThreadRank& rank) {
    const Sensitivities own =
        Solver(host_device(), shared_out(simulation, rank, element_ranks)).run_adjoint(repeated(copies));
    Misfit error;
    for (std::size_t i = 0; i < own.alpha.size(); ++i)
      error.add(own.alpha[i] / copies, kernels.alpha[125 * own.elements[i / 125] + i % 125]);
    // Each of the copies is added to a float.
    CHECK(error.value() < copies * std::numeric_limits<float>::epsilon() / 2 + 2 * rounding_of(simulation));
    return std::vector<Seismogram>();
  });
}

TEST_CASE("three ranks on each device give the seismograms of one") {
  Case simulation = sea_floor_case();
  simulation.settings.steps = 24;
  const std::vector<Seismogram> whole = run(simulation);
  const std::vector<std::int32_t> element_ranks = scattered_ranks(simulation.mesh, 3);
  test::on_each_real_device([&](const Device& device) {
    const auto own_seismograms = [&](ThreadRank& rank) {
      // One rank hands over the device's own memory, where that has addresses.
      if (rank.rank() == 1 && (device.name().starts_with("cuda") || device.name() == "cpu"))
        rank.device = device;
      return run(shared_out(simulation, rank, element_ranks), {}, device);
    };
    CHECK(misfit(on_thread_ranks(3, own_seismograms), whole) < rounding_of(simulation));
  });
}

TEST_CASE("ranks that share absorbing layers give the seismograms of one") {
  const Case simulation = layered_sea_case();
  const std::vector<std::int32_t> element_ranks = scattered_ranks(simulation.mesh, 3);
  const auto own_seismograms = [&](ThreadRank& rank) {
    return run(shared_out(simulation, rank, element_ranks));
  };
  CHECK(misfit(on_thread_ranks(3, own_seismograms), run(simulation)) < rounding_of(simulation));
}

TEST_CASE("the state of three ranks resumes on two and on one, and that of one on three") {
  // Only one rank then has memory variables, which lie at points that it shares with the others.
  Case one_lossy_element = sea_floor_case();
  std::ranges::replace(one_lossy_element.mesh.element_material, 0, 2);
  one_lossy_element.mesh.element_material[7] = 0;
  for (const Case& simulation : {sea_floor_case(), layered_sea_case(), one_lossy_element}) {
    RunState saved;
    const auto ten_more_steps = [&](int count) {
      std::vector<RunState> next(count);
      std::vector<Seismogram> seismograms = on_thread_ranks(count, [&](ThreadRank& rank) {
        const Case part = shared_out(simulation, rank, scattered_ranks(simulation.mesh, count));
        Solver solver(host_device(), part, {.differenced = true, .summed = true});
        RunState own = saved;
        for (std::size_t i = 0; i < own.elements.size(); ++i)
          own.elements[i].resize(part.mesh.owns(i) ? own.elements[i].size() : 0);
        for (std::size_t i = 0; i < own.stations.size(); ++i) {
          if (!part.mesh.owns(solver.survey().stations[i].element)) own.stations[i].clear();
        }
        if (saved.steps > 0) solver.restore(own);
        solver.advance(10);
        next[rank.rank()] = solver.save();
        return solver.seismograms();
      });
      saved = next.front();
      for (const RunState& part : next) {
        for (const auto records : {&RunState::elements, &RunState::stations}) {
          for (std::size_t i = 0; i < (saved.*records).size(); ++i)
            (saved.*records)[i] = std::max((saved.*records)[i], (part.*records)[i]);
        }
      }
      return seismograms;
    };
    for (const int count : {3, 2, 1}) ten_more_steps(count);
    CHECK(misfit(ten_more_steps(3), run(simulation, {.differenced = true})) < rounding_of(simulation));
  }
}

TEST_CASE("a cut along the sea floor is refused") {
  const Case simulation = sea_floor_case();
  on_thread_ranks(3, [&](ThreadRank& rank) {
    test::check_error(
        [&] { Solver(host_device(), shared_out(simulation, rank, simulation.mesh.element_material)); },
        {"fluid element 13 and solid element 7", "one rank"});
    return std::vector<Seismogram>();
  });
}

}  // namespace
}  // namespace sennit::sem::testing
