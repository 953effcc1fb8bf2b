#pragma once

#include "sennit/buffer.hpp"

namespace sennit {

/// `count` bins of equal width from `low` to `high`. Each holds its lower edge, and the last its upper too.
class Bins {
public:
  /// Throws unless the range is finite, and wide enough for doubles to tell its edges apart.
  Bins(double low, double high, i64 count);

  double low() const { return low_; }
  double high() const { return high_; }
  i64 count() const { return count_; }
  double width() const { return (high_ - low_) / static_cast<double>(count_); }
  /// Where bin `i` starts, for i from 0 to `count()`: the very number that values are compared with.
  double edge(i64 i) const { return i == count_ ? high_ : low_ + static_cast<double>(i) * width(); }

private:
  double low_;
  double high_;
  i64 count_;
};

/// Adds to `counts[i]` the number of values in bin i. NaN and values outside the bins are left out.
/// T is an integer type, float or double; values are compared as doubles.
template <class T>
void add_to_histogram(const Stream& stream, const Buffer<T>& values, const Bins& bins,
                      const Buffer<u64>& counts);

/// The number of values in each bin.
template <class T>
Buffer<u64> histogram(const Stream& stream, const Buffer<T>& values, const Bins& bins) {
  Buffer<u64> counts(stream.device(), bins.count(), "histogram");
  stream.fill(counts, 0);
  add_to_histogram(stream, values, bins, counts);
  return counts;
}

}  // namespace sennit
