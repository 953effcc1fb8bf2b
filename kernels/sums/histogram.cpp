#include "sennit/kernels/histogram.hpp"

#include <fmt/core.h>

#include <cmath>

#include "sennit/error.hpp"
#include "sums/catalog.hpp"
#include "sums/rows.hpp"
#include "sums/tally.hpp"

namespace sennit {
namespace sums {
namespace {

/// Arithmetic can only guess the bin of a value near an edge, but it does find the nearest edge, and one
/// comparison with that settles it. `scale` holds low, high, width and 1 / width.
Val<u32> bin_of(Val<double> x, Val<double4> scale, Val<u32> bin_count) {
  constexpr double rounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  const Val<double> shifted = (x - scale.x) * scale.w + rounder;
  const Val<double> edge = scale.x + (shifted - rounder) * scale.z;
  const Val<u32> bin = cast<u32>(bit_cast<u64>(shifted)) - cast<u32>(x < edge);
  return select((x >= scale.x) & (x <= scale.y), min(bin, bin_count - 1), bin_count);
}

template <class T>
auto histogram_kernel(const StagingDesign& design) {
  const Tuning& tuning = design.tuning;
  return kernel("histogram", tuning.group,
                [&](Group g, In<T> values, Val<double4> scale, Val<uint4> shape, InOut<u64> counts) {
                  const Tally<u32, u64> tally(g, design, shape, Combine::add, counts);
                  g.each([&](Val<i32> item) {
                    const Val<u32> copy = tally.copy_for(item);
                    const int length = chunk_length(tuning, std::max<int>(sizeof(T), 2));
                    walk_rows(g, tally.reader(item), tuning, values.size(), length, [&](const Reach& reach) {
                      for (const Val<T>& value : load(g, values, reach))
                        tally.update(bin_of(cast<double>(value), scale, shape.x), copy, 1);
                    });
                  });
                  tally.drain();
                },
                {.labels = {"values", "scale", "shape", "counts"}});
}

}  // namespace

std::vector<AnyKernel> histogram_kernels(const Traits& traits) {
  return {histogram_kernel<float>({keyed_tuning(traits), false})};
}

}  // namespace sums

Bins::Bins(double low, double high, i64 count) : low_(low), high_(high), count_(count) {
  const auto refuse = [&](std::string_view why) {
    throw Error(fmt::format("histogram: cannot make {} bins from {} to {}: {}", count, low, high, why));
  };
  if (count < 1 || count > sums::max_key_count) refuse(fmt::format("use 1 to {} bins", sums::max_key_count));
  if (!std::isfinite(high - low)) refuse("the limits and their difference must be finite");
  if (low >= high) refuse("the lower limit must be below the upper");
  // Rounding must move an edge by less than half a bin.
  if (width() < std::max({0x1p-49 * std::abs(low), 0x1p-49 * std::abs(high), 0x1p-1022}))
    refuse("doubles cannot tell their edges apart; use fewer bins or a wider range");
}

template <class T>
void add_to_histogram(const Stream& stream, const Buffer<T>& values, const Bins& bins,
                      const Buffer<u64>& counts) {
  if (counts.size() != bins.count()) {
    throw Error(fmt::format("histogram: there are {} counts for {} bins; pass one for each", counts.size(),
                            bins.count()));
  }
  const Device device = stream.device();
  const auto plan = sums::plan_staging(sums::keyed_tuning(device.traits()), bins.count(), 1, sizeof(u32));
  const auto& count_values = device.cached(plan.design.is_cache ? "cache" : "whole",
                                           [&] { return sums::histogram_kernel<T>(plan.design); });
  const double4 scale{bins.low(), bins.high(), bins.width(), 1 / bins.width()};
  sums::for_each_launch(values.size(), [&](i64 first, i64 rows) {
    stream.launch(count_values, plan.groups(rows), values.slice(first, rows), scale, plan.shape, counts);
  });
}

#define SENNIT_INSTANTIATE(T) \
  template void add_to_histogram(const Stream&, const Buffer<T>&, const Bins&, const Buffer<u64>&);
SENNIT_EACH_SCALAR(SENNIT_INSTANTIATE)
#undef SENNIT_INSTANTIATE

}  // namespace sennit
