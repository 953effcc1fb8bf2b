#include "bench/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

namespace sennit::app {
namespace {

constexpr int results_version = 1;

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BenchResult, work, device, model, unit, amount, rate, spread, memory_share)

std::string rate_text(const BenchResult& result) {
  if (result.unit == "launch" || result.unit == "element")
    return fmt::format("{:.4g} ns/{}", 1e9 / result.rate, result.unit);
  return fmt::format("{:.4g} {}/s", result.rate / 1e9, result.unit == "B" ? "GB" : "G " + result.unit + "s");
}

std::vector<std::string> distinct(const BenchResults& results, std::string BenchResult::*field) {
  std::vector<std::string> values;
  for (const BenchResult& result : results) {
    if (std::find(values.begin(), values.end(), result.*field) == values.end())
      values.push_back(result.*field);
  }
  return values;
}

const BenchResult* find_result(const BenchResults& results, const std::string& work,
                               const std::string& device) {
  const auto found = std::find_if(results.begin(), results.end(),
                                  [&](const BenchResult& r) { return r.work == work && r.device == device; });
  return found != results.end() ? &*found : nullptr;
}

std::string results_table(const BenchResults& results) {
  const std::vector<std::string> devices = distinct(results, &BenchResult::device);
  std::string table = fmt::format("{:<18}", "");
  for (const std::string& device : devices) table += fmt::format("{:>20}{:6}", device, "");
  for (const std::string& work : distinct(results, &BenchResult::work)) {
    table += fmt::format("\n{:<18}", work);
    for (const std::string& device : devices) {
      const BenchResult* result = find_result(results, work, device);
      const bool has_share = result != nullptr && result->memory_share > 0;
      table += fmt::format("{:>20}{:>6}", result != nullptr ? rate_text(*result) : "skipped",
                           has_share ? fmt::format("{:.0f}%", 100 * result->memory_share) : "");
    }
  }
  return table + "\n\nPercentages are of each device's measured memory limit.\n";
}

std::string results_json(const BenchResults& results) {
  return nlohmann::json{{"version", results_version}, {"results", results}}.dump(2) + "\n";
}

BenchResults read_results(const std::filesystem::path& file) {
  std::ifstream stream(file);
  if (!stream)
    throw std::system_error(errno, std::generic_category(), fmt::format("cannot read '{}'", file.string()));
  try {
    const auto document = nlohmann::json::parse(stream);
    if (const int version = document.at("version"); version > results_version) {
      throw std::runtime_error(fmt::format("'{}' has version {}, and this release reads up to {}",
                                           file.string(), version, results_version));
    }
    return document.at("results");
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(
        fmt::format("'{}' is not from `sennit bench --json`: {}", file.string(), error.what()));
  }
}

}  // namespace sennit::app
