#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>

#include "support/harness.hpp"

// What hand-written CUDA peers share.
namespace sennit::bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
std::shared_ptr<T> cuda_array(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}

template <class T>
std::shared_ptr<T> cuda_array(const std::vector<T>& values) {
  auto memory = cuda_array<T>(values.size());
  check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

/// The seconds that what `enqueue()` gives the default stream takes there.
template <class Enqueue>
double time_on_cuda(const Enqueue& enqueue) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  enqueue();
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  check(cudaGetLastError());
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  cudaEventDestroy(start);
  cudaEventDestroy(stop);
  return milliseconds * 1e-3;
}

}  // namespace sennit::bench
