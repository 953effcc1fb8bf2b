#pragma once

#include "derivatives/sums/sums.hpp"

namespace sennit::derivatives {

/// Where an access goes in one launch, in bytes: `first`, plus each counter times its stride.
struct Places {
  Id access;
  Wide first = 0;
  /// Without the counters that stay at 0, or make no difference.
  std::map<Counter, Wide> strides;
  /// The coordinates, and the phase and the loops that the access is in.
  std::map<Counter, Wide> counts;
  /// If not, the index is clamped or wraps around, and this says where it mostly goes.
  bool is_exact = true;
  /// Whether it is also in a loop whose rounds the launch does not decide.
  bool is_in_other_loop = false;
  bool is_conditional = false;
};

/// Reads indices as linear functions, with the values of one launch for all that is not a counter.
class PlaceFinder {
public:
  PlaceFinder(const Work& work, const Nesting& nesting, const LaunchShape& shape);

  std::optional<Places> places_of(Id access);

private:
  struct Linear {
    Wide constant = 0;
    std::map<Counter, Wide> slopes;
    /// How many of the value's low bits this is sure to have.
    int bits = 64;
  };

  std::optional<Bits> fixed(Id id);
  bool is_shared_out(Id region);
  std::optional<Wide> count_of(Id region);
  std::optional<Linear> linear(Id id);
  std::optional<Linear> find_linear(Id id);
  std::optional<Linear> guess(const Instruction& each);

  const Work& work_;
  const Kernel& code_;
  const Nesting& nesting_;
  const LaunchShape& shape_;
  std::map<Id, std::optional<Bits>> fixed_;
  std::map<Id, std::optional<Linear>> linear_;
};

/// Which parameters a `PlaceFinder` may look at.
std::vector<bool> find_shaping_parameters(const Work& work);

/// Rounds down, also below zero.
constexpr Wide floor_quotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }
constexpr Wide floor_remainder(Wide a, Wide b) { return a - b * floor_quotient(a, b); }
constexpr Wide magnitude(Wide a) { return a < 0 ? -a : a; }

}  // namespace sennit::derivatives
