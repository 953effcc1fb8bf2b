#include "sennit/kernels/by_key.hpp"

#include <fmt/core.h>

#include "sums/catalog.hpp"
#include "sums/rows.hpp"
#include "sums/tally.hpp"

namespace sennit {
namespace sums {
namespace {

auto count_kernel(const StagingDesign& design) {
  const Tuning& tuning = design.tuning;
  return kernel("count_by_key", tuning.group,
                [&](Group g, In<u32> keys, Val<uint4> shape, InOut<u64> counts) {
                  const Tally<u32, u64> tally(g, design, shape, Combine::add, counts);
                  g.each([&](Val<i32> item) {
                    const Val<u32> copy = tally.copy_for(item);
                    const int length = chunk_length(tuning, sizeof(u32));
                    walk_rows(g, tally.reader(item), tuning, keys.size(), length, [&](const Reach& reach) {
                      tally.look_ahead(keys, reach, 1);
                      for (const Val<u32>& key : load(g, keys, reach)) tally.update(key, copy, 1);
                    });
                  });
                  tally.drain();
                },
                {.labels = {"keys", "shape", "counts"}});
}

template <class T, class Result>
auto combine_kernel(const StagingDesign& design, Combine combine, int parts) {
  constexpr std::array names{"fast_sum_by_key", "min_by_key", "max_by_key"};
  return kernel(names.at(static_cast<int>(combine)), design.tuning.group,
                [&](Group g, In<u32> keys, In<T> values, Val<uint4> shape, InOut<Result> results) {
                  Tally<Result> tally(g, design, shape, combine, results);
                  tally.share_out(keys, parts);
                  g.each([&](Val<i32> item) {
                    const Val<u32> copy = tally.copy_for(item);
                    const int length = keyed_chunk_length<T>(design.tuning, parts);
                    walk_rows(g, tally.reader(item), design.tuning, keys.size(), length,
                              [&](const Reach& reach) {
                                tally.look_ahead(keys, reach, parts);
                                std::vector<Keyed<T>> rows = load_keyed(g, keys, values, reach, parts);
                                for (Keyed<T>& row : rows) row.key = tally.located(row.key, copy);
                                for (const Keyed<T>& row : rows)
                                  tally.update(row.key, copy, cast<Result>(row.value));
                              });
                  });
                  tally.drain();
                },
                {.labels = {"keys", "values", "shape", "results"}});
}

/// Items that add doubles at one cell must take turns, which is slow for a hot key with few copies. A slice
/// would have only one, where a cache has several.
StagingPlan plan_fast_sums(const Device& device, i64 key_count, i64 rows) {
  Tuning tuning = keyed_tuning(device);
  tuning.max_slices = 1;
  StagingPlan plan = with_shares(plan_tally(tuning, key_count, sizeof(double), rows), sizeof(double));
  const bool lacks_copies = plan.design.gathering != Gathering::by_shares && plan.shape.z <= 2;
  if (tuning.group.items > 1 && lacks_copies) plan.design.adding = Adding::by_exchange;
  return plan;
}

template <class T, class Result>
void combine_by_key(const Stream& stream, Combine combine, const Buffer<u32>& keys, const Buffer<T>& values,
                    const Buffer<Result>& results, int parts = 1) {
  check_same_length(keys.size(), values.size() / parts);
  const Device device = stream.device();
  const auto plan = combine == Combine::add
                        ? plan_fast_sums(device, results.size(), values.size())
                        : plan_tally(keyed_tuning(device), results.size(), sizeof(Result), values.size());
  const auto& combine_rows =
      tunings::cached(device, fmt::format("{} {} {}", plan.design.name(), static_cast<int>(combine), parts),
                      [&] { return combine_kernel<T, Result>(plan.design, combine, parts); });
  tally_rows(stream, plan, combine, keys.size(), results,
             [&](i64 first, i64 rows, i64 groups, const Buffer<Result>& to) {
               stream.launch(combine_rows, groups, keys.slice(first, rows),
                             values.slice(first * parts, rows * parts), plan.shape, to);
             });
}

/// Fills `storage` from element `kept` up to `size`, in new memory if it is too small.
template <class T>
void extend(const Stream& stream, Buffer<T>& storage, i64 kept, i64 size, const T& empty) {
  if (size > storage.size()) {
    const Buffer<T> larger(stream.device(), grown_capacity(storage.size(), size), "results by key");
    if (kept > 0) stream.copy(storage.slice(0, kept), larger.slice(0, kept));
    storage = larger;
  }
  stream.fill(storage.slice(kept, size - kept), empty);
}

}  // namespace

std::vector<AnyKernel> by_key_kernels(const Traits& traits) {
  const Tuning tuning = tuning_of(tunings::sums_by_key(traits), traits);
  return {count_kernel({tuning}), combine_kernel<double, double>({tuning, Gathering::cache}, Combine::add, 1),
          combine_kernel<i32, i32>({tuning}, Combine::min, 1),
          combine_kernel<float, float>({tuning}, Combine::max, 1)};
}

}  // namespace sums

using sums::Combine;

template <class Result>
ResultsByKey<Result>::ResultsByKey(Stream stream, i64 key_count, Result empty)
    : stream_(std::move(stream)), empty_(empty) {
  resize(key_count);
}

template <class Result>
void ResultsByKey<Result>::resize(i64 key_count) {
  sums::check_key_count(key_count);
  if (key_count > key_count_) sums::extend(stream_, storage_, key_count_, key_count, empty_);
  key_count_ = key_count;
}

void CountByKey::add(const Buffer<u32>& keys) {
  const Device device = stream().device();
  const auto plan = sums::plan_tally(sums::keyed_tuning(device), key_count(), sizeof(u32), keys.size());
  const auto& count_keys =
      tunings::cached(device, plan.design.name(), [&] { return sums::count_kernel(plan.design); });
  sums::tally_rows(stream(), plan, Combine::add, keys.size(), results(),
                   [&](i64 first, i64 rows, i64 groups, const Buffer<u64>& to) {
                     stream().launch(count_keys, groups, keys.slice(first, rows), plan.shape, to);
                   });
}

template <class T>
void FastSumByKey<T>::add(const Buffer<u32>& keys, const Buffer<T>& values) {
  sums::combine_by_key(this->stream(), Combine::add, keys, values.template as<sums::Part<T>>(),
                       this->results().template as<double>(), sums::parts_of<T>);
}

template <class T>
MinByKey<T>::MinByKey(const Stream& stream, i64 key_count)
    : ResultsByKey<T>(stream, key_count, sums::identity_of<T>(Combine::min)) {}

template <class T>
void MinByKey<T>::add(const Buffer<u32>& keys, const Buffer<T>& values) {
  sums::combine_by_key(this->stream(), Combine::min, keys, values, this->results());
}

template <class T>
MaxByKey<T>::MaxByKey(const Stream& stream, i64 key_count)
    : ResultsByKey<T>(stream, key_count, sums::identity_of<T>(Combine::max)) {}

template <class T>
void MaxByKey<T>::add(const Buffer<u32>& keys, const Buffer<T>& values) {
  sums::combine_by_key(this->stream(), Combine::max, keys, values, this->results());
}

#define SENNIT_INSTANTIATE(T)     \
  template class ResultsByKey<T>; \
  template class MinByKey<T>;     \
  template class MaxByKey<T>;
SENNIT_EACH_SCALAR(SENNIT_INSTANTIATE)
#undef SENNIT_INSTANTIATE

template class ResultsByKey<std::complex<double>>;
template class FastSumByKey<float>;
template class FastSumByKey<double>;
template class FastSumByKey<std::complex<float>>;
template class FastSumByKey<std::complex<double>>;

}  // namespace sennit
