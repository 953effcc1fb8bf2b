// A CUDA program adopts one kernel. It keeps its own memory and stream, and CUB follows on that stream.

#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <sennit/sennit.hpp>

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void count_up(double* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = i;
}

int main() try {
  using namespace sennit;  // not at file scope, where uint3 and the like would clash with CUDA's
  constexpr int count = 1 << 16;
  const Device device = Device::open("cuda");
  cudaStream_t stream = nullptr;
  double* x = nullptr;
  double* total = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&x, count * sizeof(double)));
  check(cudaMallocManaged(&total, sizeof(double)));
  count_up<<<count / 256, 256, 0, stream>>>(x);

  // The adopted kernel: no copy and no wait, before or after.
  const auto make_odd = for_each("make_odd", [](Val<i64> i, InOut<double> v) { v[i] = 2.0 * v[i] + 1.0; });
  wrap_stream(device, stream).launch(make_odd, count, wrap_memory(device, std::span(x, count)));

  void* scratch = nullptr;
  std::size_t scratch_bytes = 0;
  check(cub::DeviceReduce::Sum(scratch, scratch_bytes, x, total, count, stream));
  check(cudaMallocAsync(&scratch, scratch_bytes, stream));
  check(cub::DeviceReduce::Sum(scratch, scratch_bytes, x, total, count, stream));
  check(cudaStreamSynchronize(stream));

  std::printf("The first %d odd numbers add up to %.0f on %s.\n", count, *total, device.model().c_str());
  return *total == double{count} * count ? 0 : 1;
} catch (const sennit::DeviceUnavailable& error) {
  std::printf("skipped: %s\n", error.what());
  return 77;
}
