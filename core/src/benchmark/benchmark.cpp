// Sennit::benchmark. It is compiled in its user's build, so that no other part needs Google Benchmark.

#include "sennit/benchmark.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <regex>

#include "sennit/error.hpp"

namespace sennit {
namespace {

/// A benchmark, and what became of it.
struct Entrant {
  const Benchmark* benchmark;
  std::optional<Timing> timing{};
  std::string problem{};
  bool has_failed = false;
  /// Whether the timing or the problem is yet to be reported.
  bool is_fresh = false;

  std::string name() const {
    return fmt::format("{}/{}/{}", benchmark->work, benchmark->device,
                       is_peer() ? benchmark->peer : "sennit");
  }
  bool is_peer() const { return !benchmark->peer.empty(); }
  double rate() const { return benchmark->amount / timing->seconds; }

  /// Calls `step`, and notes what it throws.
  void guard(const std::function<void()>& step) {
    try {
      step();
    } catch (const DeviceUnavailable& error) {
      problem = fmt::format("skipped: {}", error.what());
    } catch (const OutOfMemory& error) {
      problem = fmt::format("skipped: {}", error.what());
    } catch (const std::exception& error) {
      problem = fmt::format("failed: {}", error.what());
      has_failed = true;
    }
  }
};

/// Those with the same work and device, the peers last.
struct Heat {
  std::vector<Entrant> entrants;

  bool is_of(const std::string& work, const std::string& device) const {
    return entrants.front().benchmark->work == work && entrants.front().benchmark->device == device;
  }

  void run() {
    std::vector<Entrant*> ready;
    std::vector<Timed> runs;
    for (Entrant& entrant : entrants) {
      entrant.is_fresh = true;
      Timed work;
      entrant.guard([&] { work = entrant.benchmark->prepare(); });
      if (!entrant.problem.empty()) continue;
      ready.push_back(&entrant);
      runs.emplace_back([&entrant, work] {
        double seconds = 0;
        if (entrant.problem.empty()) entrant.guard([&] { seconds = work(); });
        return seconds;
      });
    }
    const std::vector<Timing> timings = measure_in_turns(runs);
    for (std::size_t i = 0; i < ready.size(); ++i) {
      if (ready[i]->problem.empty()) ready[i]->timing = timings[i];
    }
  }
};

/// Google Benchmark's filter, which is needed before its first case runs: a heat is timed as a whole.
std::function<bool(const std::string&)> selection() {
  const std::string filter = benchmark::GetBenchmarkFilter();
  const bool is_negative = filter.starts_with('-');
  const std::regex pattern(filter.empty() || filter == "all" ? "." : filter.substr(is_negative ? 1 : 0),
                           std::regex::extended);
  return [=](const std::string& name) { return std::regex_search(name, pattern) != is_negative; };
}

std::vector<Heat> selected_heats(const std::vector<Benchmark>& benchmarks) {
  const auto is_selected = selection();
  std::vector<Heat> heats;
  for (const bool takes_peers : {false, true}) {
    for (const Benchmark& each : benchmarks) {
      const Entrant entrant{&each};
      if (entrant.is_peer() != takes_peers || !is_selected(entrant.name())) continue;
      const auto heat = std::find_if(heats.begin(), heats.end(),
                                     [&](const Heat& other) { return other.is_of(each.work, each.device); });
      (heat != heats.end() ? *heat : heats.emplace_back()).entrants.push_back(entrant);
    }
  }
  return heats;
}

/// Each case reports its own median. The first to lack a new one times the whole heat.
void register_case(Heat& heat, Entrant& entrant) {
  const auto report = [&heat, &entrant](benchmark::State& state) {
    if (!entrant.is_fresh) heat.run();
    entrant.is_fresh = false;
    if (!entrant.timing) return state.SkipWithError(entrant.problem.c_str());
    while (state.KeepRunning()) state.SetIterationTime(entrant.timing->seconds);
    state.counters[entrant.benchmark->unit] = {entrant.benchmark->amount, benchmark::Counter::kIsRate};
    state.counters["spread"] = entrant.timing->spread;
  };
  benchmark::RegisterBenchmark(entrant.name().c_str(), report)
      ->UseManualTime()
      ->Iterations(1)
      ->Unit(benchmark::kMicrosecond);
}

std::string comparison(const Entrant& ours, const Heat& own_heat, const std::vector<Heat>& heats) {
  const Benchmark& our = *ours.benchmark;
  const bool is_fast = ours.rate() >= 1e8;
  std::string line = fmt::format("{:<36} {:<7} {:>9.4g} {}", our.work, our.device,
                                 is_fast ? ours.rate() / 1e9 : 1e9 / ours.rate(),
                                 is_fast ? fmt::format("G {}/s", our.unit) : fmt::format("ns/{}", our.unit));
  const auto compare = [&](const Entrant& other, const std::string& name) {
    if (other.timing) line += fmt::format(", {:.3f} x the speed of {}", ours.rate() / other.rate(), name);
  };
  for (const Entrant& other : own_heat.entrants) {
    if (other.is_peer()) compare(other, other.benchmark->peer);
  }
  for (const Heat& heat : heats) {
    if (heat.is_of(our.work, our.baseline_device) && !heat.entrants.front().is_peer())
      compare(heat.entrants.front(), our.baseline_device);
  }
  return line;
}

/// Returns whether all went well.
bool print_comparisons(const std::vector<Heat>& heats, std::FILE* to) {
  bool has_failed = false;
  for (const Heat& heat : heats) {
    for (const Entrant& entrant : heat.entrants) {
      if (entrant.has_failed) fmt::print(stderr, "{} {}\n", entrant.name(), entrant.problem);
      if (entrant.timing && !entrant.is_peer()) fmt::print(to, "{}\n", comparison(entrant, heat, heats));
      has_failed = has_failed || entrant.has_failed;
    }
  }
  return !has_failed;
}

}  // namespace

int run_benchmarks(int argc, char** argv, const std::vector<Benchmark>& benchmarks) {
  const bool is_for_machines = std::any_of(argv, argv + argc, [](std::string_view option) {
    return option == "--benchmark_format=json" || option == "--benchmark_format=csv";
  });
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  std::vector<Heat> heats;
  try {
    heats = selected_heats(benchmarks);
  } catch (const std::regex_error& error) {
    fmt::print(stderr, "--benchmark_filter is no regular expression: {}\n", error.what());
    return 1;
  }
  if (heats.empty()) {
    fmt::print(stderr, "no benchmark is selected; --benchmark_list_tests gives their names\n");
    return 1;
  }
  for (Heat& heat : heats) {
    for (Entrant& entrant : heat.entrants) register_case(heat, entrant);
  }
  benchmark::RunSpecifiedBenchmarks(".");
  std::FILE* const table = is_for_machines ? stderr : stdout;
  fmt::print(table, "\n");
  return print_comparisons(heats, table) ? 0 : 1;
}

}  // namespace sennit
