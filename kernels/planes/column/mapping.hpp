#pragma once

#include <compare>
#include <span>
#include <vector>

#include "planes/column/keys.hpp"

namespace sennit::planes {

inline constexpr int max_segment_bits = 12;

/// A key as a column stores it. Positions are in the same order as keys, so a query never has to decode.
struct Position {
  u64 code = 0;
  u64 residual = 0;

  friend auto operator<=>(const Position&, const Position&) = default;
};

/// The positions that a range of keys covers.
struct PositionRange {
  Position low;
  Position high;
  /// Whether the range holds only some of the keys of its first code, and of its last.
  bool splits_low = false;
  bool splits_high = false;
  /// Whether it reaches the column's lowest key, and its highest.
  bool from_start = false;
  bool to_end = false;
};

/// Splits keys into codes and residuals, piecewise linearly. The high bits of a code number a *segment* of
/// the keys, and its `fine_bits()` low bits number equal buckets in that segment. Short segments where the
/// data is dense keep buckets evenly filled; with one segment this is "subtract a base, and shift".
class Mapping {
public:
  /// The segments are in order and apart, and `bits` is enough to number them. Bits that would add nothing
  /// are dropped.
  Mapping(std::vector<KeyRange> segments, int bits);

  const std::vector<KeyRange>& segments() const { return segments_; }
  int bits() const { return bits_; }
  int fine_bits() const { return fine_bits_; }
  /// The most bits that a residual has.
  int residual_bits() const { return residual_bits_; }
  /// The bits of the residuals in one segment.
  int shift(std::size_t segment) const;

  /// With so many bits, each of its buckets holds whole buckets of this one, or lies inside one.
  Mapping with_bits(int bits) const;

  /// Nothing if no segment holds one of `keys`.
  std::optional<PositionRange> positions_of(KeyRange keys) const;
  Position position_in(std::size_t segment, u64 key) const;
  /// The keys of a bucket, for codes of fewer than 64 bits. A code that no key has gets some of the column's.
  KeyRange keys_of(u64 code) const;

private:
  std::vector<KeyRange> segments_;
  int bits_ = 0;
  int fine_bits_ = 0;
  int residual_bits_ = 0;
};

/// How many bits it takes to number `count` things.
int bits_to_number(std::size_t count);

/// Divides `extent`, which holds all of a column's keys, so that no bucket with several keys is crowded by
/// `sample`, which is sorted. The segments cover `extent` without gaps.
std::vector<KeyRange> choose_segments(std::span<const u64> sample, KeyRange extent, int bits);

/// The bits to allow a column whose owner leaves the choice open.
int default_bits(KeyRange extent);

}  // namespace sennit::planes
