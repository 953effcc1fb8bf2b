// The counters of an access are the digits of a number with mixed radices, if each stride is beyond the reach
// of the smaller ones. Accesses that differ only in their first byte then meet if that difference is one of
// two such numbers.

#include "derivatives/sums/owners.hpp"

#include <algorithm>

namespace sennit::derivatives {
namespace {

/// Floats are aligned to this, and it is the size of the smallest.
constexpr int word_bytes = 4;
/// Each pair is compared.
constexpr std::size_t most_words = 256;

struct Digit {
  Wide stride;
  Wide count;
  /// Which coordinate, or 0 for any loop.
  Counter role;

  auto operator<=>(const Digit&) const = default;
};

/// Whether two settings of the digits, whose strides rise, can differ by `distance`.
bool can_differ_by(std::span<const Digit> digits, Wide distance) {
  if (digits.empty()) return distance == 0;
  const Digit& top = digits.back();
  const Wide below = floor_quotient(distance, top.stride);
  return std::ranges::any_of(std::array{below, below + 1}, [&](Wide steps) {
    return magnitude(steps) < top.count &&
           can_differ_by(digits.first(digits.size() - 1), distance - steps * top.stride);
  });
}

}  // namespace

std::optional<Ownership> find_owners(const Kernel& kernel, std::span<const Places> accesses) {
  std::optional<std::vector<Digit>> common;
  std::set<Wide> words;
  bool is_once = true;
  bool is_sure = true;
  for (const Places& places : accesses) {
    if (!places.is_exact) return std::nullopt;
    std::vector<Digit> digits;
    Wide lowest = places.first;
    for (const auto& [counter, count] : places.counts) {
      const auto stride = places.strides.find(counter);
      if (stride != places.strides.end()) {
        digits.push_back({magnitude(stride->second), count, std::min<Counter>(counter, 0)});
        lowest += std::min<Wide>(stride->second, 0) * (count - 1);
        if (counter < 0 && stride->second < 0) digits.back().role += index_of_phase;  // it has other owners
      } else if (count > 1) {
        if (counter < 0) return std::nullopt;
        is_once = false;
      }
    }
    std::ranges::sort(digits);
    if (common && digits != *common) return std::nullopt;
    common = digits;
    for (int at = 0; at < bytes_accessed(kernel[places.access]); at += word_bytes)
      is_once = words.insert(lowest + at).second && is_once;
    is_once = is_once && !places.is_in_other_loop;
    is_sure = is_sure && !places.is_conditional;
  }
  if (!common || words.size() > most_words) return std::nullopt;

  Wide reach = 0;
  Wide settings = 1;
  for (const Digit& digit : *common) {
    if (digit.stride <= reach) return std::nullopt;
    reach += digit.stride * (digit.count - 1);
    settings *= digit.count;
  }
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (std::any_of(words.begin(), word, [&](Wide lower) { return can_differ_by(*common, *word - lower); }))
      return std::nullopt;
  }
  return Ownership{is_once, is_once && is_sure ? settings * std::ssize(words) * word_bytes : 0};
}

}  // namespace sennit::derivatives
