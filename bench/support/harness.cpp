#include "support/harness.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>

namespace sennit::bench {
namespace {

constexpr int runs = 21;
/// Slow cases stop early, once they have this many seconds and three runs.
constexpr double enough_seconds = 0.5;

struct Entry {
  Case benchmark;
  double seconds = 0;
};

std::deque<Entry>& entries() {
  static std::deque<Entry> all;
  return all;
}

double median_seconds(const Timed& run) {
  run();  // compiles, and touches the memory
  std::vector<double> times;
  for (double total = 0; times.size() < runs && (times.size() < 3 || total < enough_seconds);
       total += times.back()) {
    times.push_back(run());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void measure(benchmark::State& state, Entry* entry) {
  try {
    entry->seconds = median_seconds(entry->benchmark.prepare());
  } catch (const std::exception& error) {
    return state.SkipWithError(fmt::format("skipped: {}", error.what()).c_str());
  }
  while (state.KeepRunning()) state.SetIterationTime(entry->seconds);
  state.counters[entry->benchmark.unit] = {entry->benchmark.amount, benchmark::Counter::kIsRate};
}

void print_comparison() {
  const auto rate = [](const Entry& entry) { return entry.benchmark.amount / entry.seconds; };
  fmt::print("\n");
  for (const Entry& ours : entries()) {
    const Case& our = ours.benchmark;
    if (our.author != "sennit" || ours.seconds == 0) continue;
    const bool is_fast = rate(ours) >= 1e8;
    fmt::print("{:<36} {:<7} {:>9.4g} {}", our.work, our.device,
               is_fast ? rate(ours) / 1e9 : 1e9 / rate(ours),
               is_fast ? fmt::format("G {}/s", our.unit) : fmt::format("ns/{}", our.unit));
    for (const Entry& peer : entries()) {
      const Case& their = peer.benchmark;
      if (&peer == &ours || peer.seconds == 0 || their.work != our.work || their.device != our.device)
        continue;
      fmt::print(", {:.3f} x the speed of {}", rate(ours) / rate(peer), their.author);
    }
    fmt::print("\n");
  }
}

}  // namespace

bool add(Case benchmark) {
  entries().push_back({std::move(benchmark)});
  return true;
}

double time_on_host(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace sennit::bench

int main(int argc, char** argv) {
  using namespace sennit::bench;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  for (Entry& entry : entries()) {
    const Case& each = entry.benchmark;
    benchmark::RegisterBenchmark((each.work + "/" + each.device + "/" + each.author).c_str(), measure, &entry)
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  print_comparison();
}
