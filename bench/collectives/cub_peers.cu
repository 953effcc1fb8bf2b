#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "collectives/data.hpp"
#include "support/cuda_peer.cuh"

namespace sennit::bench {
namespace {

constexpr int count = gpu_values;

/// Asks `call(scratch, bytes)` how much scratch memory it needs, and then times it with that.
template <class Call>
Timed timed(const Call& call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const auto scratch = cuda_array<char>(bytes);
  return [=]() mutable { return time_on_cuda([&] { check(call(scratch.get(), bytes)); }); };
}

template <class T>
Timed sum() {
  return timed(
      [from = cuda_array(values_of<T>(count)), to = cuda_array<T>(1)](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, from.get(), to.get(), count);
      });
}

Timed scan() {
  return timed([from = cuda_array(values_of<int>(count)), to = cuda_array<int>(count)](void* scratch,
                                                                                       std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, from.get(), to.get(), count);
  });
}

struct Below {
  int bound;
  __device__ bool operator()(int value) const { return value < bound; }
};

Timed select(int percent, bool wants_rows) {
  return timed([=, from = cuda_array(values_of<int>(count)), to = cuda_array<int>(count),
                found = cuda_array<int>(1)](void* scratch, std::size_t& bytes) {
    const Below below{bound_for(percent)};
    return wants_rows
               ? cub::DeviceSelect::FlaggedIf(scratch, bytes, thrust::counting_iterator<int>(0), from.get(),
                                              to.get(), found.get(), count, below)
               : cub::DeviceSelect::If(scratch, bytes, from.get(), to.get(), found.get(), count, below);
  });
}

[[maybe_unused]] const bool added = [] {
  const auto add_peer = [](const std::string& work, const std::function<Timed()>& prepare) {
    add({work, "cuda", "CUB", count, "values", prepare});
  };
  add_peer("sum/f32", sum<float>);
  add_peer("sum/f64", sum<double>);
  add_peer("scan/i32", scan);
  for (const int percent : {1, 50}) {
    add_peer(select_name("rows", percent), [=] { return select(percent, true); });
    add_peer(select_name("values", percent), [=] { return select(percent, false); });
  }
  return true;
}();

}  // namespace
}  // namespace sennit::bench
