#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>

#include "sums/data.hpp"
#include "support/cuda_peer.cuh"

namespace sennit::bench {
namespace {

template <class T>
std::shared_ptr<T> repeated(const std::vector<T>& rows) {
  const auto all = cuda_array<T>(gpu_rows);
  check(cudaMemcpy(all.get(), rows.data(), period * sizeof(T), cudaMemcpyHostToDevice));
  for (std::int64_t done = period; done < gpu_rows; done *= 2)
    check(cudaMemcpy(all.get() + done, all.get(), done * sizeof(T), cudaMemcpyDeviceToDevice));
  return all;
}

/// Times `call(scratch, bytes)`, with the scratch memory that it asks for made beforehand.
template <class Call>
Timed with_scratch(Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const auto scratch = cuda_array<char>(bytes);
  return [=]() mutable { return time_on_cuda([&] { check(call(scratch.get(), bytes)); }); };
}

Timed inexact_sum(int decades) {
  const auto values = repeated(values_over(decades));
  const auto sum = cuda_array<double>(1);
  return with_scratch([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, values.get(), sum.get(), int{gpu_rows});
  });
}

Timed histogram(int bins) {
  const auto values = repeated(fractions());
  const auto counts = cuda_array<unsigned>(bins);
  return with_scratch([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, values.get(), counts.get(), bins + 1, 0.0f,
                                               1.0f, int{gpu_rows});
  });
}

__global__ void add_rows(const unsigned* __restrict__ keys, const double* __restrict__ values, double* sums) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&sums[keys[row]], values[row]);
}

Timed plain_atomics(Keys set) {
  const auto keys = repeated(keys_of(set));
  const auto values = repeated(values_over(12));
  const auto sums = cuda_array(std::vector<double>(set.count));
  return [=] {
    return time_on_cuda([&] { add_rows<<<gpu_rows / 256, 256>>>(keys.get(), values.get(), sums.get()); });
  };
}

[[maybe_unused]] const bool added = [] {
  for (const int decades : decade_counts)
    add({sum_name(decades), "cuda", "CUB's inexact sum", gpu_rows, "values",
         [=] { return inexact_sum(decades); }});
  for (const int bins : bin_counts)
    add({histogram_name(bins), "cuda", "CUB", gpu_rows, "values", [=] { return histogram(bins); }});
  for (const Keys keys : key_sets)
    add({by_key_name("fast_sum", keys), "cuda", "atomicAdd", gpu_rows, "rows",
         [=] { return plain_atomics(keys); }});
  return true;
}();

}  // namespace
}  // namespace sennit::bench
