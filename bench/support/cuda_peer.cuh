#pragma once

#include <cuda_runtime.h>

#include "sennit/error.hpp"
#include "sennit/native.hpp"
#include "support/suite.hpp"

// What hand-written CUDA peers share. They work on our buffers and in our stream, and so by the same clock.
namespace sennit::bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}

inline Timed timed_on_cuda(const std::function<void(cudaStream_t)>& enqueue) {
  const Stream& stream = Device::open("cuda").stream();
  return timed_on(stream, [=, native = cuda_stream(stream)] {
    enqueue(native);
    check(cudaGetLastError());
  });
}

/// One of CUB's calls, with the scratch memory that it asks for made beforehand.
inline Timed timed_cub(
    const std::function<cudaError_t(void* scratch, std::size_t& bytes, cudaStream_t)>& call) {
  std::size_t needed = 0;
  check(call(nullptr, needed, nullptr));
  const Buffer<u8> scratch(Device::open("cuda"), needed);
  return timed_on_cuda([=](cudaStream_t stream) {
    std::size_t bytes = needed;
    check(call(native_pointer(scratch), bytes, stream));
  });
}

}  // namespace sennit::bench
