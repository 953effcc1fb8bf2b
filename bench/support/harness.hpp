#pragma once

#include <functional>
#include <string>
#include <vector>

// Sets our kernels beside peers in one run, on Google Benchmark. Each program ends with a table of median
// rates, and of ours as a ratio to each peer's. This header is also compiled by nvcc, so it stays free of
// Sennit's.
namespace sennit::bench {

/// Does the work once, and returns how many seconds it took.
using Timed = std::function<double()>;

struct Case {
  /// What is computed, such as "triad/f32". Cases with the same work and device are compared.
  std::string work;
  /// "cuda", "opencl", "cpu" or "serial".
  std::string device;
  /// "sennit", or a peer's name.
  std::string author = "sennit";
  /// How much one run does, in `unit`s such as "B" or "rows".
  double amount;
  std::string unit;
  /// Makes the data and checks the answer. It is called only if the case is selected, and what it returns is
  /// dropped before the next case starts. If it throws, the case is reported as skipped.
  std::function<Timed()> prepare;
};

/// Adds a case. Returns true, so that a file can call it to initialise a static.
bool add(Case benchmark);

/// The seconds that `work` takes on the host's clock.
double time_on_host(const std::function<void()>& work);

}  // namespace sennit::bench
