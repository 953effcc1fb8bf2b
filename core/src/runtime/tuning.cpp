#include "sennit/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <numeric>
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

struct Attempt {
  Timed run;
  std::vector<double> answer;
};

Attempt attempt(const Device& device, const TuningSearch& search, const Tuning& tuning) {
  const TuningTrial trial = search.make(tuning);
  trial.run();
  device.synchronize();
  return {timed_on(device.stream(), trial.run), trial.answer()};
}

/// Nothing if the device refuses the tuning.
std::optional<Timed> try_rival(const Device& device, const TuningSearch& search, const Tuning& rival,
                               const std::vector<double>& expected) {
  Attempt made;
  try {
    made = attempt(device, search, rival);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (answers_agree(made.answer, expected, search.tolerance)) return made.run;
  throw Error(
      fmt::format("autotune '{}': {} gives another answer than {}; mend the kernel, or raise the tolerance "
                  "if it only rounds differently",
                  search.name, to_string(rival), to_string(search.usual)));
}

bool is_faster(const Timed& rival, const Timed& best) {
  constexpr double least_gain = 0.01;
  const std::vector<Timing> timings = measure_in_turns({rival, best});
  const double noise = std::max(least_gain, (timings[0].spread + timings[1].spread) / 2);
  return timings[0].seconds * (1 + noise) < timings[1].seconds;
}

bool are_enough(const std::vector<double>& times) {
  constexpr double enough_seconds = 0.25;
  return times.size() >= (std::accumulate(times.begin(), times.end(), 0.0) < enough_seconds ? 21 : 5);
}

Timing summarise(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const std::size_t last = times.size() - 1;
  const double median = times[last / 2];
  return {median, median > 0 ? (times[last - last / 4] - times[last / 4]) / median : 0};
}

}  // namespace

Timed timed_on(const Stream& stream, std::function<void()> enqueue) {
  return [stream, enqueue = std::move(enqueue)] {
    const Event start = stream.record();
    enqueue();
    return stream.record().seconds_since(start);
  };
}

Timed timed_on_host(std::function<void()> work) {
  return [work = std::move(work)] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

Timing measure(const Timed& run) { return measure_in_turns({run}).front(); }

std::vector<Timing> measure_in_turns(const std::vector<Timed>& rivals) {
  for (const Timed& run : rivals) run();
  std::vector<std::vector<double>> times(rivals.size());
  while (!std::all_of(times.begin(), times.end(), are_enough)) {
    for (std::size_t i = 0; i < rivals.size(); ++i) {
      if (!are_enough(times[i])) times[i].push_back(rivals[i]());
    }
  }
  std::vector<Timing> timings(rivals.size());
  std::transform(times.begin(), times.end(), timings.begin(), summarise);
  return timings;
}

Tuned autotune(const Device& device, const TuningSearch& search) {
  for (const auto& [choice, values] : search.choices) {
    if (!search.usual.contains(choice))
      throw Error(fmt::format("autotune '{}': the choice '{}' has no usual value", search.name, choice));
  }
  const Attempt usual = attempt(device, search, search.usual);
  Tuned tuned{search.usual};
  Timed best = usual.run;
  std::set<Tuning> seen{search.usual};
  for (bool improved = true; std::exchange(improved, false);) {
    for (const auto& [choice, values] : search.choices) {
      for (const int value : values) {
        Tuning rival = tuned.best;
        rival[choice] = value;
        if (!seen.insert(rival).second) continue;
        const auto run = try_rival(device, search, rival, usual.answer);
        if (!run || !is_faster(*run, best)) continue;
        tuned.best = rival;
        best = *run;
        improved = true;
      }
    }
  }
  // Timed afresh, since the timing that won a search is partly luck.
  const bool has_changed = tuned.best != search.usual;
  const auto timings = measure_in_turns(has_changed ? std::vector{best, usual.run} : std::vector{best});
  tuned.timing = timings.front();
  tuned.usual_timing = timings.back();
  if (tuned.timing.seconds >= tuned.usual_timing.seconds)
    tuned = {search.usual, timings.back(), timings.back()};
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
