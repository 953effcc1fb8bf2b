#include <cuda.h>

#include "stream/sizes.hpp"
#include "support/cuda_peer.cuh"

namespace sennit::bench {
namespace {

template <class T, int Width>
struct alignas(Width * sizeof(T)) Pack {
  T lanes[Width];
};

template <class T, int Width>
__global__ void triad_kernel(long count, T scale, const Pack<T, Width>* __restrict__ b,
                             const Pack<T, Width>* __restrict__ c, Pack<T, Width>* __restrict__ a) {
  const long i = blockIdx.x * long{blockDim.x} + threadIdx.x;
  if (i >= count) return;
  Pack<T, Width> sum = b[i];
  const Pack<T, Width> other = c[i];
  for (int k = 0; k < Width; ++k) sum.lanes[k] += scale * other.lanes[k];
  a[i] = sum;
}

/// With 128-bit accesses.
template <class T>
Timed triad() {
  constexpr int width = 16 / sizeof(T);
  constexpr long packs = gpu_values / width;
  const auto a = cuda_array<T>(gpu_values);
  const auto b = cuda_array(stream_values<T>(gpu_values));
  const auto c = cuda_array<T>(gpu_values);
  check(cudaMemcpy(c.get(), b.get(), gpu_values * sizeof(T), cudaMemcpyDeviceToDevice));
  using Wide = Pack<T, width>;
  return [=] {
    const auto packed = [](const std::shared_ptr<T>& array) { return reinterpret_cast<Wide*>(array.get()); };
    return time_on_cuda(
        [&] { triad_kernel<T, width><<<packs / 256, 256>>>(packs, 3, packed(b), packed(c), packed(a)); });
  };
}

/// The same small kernel as ours, through the driver alone.
Timed raw_launch() {
  const auto a = cuda_array(std::vector{1.0f});
  const auto b = cuda_array(std::vector{1.0f});
  cudaFunction_t function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(triad_kernel<float, 1>)));
  void* entry = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuLaunchKernel", &entry, CUDA_VERSION, cudaEnableDefault));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return [=, launch = reinterpret_cast<decltype(&cuLaunchKernel)>(entry)] {
    long count = 1;
    float scale = 3;
    float* from = b.get();
    float* to = a.get();
    void* arguments[] = {&count, &scale, &from, &from, &to};
    return time_on_host([&] {
      for (int i = 0; i < launches; ++i) {
        if (launch(function, 1, 1, 1, 256, 1, 1, 0, stream, arguments, nullptr) != CUDA_SUCCESS)
          throw std::runtime_error("launch failed");
      }
      check(cudaStreamSynchronize(stream));
    });
  };
}

template <class T>
bool add_triad() {
  return add({work_name<T>("triad"), "cuda", "CUDA", 3.0 * sizeof(T) * gpu_values, "B", triad<T>});
}

[[maybe_unused]] const bool added = add_triad<float>() && add_triad<double>() &&
                                    add({"launch", "cuda", "cuLaunchKernel", launches, "launch", raw_launch});

}  // namespace
}  // namespace sennit::bench
