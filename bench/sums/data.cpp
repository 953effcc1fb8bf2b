#include "sums/data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace sennit::bench {
namespace {

/// A period of `make(u)`, for u uniform from 0 to 1, made once for each name.
template <class Make>
const auto& rows_named(const std::string& name, const Make& make) {
  static std::map<std::string, std::vector<decltype(make(0.0))>> made;
  auto& rows = made[name];
  std::mt19937_64 random(std::hash<std::string>()(name));
  while (rows.size() < period) rows.push_back(make(static_cast<double>(random() >> 11) * 0x1p-53));
  return rows;
}

}  // namespace

const std::vector<double>& values_over(int decades) {
  return rows_named(sum_name(decades), [=](double u) {
    return std::copysign(std::pow(10.0, decades * (std::abs(2 * u - 1) - 0.5)), u - 0.5);
  });
}

const std::vector<float>& fractions() {
  return rows_named("fractions",
                    [](double u) { return static_cast<float>(std::floor(u * 0x1p24) * 0x1p-24); });
}

const std::vector<std::uint32_t>& keys_of(Keys keys) {
  std::vector<double> shares(keys.count);
  double total = 0;
  for (int rank = 0; rank < keys.count; ++rank) shares[rank] = total += std::pow(rank + 1, -keys.skew);
  return rows_named(by_key_name("keys", keys), [&](double u) {
    const auto rank = keys.skew > 0
                          ? std::lower_bound(shares.begin(), shares.end(), u * total) - shares.begin()
                          : static_cast<std::ptrdiff_t>(u * keys.count);
    return static_cast<std::uint32_t>(rank * 2654435761 % keys.count);
  });
}

std::string sum_name(int decades) { return fmt::format("exact_sum/{}_decades", decades); }

std::string histogram_name(int bins) { return fmt::format("histogram/{}", bins); }

std::string by_key_name(const std::string& work, Keys keys) {
  return fmt::format("{}/{}/{}", work, keys.count,
                     keys.skew > 0 ? fmt::format("zipf_{}", keys.skew) : "uniform");
}

}  // namespace sennit::bench
