#include "planes/column/mapping.hpp"

#include <algorithm>
#include <bit>

namespace sennit::planes {
namespace {

int width_of(const KeyRange& keys) { return static_cast<int>(std::bit_width(keys.high - keys.low)); }

/// A key of the sample, and how often it was drawn.
struct Tally {
  u64 key;
  i64 count;
};

/// The ends of the extent take part even if the sample missed them, as it will miss most outliers.
std::vector<Tally> tally(std::span<const u64> sample, KeyRange extent) {
  std::vector<Tally> tallies{{extent.low, 0}};
  for (const u64 key : sample) {
    if (key != tallies.back().key) tallies.push_back({key, 0});
    ++tallies.back().count;
  }
  if (tallies.back().key != extent.high) tallies.push_back({extent.high, 0});
  return tallies;
}

/// Neighbouring keys of the sample that are to share a segment.
struct Run {
  KeyRange keys;
  i64 count;
};

/// Runs of at most `quota` samples. A key that exceeds it alone has a run to itself.
std::vector<Run> runs_within(std::span<const Tally> tallies, i64 quota) {
  std::vector<Run> runs;
  for (const Tally& next : tallies) {
    if (runs.empty() || runs.back().count + next.count > quota) runs.push_back({{next.key, next.key}, 0});
    runs.back().keys.high = next.key;
    runs.back().count += next.count;
  }
  return runs;
}

/// At most `room` segments with as few samples each as can be.
std::vector<KeyRange> even_segments(std::span<const Tally> tallies, i64 samples, std::size_t room) {
  i64 quota = tallies.size() <= room ? 0 : samples;
  for (i64 too_low = 0; quota - too_low > 1;) {
    const i64 middle = (too_low + quota) / 2;
    (runs_within(tallies, middle).size() <= room ? quota : too_low) = middle;
  }
  const std::vector<Run> runs = runs_within(tallies, quota);

  // Keys that the sample missed lie in the gaps. They are kept away from a frequent key, whose rows would all
  // be in doubt if it shared its bucket.
  const auto is_frequent = [&](const Run& run) { return run.count > quota; };
  std::size_t spare = room - runs.size();
  std::vector<KeyRange> segments{runs.front().keys};
  for (std::size_t i = 1; i < runs.size(); ++i) {
    const KeyRange gap{runs[i - 1].keys.high + 1, runs[i].keys.low - 1};
    KeyRange next = runs[i].keys;
    if (!is_frequent(runs[i])) {
      next.low = gap.low;
    } else if (is_frequent(runs[i - 1]) && !gap.empty() && spare > 0) {
      segments.push_back(gap);
      --spare;
    } else {
      segments.back().high = gap.high;
    }
    segments.push_back(next);
  }
  return segments;
}

/// The most samples in a bucket that holds more than one key.
i64 largest_crowd(const Mapping& mapping, std::span<const Tally> tallies) {
  i64 largest = 0;
  i64 crowd = 0;
  u64 crowded_code = 0;
  std::size_t segment = 0;
  for (const Tally& next : tallies) {
    while (next.key > mapping.segments()[segment].high) ++segment;
    if (mapping.shift(segment) == 0) continue;
    const u64 code = mapping.position_in(segment, next.key).code;
    crowd = (code == crowded_code ? crowd : 0) + next.count;
    crowded_code = code;
    largest = std::max(largest, crowd);
  }
  return largest;
}

}  // namespace

int bits_to_number(std::size_t count) { return static_cast<int>(std::bit_width(count - 1)); }

Mapping::Mapping(std::vector<KeyRange> segments, int bits) : segments_(std::move(segments)) {
  const int segment_bits = bits_to_number(segments_.size());
  int widest = 0;
  for (const KeyRange& segment : segments_) widest = std::max(widest, width_of(segment));
  bits_ = std::clamp(segment_bits + widest, 1, bits);
  fine_bits_ = bits_ - segment_bits;
  residual_bits_ = std::max(widest - fine_bits_, 0);
}

int Mapping::shift(std::size_t segment) const {
  return std::max(width_of(segments_[segment]) - fine_bits_, 0);
}

Mapping Mapping::with_bits(int bits) const {
  const int merged_bits = std::max(bits_to_number(segments_.size()) - bits, 0);
  std::vector<KeyRange> merged;
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    if (i >> merged_bits == merged.size()) merged.push_back(segments_[i]);
    merged.back().high = segments_[i].high;
  }
  return {merged, bits};
}

