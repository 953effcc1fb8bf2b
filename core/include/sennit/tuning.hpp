#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sennit/device.hpp"

// Timing work on a device, and searching for the fastest way to do it.
namespace sennit {

struct Timing {
  /// The median.
  double seconds = 0;
  /// The distance between the quartiles, as a share of the median.
  double spread = 0;
};

/// Does some work once, and returns the seconds that it took.
using Timed = std::function<double()>;

/// The work that `enqueue` gives `stream`, by the device's clock.
Timed timed_on(const Stream& stream, std::function<void()> enqueue);
/// By the host's clock, so `work` must wait for any device that it uses.
Timed timed_on_host(std::function<void()> work);

/// After one run to warm up, `run` is repeated 21 times; slow work fewer times, but at least 5.
Timing measure(const Timed& run);
/// The same for rivals, which take turns, so that a change in the machine's speed falls on all alike.
std::vector<Timing> measure_in_turns(const std::vector<Timed>& rivals);

/// Host values that change a kernel's speed and not its answer, by name.
using Tuning = std::map<std::string, int>;

/// A kernel made with one tuning, on data of the size that matters.
struct TuningTrial {
  /// Gives the work to the device's own stream.
  std::function<void()> run;
  /// After a run, its result or a digest of it.
  std::function<std::vector<double>()> answer;
};

struct TuningSearch {
  /// What the result is remembered under.
  std::string name;
  /// Where the search starts. Its answer is the one that others must give.
  Tuning usual;
  /// The values to try for each name.
  std::map<std::string, std::vector<int>> choices;
  /// If this or the trial throws an Error, as it does for a group too large, that tuning is passed over.
  /// Up to three trials exist at a time.
  std::function<TuningTrial(const Tuning&)> make;
  /// How far answers may differ, as a share of their size.
  double tolerance = 0;
};

struct Tuned {
  Tuning best;
  Timing timing;
  Timing usual_timing;
  int tried = 0;
};

/// Changes one choice at a time for as long as that gains more than noise, and remembers the best in the
/// kernel cache for devices with these traits. Throws if a tuning gives another answer.
Tuned autotune(const Device& device, const TuningSearch& search);

/// `usual`, with the values that `autotune` has remembered under `name`, if any.
Tuning remembered_tuning(const Traits& traits, std::string_view name, Tuning usual);

/// "items=256 rows=4"
std::string to_string(const Tuning& tuning);

}  // namespace sennit
