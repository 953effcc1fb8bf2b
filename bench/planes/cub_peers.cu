#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>

#include "planes/columns.hpp"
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

Timed search(const Column& column, bool wants_rows) {
  const Buffer<i32> found(column.values.device(), 1);
  const Buffer<i32> rows(column.values.device(), column.matches);
  const Timed run = timed_cub([=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    const Between test{column.low, column.high};
    const int* values = native_pointer(column.values);
    const int count = static_cast<int>(column.values.size());
    return wants_rows ? cub::DeviceSelect::FlaggedIf(scratch, bytes, thrust::counting_iterator<int>(0),
                                                     values, native_pointer(rows), native_pointer(found),
                                                     count, test, stream)
                      : cub::DeviceReduce::TransformReduce(scratch, bytes, values, native_pointer(found),
                                                           count, cuda::std::plus<int>{}, test, 0, stream);
  });
  run();
  require(found.read()[0] == column.matches);
  return run;
}

[[maybe_unused]] const bool added = [] {
  const auto count = [](const Column& column) { return search(column, false); };
  for (const char* name : column_names) {
    enter(name, "bounds", "cuda", "CUB", count);
    enter(name, "count", "cuda", "CUB", count);
    enter(name, "rows", "cuda", "CUB", [](const Column& column) { return search(column, true); });
  }
  enter("uniform", "host_count", "cuda", "CUB", count);
  return true;
}();

}  // namespace
}  // namespace sennit::bench