Position Mapping::position_in(std::size_t segment, u64 key) const {
  const u64 offset = key - segments_[segment].low;
  const int low = shift(segment);
  const u64 first_code = segment == 0 ? 0 : u64{segment} << fine_bits_;
  return {first_code | (low < 64 ? offset >> low : 0), offset & low_bits(low)};
}

KeyRange Mapping::keys_of(u64 code) const {
  const std::size_t segment = std::min<u64>(code >> fine_bits_, segments_.size() - 1);
  const auto [low, high] = segments_[segment];
  const u64 first = low + std::min((code & low_bits(fine_bits_)) << shift(segment), high - low);
  return {first, first + std::min(low_bits(shift(segment)), high - first)};
}

std::optional<PositionRange> Mapping::positions_of(KeyRange keys) const {
  const auto count_while = [&](const auto& test) {
    return static_cast<std::size_t>(std::ranges::partition_point(segments_, test) - segments_.begin());
  };
  const std::size_t first = count_while([&](const KeyRange& segment) { return segment.high < keys.low; });
  const std::size_t end = count_while([&](const KeyRange& segment) { return segment.low <= keys.high; });
  if (keys.empty() || first >= end) return std::nullopt;

  const std::size_t last = end - 1;
  const Position low = position_in(first, std::max(keys.low, segments_[first].low));
  const Position high = position_in(last, std::min(keys.high, segments_[last].high));
  return PositionRange{
      .low = low,
      .high = high,
      .splits_low = low.residual != 0,
      .splits_high = keys.high < segments_[last].high && high.residual != low_bits(shift(last)),
      .from_start = keys.low <= segments_.front().low,
      .to_end = keys.high >= segments_.back().high};
}

std::vector<KeyRange> choose_segments(std::span<const u64> sample, KeyRange extent, int bits) {
  const std::vector<Tally> tallies = tally(sample, extent);
  const i64 samples = std::ssize(sample);
  const int most_bits = std::min(bits, max_segment_bits);
  const std::size_t most_segments = std::size_t{1} << most_bits;

  // Few keys, far apart: a segment for each makes a dictionary, which needs the fewest planes and no
  // residuals.
  const bool has_few_keys = 2 * tallies.size() <= most_segments;
  if (has_few_keys && bits_to_number(tallies.size()) + 1 < width_of(extent))
    return even_segments(tallies, samples, most_segments);

  // Fewer segments pack faster, so take the fewest that leave no bucket with three times its share. The
  // sample cannot tell smaller crowds than `noise` from chance.
  constexpr i64 noise = 8;
  const i64 tolerated = std::max(3 * samples >> std::min(bits, 62), noise);
  std::vector<KeyRange> segments{extent};
  for (int segment_bits = 0; segment_bits < most_bits;) {
    if (largest_crowd(Mapping(segments, bits), tallies) <= tolerated) break;
    segment_bits = std::min(segment_bits + 3, most_bits);
    segments = even_segments(tallies, samples, std::size_t{1} << segment_bits);
  }
  return segments;
}

int default_bits(KeyRange extent) {
  // A plane costs an eighth of a byte a row, and a row in doubt 100 to 300. With two buckets in doubt,
  // the sum is least at about 11 bits; up to 12 are worth it if they leave no residuals at all.
  constexpr int usual = 11;
  constexpr int most = 12;
  return width_of(extent) <= most ? most : usual;
}

}  // namespace sennit::planes
