#include "planes/workloads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace sennit::bench {
namespace {

std::uint64_t scramble(std::uint64_t row) {
  const std::uint64_t first = (row + 1) * 0x9E3779B97F4A7C15U;
  const std::uint64_t second = (first ^ (first >> 30)) * 0xBF58476D1CE4E5B9U;
  return (second ^ (second >> 27)) * 0x94D049BB133111EBU;
}

std::vector<std::int32_t> taxi_totals() {
  constexpr int total_field = 7;
  const char* folder = std::getenv("SENNIT_REFERENCE_DATA");
  std::ifstream file(fmt::format("{}/columns/taxis.csv", folder != nullptr ? folder : "."));
  std::string line;
  if (!std::getline(file, line)) throw std::runtime_error("SENNIT_REFERENCE_DATA has no columns/taxis.csv");
  std::vector<std::int32_t> cents;
  while (std::getline(file, line)) {
    std::istringstream fields(line);
    std::string field;
    for (int i = 0; i <= total_field; ++i) std::getline(fields, field, ',');
    cents.push_back(static_cast<std::int32_t>(std::lround(100 * std::stod(field))));
  }
  return cents;
}

std::function<std::int32_t(std::int64_t)> generator(const std::string& column, std::int64_t rows) {
  if (column == "uniform")
    return [](std::int64_t row) { return static_cast<std::int32_t>(scramble(row) >> 32); };
  if (column == "sorted")
    return [=](std::int64_t row) { return static_cast<std::int32_t>(row * INT32_MAX / rows); };
  if (column == "real")
    return [totals = taxi_totals()](std::int64_t row) {
      return totals[(scramble(row) >> 32) * totals.size() >> 32];
    };
  return [](std::int64_t row) {
    const std::uint64_t random = scramble(row);
    const auto size = static_cast<std::int32_t>(random >> 33 >> ((random >> 8 & 0xFFFF) % 31));
    return (random >> 30 & 3) == 0 ? -size : size;
  };
}

Workload make_workload(const std::string& column, std::int64_t rows) {
  const auto value_of = generator(column, rows);
  std::vector<std::int32_t> sample(100'000);
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = value_of(static_cast<std::int64_t>(i) * (rows / std::ssize(sample)));
  std::sort(sample.begin(), sample.end());
  const std::int32_t low = sample[sample.size() * 87 / 100];
  const std::int32_t high = sample[sample.size() * 88 / 100];

  // Not a vector, whose first touch would put all pages near one thread.
  std::unique_ptr<std::int32_t[]> values(new std::int32_t[rows]);
  std::int64_t matches = 0;
#pragma omp parallel for reduction(+ : matches)
  for (std::int64_t row = 0; row < rows; ++row) {
    values[row] = value_of(row);
    matches += static_cast<int>(values[row] >= low) & static_cast<int>(values[row] <= high);
  }
  return {std::move(values), rows, low, high, matches};
}

}  // namespace

void Workload::check(std::int64_t count) const {
  if (count != matches)
    throw std::runtime_error(fmt::format("{} rows were found, and {} match", count, matches));
}

const Workload& workload(const std::string& column, std::int64_t rows) {
  static std::map<std::pair<std::string, std::int64_t>, Workload> made;
  const std::pair key(column, rows);
  if (!made.contains(key)) made.emplace(key, make_workload(column, rows));
  return made.at(key);
}

}  // namespace sennit::bench
