#include "sennit/kernels/exact_sum.hpp"

#include <fmt/core.h>

#include "sennit/error.hpp"
#include "sums/catalog.hpp"
#include "sums/exact/deposit.hpp"
#include "sums/exact/exact_kernels.hpp"
#include "sums/exact/long_totals.hpp"
#include "sums/exact/rounding.hpp"
#include "sums/rows.hpp"

namespace sennit {
namespace sums {
namespace {

/// So many rows usually show all the exponents of a column.
constexpr i64 sample_rows = 1 << 16;

template <class T>
std::unique_ptr<LongTotals> make_totals(const Stream& stream, bool is_whole, i64 key_count) {
  return std::make_unique<LongTotals>(stream, LongTotals::Kind{std::is_integral_v<T>, parts_of<T>, is_whole},
                                      key_count);
}

StagingPlan plan_for(const LongTotals& totals, const Tuning& tuning) {
  return plan_staging(tuning, totals.sum_count(), totals.layout().width(), sizeof(u32));
}

/// With a queue, where the keys are so many that most rows go to device memory.
StagingPlan plan_by_key(const LongTotals& totals, Tuning tuning) {
  StagingPlan plan = plan_for(totals, tuning);
  if (plan.design.gathering != Gathering::cache || tuning.queued_rows == 0) return plan;
  const int queue = tuning.queued_rows * tuning.group.items;
  tuning.shared_bytes -= i64{queue} * LimbQueue::entry_bytes;
  plan = plan_for(totals, tuning);
  plan.design.queue = queue;
  return plan;
}

/// Updates that miss the device's cache are three times slower, so it pays to read the rows again.
i64 keys_in_a_pass(const LongTotals& totals, const StagingDesign& design) {
  const i64 bytes = totals.cells().size() * i64{sizeof(i64)};
  const i64 passes = design.queue > 0 ? (bytes - 1) / std::max<i64>(design.tuning.cached_bytes, 1) + 1 : 1;
  return passes > design.tuning.max_passes ? totals.sum_count() : (totals.sum_count() + passes - 1) / passes;
}

template <class T>
void add_whole(LongTotals& totals, const Buffer<T>& values, int parts) {
  const Device device = totals.stream().device();
  for_each_launch(values.size(), [&](i64 first, i64 count) {
    totals.expect_rows(count / parts);
    const StagingPlan plan = plan_for(totals, whole_tuning(device));
    const auto& add = tunings::cached(device, parts == 1 ? "real" : "complex",
                                      [&] { return exact_sum_kernel<T>(plan.design, parts); });
    totals.stream().launch(add, plan.groups(count), values.slice(first, count), plan.shape, totals.cells());
  });
}

/// Adds the values that have limbs. If others turn up, makes limbs for them and goes over the rows again.
template <class T>
void add_launch_by_key(LongTotals& totals, const Buffer<u32>& keys, const Buffer<T>& values, int parts) {
  const Stream& stream = totals.stream();
  const Device device = stream.device();
  const Buffer<u64> report = stream.temporary<u64>(1);
  const auto add = [&](u64 starts, u64 done) {
    const StagingPlan plan = plan_by_key(totals, keyed_tuning(device));
    const auto& add_rows = tunings::cached(device, fmt::format("{} {}", plan.design.name(), parts),
                                           [&] { return exact_sum_by_key_kernel<T>(plan.design, parts); });
    const i64 step = keys_in_a_pass(totals, plan.design);
    for (i64 first = 0; first < totals.sum_count(); first += step) {
      const uint2 wanted{u32(first), u32(std::min(step, totals.sum_count() - first))};
      stream.launch(add_rows, plan.groups(keys.size()), keys, values, plan.shape, wanted, totals.cells(),
                    totals.layout().argument(), ulong2{starts, done}, report);
    }
  };
  totals.expect_rows(keys.size());
  const u64 known = totals.layout().starts();
  stream.fill(report, 0);
  add(known, 0);
  if (std::is_integral_v<T>) return;
  const u64 missing = read_one(stream, report);
  if (missing == 0) return;
  totals.expect_starts(missing);
  add(missing, known);
}

template <class T>
void add_by_key(LongTotals& totals, const Buffer<u32>& keys, const Buffer<T>& values, int parts) {
  check_same_length(keys.size(), values.size() / parts);
  const auto add = [&](i64 first, i64 rows) {
    add_launch_by_key(totals, keys.slice(first, rows), values.slice(first * parts, rows * parts), parts);
  };
  const i64 sampled = totals.layout().starts() == 0 && keys.size() > 4 * sample_rows ? sample_rows : 0;
  if (sampled > 0) add(0, sampled);
  for_each_launch(keys.size() - sampled, [&](i64 first, i64 rows) { add(sampled + first, rows); });
}

template <class Result>
void finish(const LongTotals& totals, const Buffer<Result>& results, const Buffer<u64>& divisors,
            u64 divisor) {
  if constexpr (std::is_same_v<Result, i128>) {
    totals.join(results.template as<ulong2>());
  } else {
    totals.round(results.template as<Part<Result>>(), divisors, divisor);
  }
}

template <class Result>
Result whole_result(const LongTotals& totals, u64 divisor) {
  const Buffer<Result> result = totals.stream().temporary<Result>(1);
  finish(totals, result, {}, divisor);
  return read_one(totals.stream(), result);
}

template <class Result>
Buffer<Result> results_by_key(const LongTotals& totals, const Buffer<u64>& divisors = {}) {
  Buffer<Result> results(totals.stream().device(), totals.key_count(), "exact sums");
  finish(totals, results, divisors, 1);
  return results;
}

}  // namespace

std::vector<AnyKernel> exact_sum_kernels(const Traits& traits) {
  return {exact_sum_kernel<double>({tuning_of(tunings::exact_sum(traits), traits)}, 1),
          exact_sum_by_key_kernel<double>({tuning_of(tunings::sums_by_key(traits), traits)}, 1),
          merge_limbs_kernel(),
          carry_limbs_kernel(),
          round_limbs_kernel<double>(),
          join_limbs_kernel()};
}

}  // namespace sums

template <class T>
ExactSum<T>::ExactSum(const Stream& stream) : totals_(sums::make_totals<T>(stream, true, 1)) {}
template <class T>
ExactSum<T>::ExactSum(ExactSum&&) noexcept = default;
template <class T>
ExactSum<T>& ExactSum<T>::operator=(ExactSum&&) noexcept = default;
template <class T>
ExactSum<T>::~ExactSum() = default;

template <class T>
void ExactSum<T>::add(const Buffer<T>& values) {
  sums::add_whole(*totals_, values.template as<sums::Part<T>>(), sums::parts_of<T>);
}

template <class T>
void ExactSum<T>::merge(const ExactSum& other) {
  merge(other.save());
}

template <class T>
std::vector<std::byte> ExactSum<T>::save() const {
  return totals_->save();
}

template <class T>
void ExactSum<T>::merge(std::span<const std::byte> saved) {
  totals_->merge(saved, {});
}

template <class T>
Total<T> ExactSum<T>::total() const {
  return sums::whole_result<Total<T>>(*totals_, 1);
}

template <class T>
Doubles<T> ExactSum<T>::divided_by(i64 divisor) const {
  if (divisor < 0)
    throw Error(fmt::format("exact sum: the divisor is {}, and must not be negative", divisor));
  return sums::whole_result<Doubles<T>>(*totals_, divisor);
}

template <class T>
ExactSumByKey<T>::ExactSumByKey(const Stream& stream, i64 key_count)
    : totals_(sums::make_totals<T>(stream, false, key_count)) {}
template <class T>
ExactSumByKey<T>::ExactSumByKey(ExactSumByKey&&) noexcept = default;
template <class T>
ExactSumByKey<T>& ExactSumByKey<T>::operator=(ExactSumByKey&&) noexcept = default;
template <class T>
ExactSumByKey<T>::~ExactSumByKey() = default;

template <class T>
i64 ExactSumByKey<T>::key_count() const {
  return totals_->key_count();
}

template <class T>
void ExactSumByKey<T>::resize(i64 key_count) {
  totals_->resize(key_count);
}

template <class T>
i64 ExactSumByKey<T>::bytes() const {
  return totals_->bytes();
}

template <class T>
void ExactSumByKey<T>::add(const Buffer<u32>& keys, const Buffer<T>& values) {
  sums::add_by_key(*totals_, keys, values.template as<sums::Part<T>>(), sums::parts_of<T>);
}

template <class T>
void ExactSumByKey<T>::merge(const ExactSumByKey& other) {
  merge(other.save());
}

template <class T>
std::vector<std::byte> ExactSumByKey<T>::save() const {
  return totals_->save();
}

template <class T>
void ExactSumByKey<T>::merge(std::span<const std::byte> saved, std::span<const u32> keys) {
  totals_->merge(saved, keys);
}

template <class T>
Buffer<Total<T>> ExactSumByKey<T>::results() const {
  return sums::results_by_key<Total<T>>(*totals_);
}

template <class T>
Buffer<Doubles<T>> ExactSumByKey<T>::as_doubles() const {
  return sums::results_by_key<Doubles<T>>(*totals_);
}

template <class T>
Buffer<Doubles<T>> ExactSumByKey<T>::divided_by(const Buffer<u64>& divisors) const {
  sums::check_same_length(key_count(), divisors.size());
  return sums::results_by_key<Doubles<T>>(*totals_, divisors);
}

#define SENNIT_INSTANTIATE(T) \
  template class ExactSum<T>; \
  template class ExactSumByKey<T>;
SENNIT_EACH_SCALAR(SENNIT_INSTANTIATE)
SENNIT_INSTANTIATE(std::complex<float>)
SENNIT_INSTANTIATE(std::complex<double>)
#undef SENNIT_INSTANTIATE

}  // namespace sennit
