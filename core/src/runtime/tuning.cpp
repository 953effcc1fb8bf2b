#include "sennit/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <set>
#include <utility>

#include "runtime/cache.hpp"
#include "runtime/environment.hpp"
#include "sennit/error.hpp"

namespace sennit {
namespace {

/// A tuning's file holds its values in the order of their names. Its name covers the format's version, the
/// traits, and those names, so a kernel with other choices starts afresh.
std::string tuning_file(const Traits& traits, std::string_view name, const Tuning& tuning) {
  std::string key = fmt::format("1 {} {} {} {} {} {} {} {}", static_cast<int>(traits.kind),
                                traits.compute_units, traits.subgroup_width, traits.vector_bytes,
                                traits.max_group_size, traits.shared_bytes, traits.cache_bytes, name);
  for (const auto& [choice, value] : tuning) key += '\n' + choice;
  return backend::digest(key) + ".tuning";
}

void remember(const Traits& traits, std::string_view name, const Tuning& tuning) {
  std::string values;
  for (const auto& [choice, value] : tuning) values += fmt::format("{}\n", value);
  const backend::ScratchFile file;
  file.write(values);
  rename(file.path(), backend::cache_folder() / tuning_file(traits, name, tuning));
}

bool answers_agree(const std::vector<double>& found, const std::vector<double>& expected, double tolerance) {
  return std::equal(found.begin(), found.end(), expected.begin(), expected.end(), [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * std::abs(b);
  });
}

struct Outcome {
  std::vector<double> answer;
  Timing timing;
};

Outcome attempt(const Device& device, const Search& search, const Tuning& tuning) {
  const Trial trial = search.make(tuning);
  trial.run();
  device.synchronize();
  return {trial.answer(), measure(device.stream(), trial.run)};
}

/// Nothing if the device refuses the tuning.
std::optional<Timing> time_rival(const Device& device, const Search& search, const Tuning& rival,
                                 const std::vector<double>& expected) {
  Outcome outcome;
  try {
    outcome = attempt(device, search, rival);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (answers_agree(outcome.answer, expected, search.tolerance)) return outcome.timing;
  throw Error(
      fmt::format("autotune '{}': {} gives another answer than {}; mend the kernel, or raise the tolerance "
                  "if it only rounds differently",
                  search.name, to_string(rival), to_string(search.usual)));
}

}  // namespace

Timing measure(const std::function<double()>& run) {
  run();
  std::vector<double> times;
  for (double total = 0; times.size() < 5 || (times.size() < 21 && total < 0.5); total += times.back())
    times.push_back(run());
  std::sort(times.begin(), times.end());
  const std::size_t last = times.size() - 1;
  const double median = times[last / 2];
  return {median, median > 0 ? (times[last - last / 4] - times[last / 4]) / median : 0};
}

Timing measure(const Stream& stream, const std::function<void()>& enqueue) {
  return measure([&] {
    const Event start = stream.record();
    enqueue();
    return stream.record().seconds_since(start);
  });
}

Tuned autotune(const Device& device, const Search& search) {
  for (const auto& [choice, values] : search.choices) {
    if (!search.usual.contains(choice))
      throw Error(fmt::format("autotune '{}': the choice '{}' has no usual value", search.name, choice));
  }
  constexpr double least_gain = 0.01;
  const Outcome usual = attempt(device, search, search.usual);
  Tuned tuned{search.usual, usual.timing, usual.timing};
  std::set<Tuning> seen{search.usual};
  for (bool improved = true; std::exchange(improved, false);) {
    for (const auto& [choice, values] : search.choices) {
      for (const int value : values) {
        Tuning rival = tuned.best;
        rival[choice] = value;
        if (!seen.insert(rival).second) continue;
        const auto timing = time_rival(device, search, rival, usual.answer);
        if (!timing || timing->seconds * (1 + std::max(least_gain, timing->spread)) >= tuned.timing.seconds)
          continue;
        tuned.best = rival;
        tuned.timing = *timing;
        improved = true;
      }
    }
  }
  tuned.tried = static_cast<int>(seen.size());
  remember(device.traits(), search.name, tuned.best);
  return tuned;
}

Tuning remembered_tuning(const Traits& traits, std::string_view name, Tuning usual) {
  // The machine that records a bundle and the one that runs it must trace the same kernels.
  if (!detail::setting("SENNIT_BUNDLE").empty()) return usual;
  std::ifstream file(backend::cache_location() / tuning_file(traits, name, usual));
  Tuning remembered = usual;
  for (auto& [choice, value] : remembered) file >> value;
  return file && file.get() == '\n' ? remembered : usual;
}

std::string to_string(const Tuning& tuning) {
  std::string text;
  for (const auto& [choice, value] : tuning)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", choice, value);
  return text;
}

}  // namespace sennit
