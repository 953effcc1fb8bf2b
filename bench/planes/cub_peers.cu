#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <map>

#include "planes/workloads.hpp"
#include "support/cuda_peer.cuh"

// CUB on the raw column. It is timed on the device alone, with its scratch memory ready and its result left
// there.
namespace sennit::bench {
namespace {

struct Between {
  int low;
  int high;

  __device__ int operator()(int value) const { return value >= low && value <= high; }
};

const int* on_device(const Workload& work) {
  static std::map<const Workload*, std::shared_ptr<int>> copies;
  std::shared_ptr<int>& copy = copies[&work];
  if (!copy) {
    copy = cuda_array<int>(work.rows);
    check(cudaMemcpy(copy.get(), work.values.get(), work.rows * sizeof(int), cudaMemcpyHostToDevice));
  }
  return copy.get();
}

/// `call(scratch, bytes, count)` is one of CUB's calls.
template <class Call>
Timed timed(const Workload& work, const Call& call) {
  const auto count = cuda_array<int>(1);
  std::size_t bytes = 0;
  check(call(nullptr, bytes, count.get()));
  const auto scratch = cuda_array<char>(bytes);
  check(call(scratch.get(), bytes, count.get()));
  int found = 0;
  check(cudaMemcpy(&found, count.get(), sizeof found, cudaMemcpyDeviceToHost));
  work.check(found);
  return [=]() mutable { return time_on_cuda([&] { check(call(scratch.get(), bytes, count.get())); }); };
}

Timed count(const Workload& work) {
  return timed(work, [values = on_device(work), test = Between{work.low, work.high}](
                         void* scratch, std::size_t& bytes, int* count) {
    return cub::DeviceReduce::TransformReduce(scratch, bytes, values, count, int{gpu_rows},
                                              cuda::std::plus<int>{}, test, 0);
  });
}

Timed row_numbers(const Workload& work) {
  return timed(work, [values = on_device(work), test = Between{work.low, work.high},
                      rows = cuda_array<int>(work.matches)](void* scratch, std::size_t& bytes, int* count) {
    return cub::DeviceSelect::FlaggedIf(scratch, bytes, thrust::counting_iterator<int>(0), values, rows.get(),
                                        count, gpu_rows, test);
  });
}

[[maybe_unused]] const bool added = [] {
  for (const std::string column : column_names) {
    const auto add_peer = [&](const std::string& work, Timed (*prepare)(const Workload&)) {
      add({column + work, "cuda", "CUB", gpu_rows, "rows",
           [=] { return prepare(workload(column, gpu_rows)); }});
    };
    add_peer("/bounds", count);
    add_peer("/count", count);
    add_peer("/rows", row_numbers);
    if (column == "uniform") add_peer("/host_count", count);
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
