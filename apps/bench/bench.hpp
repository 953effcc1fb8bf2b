#pragma once

#include <string>
#include <vector>

namespace sennit::app {

struct BenchOptions {
  /// Every real device, if none is named.
  std::vector<std::string> devices;
  /// Only the work whose name holds one of these; all, if there are none.
  std::vector<std::string> only;
  /// Arrays have 2^size values; by default 28 on a GPU and 26 on a CPU.
  int size = 0;
  std::string json;
  std::string html;
};

/// `sennit bench`
void run_benchmarks(const BenchOptions& options);

/// `sennit bench --compare`. Throws if anything has become slower beyond noise.
void compare_benchmarks(const std::string& before, const std::string& after);

struct TuneOptions {
  std::string device = "auto";
  /// As in BenchOptions.
  std::vector<std::string> only;
  int size = 0;
};

/// `sennit tune`
void tune_library(const TuneOptions& options);

}  // namespace sennit::app
