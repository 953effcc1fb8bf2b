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

/// Times `run`, which does the work once and returns its seconds. After one run to warm up, it is repeated 21
/// times, or at least 5 if half a second does not allow that.
Timing measure(const std::function<double()>& run);
/// The same for the work that `enqueue` gives `stream`, by the device's clock.
Timing measure(const Stream& stream, const std::function<void()>& enqueue);

/// Host values that change a kernel's speed and not its answer, by name.
using Tuning = std::map<std::string, int>;

/// A kernel made with one tuning, on data of the size that matters.
struct Trial {
  /// Gives the work to the device's own stream.
  std::function<void()> run;
  /// After a run, its result or a digest of it.
  std::function<std::vector<double>()> answer;
};

struct Search {
  /// What the result is remembered under.
  std::string name;
  /// Where the search starts. Its answer is the one that others must give.
  Tuning usual;
  /// The values to try for each name.
  std::map<std::string, std::vector<int>> choices;
  /// If this or the trial throws an Error, as it does for a group too large, that tuning is passed over.
  std::function<Trial(const Tuning&)> make;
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
Tuned autotune(const Device& device, const Search& search);

/// `usual`, with the values that `autotune` has remembered under `name`, if any.
Tuning remembered_tuning(const Traits& traits, std::string_view name, Tuning usual);

/// "items=256 rows=4"
std::string to_string(const Tuning& tuning);

}  // namespace sennit
