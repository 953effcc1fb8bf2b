#include "bundle/targets.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <charconv>

#include "cpu/host.hpp"
#include "sennit/error.hpp"
#include "support/known_traits.hpp"

namespace sennit::backend {
namespace {

constexpr int max_compute_units = 4096;

BundleTarget gpu(int capability, int compute_units, i64 shared_kibibytes, i64 cache_mebibytes) {
  Traits traits = h100_traits;
  traits.compute_units = compute_units;
  traits.shared_bytes = shared_kibibytes << 10;
  traits.cache_bytes = cache_mebibytes << 20;
  return {fmt::format("sm_{}", capability), capability, traits};
}

BundleTarget cpu(const char* architecture, int vector_bytes) {
  Traits traits = host().traits;
  traits.compute_units = omp_get_max_threads();
  traits.vector_bytes = vector_bytes;
  traits.cache_bytes = 32 << 20;
  return {architecture, 0, traits};
}

std::vector<BundleTarget> known_targets() {
  return {gpu(75, 40, 64, 4),       // T4
          gpu(80, 108, 163, 40),    // A100
          gpu(86, 84, 99, 6),       // A40
          gpu(89, 142, 99, 96),     // L40
          gpu(90, 132, 227, 50),    // H100
          gpu(100, 148, 227, 126),  // B200
          gpu(120, 170, 99, 96),    // RTX 5090
          cpu("x86-64", 16),       cpu("x86-64-v2", 16), cpu("x86-64-v3", 32), cpu("x86-64-v4", 64)};
}

int parse_units(std::string_view text, std::string_view name) {
  int units = 0;
  const auto* end = std::from_chars(text.data(), text.data() + text.size(), units).ptr;
  if (end == text.data() + text.size() && units >= 1 && units <= max_compute_units) return units;
  throw Error(fmt::format("in the target '{}', the colon must be followed by 1 to {} compute units", name,
                          max_compute_units));
}

}  // namespace

std::string BundleTarget::name() const { return fmt::format("{}:{}", architecture, traits.compute_units); }

BundleTarget parse_target(std::string_view name) {
  const std::size_t colon = name.find(':');
  std::string known;
  for (BundleTarget& target : known_targets()) {
    known += (known.empty() ? "" : ", ") + target.architecture;
    if (target.architecture != name.substr(0, colon)) continue;
    if (colon != std::string_view::npos)
      target.traits.compute_units = parse_units(name.substr(colon + 1), name);
    return target;
  }
  throw Error(fmt::format("there is no target '{}' to pose as; choose one of {}", name, known));
}

std::vector<std::string> host_architectures() {
  std::vector<std::string> levels;
#if defined(__x86_64__)
  if (host().traits.vector_bytes >= 64 && __builtin_cpu_supports("avx512vl"))
    levels.emplace_back("x86-64-v4");
  if (host().traits.vector_bytes >= 32 && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    levels.emplace_back("x86-64-v3");
  if (__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt")) levels.emplace_back("x86-64-v2");
  levels.emplace_back("x86-64");
#endif
  return levels;
}

}  // namespace sennit::backend
