#pragma once

#include <memory>
#include <span>

#include "sennit/buffer.hpp"

// The vendors' own handles, which need none of their headers here.
struct CUctx_st;           // CUcontext
struct CUstream_st;        // CUstream, cudaStream_t
struct _cl_command_queue;  // cl_command_queue
struct _cl_context;        // cl_context
struct _cl_device_id;      // cl_device_id
struct _cl_mem;            // cl_mem

// Sharing memory and queues with the rest of a program. Nothing here copies or waits.
namespace sennit {

/// Where a buffer's elements lie in OpenCL.
struct OpenClMemory {
  _cl_mem* object;
  i64 offset_bytes;
};

namespace detail {

Region wrap_memory(const Device& device, void* start, i64 bytes, i64 alignment,
                   std::shared_ptr<const void> owner);
Region wrap_opencl_memory(const Device& device, _cl_mem* memory);
void* native_pointer(const Region& region);
OpenClMemory opencl_memory(const Region& region);
std::shared_ptr<void> allocate_pinned(const Device& device, i64 count, i64 element_bytes);

}  // namespace detail

/// A buffer that is the program's own memory: host memory on a CPU; device, managed or pinned memory on CUDA.
/// The memory must outlive the work on it, unless an `owner` is given to keep it.
template <class T>
// NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved
Buffer<T> wrap_memory(const Device& device, std::span<T> memory, std::shared_ptr<const void> owner = {}) {
  static_assert(!std::is_const_v<T>, "for memory that is only read, use Buffer::view");
  return Buffer<T>(
      detail::wrap_memory(device, memory.data(), memory.size_bytes(), alignof(T), std::move(owner)));
}

/// A buffer that is all of an OpenCL buffer or sub-buffer, which it retains. For one in the program's own
/// context, the device is that of `wrap_stream(queue)`.
template <class T>
Buffer<T> wrap_memory(const Device& device, _cl_mem* memory) {
  return Buffer<std::byte>(detail::wrap_opencl_memory(device, memory)).template as<T>();
}

/// A stream that is the program's CUDA stream, which must outlive it. Null is CUDA's default stream.
Stream wrap_stream(const Device& device, CUstream_st* stream);

/// A stream that is the program's in-order OpenCL queue, which it retains. Its `device()` works in the
/// queue's context, and keeps that context until the process ends.
Stream wrap_stream(_cl_command_queue* queue);

/// The address of a buffer's first element: host memory on a CPU, device memory on CUDA.
template <class T>
T* native_pointer(const Buffer<T>& buffer) {
  return static_cast<T*>(detail::native_pointer(buffer.region()));
}

/// These handles stay ours: do not release them.
CUstream_st* cuda_stream(const Stream& stream);
CUctx_st* cuda_context(const Device& device);
_cl_command_queue* opencl_queue(const Stream& stream);
_cl_context* opencl_context(const Device& device);
_cl_device_id* opencl_device(const Device& device);
template <class T>
OpenClMemory opencl_memory(const Buffer<T>& buffer) {
  return detail::opencl_memory(buffer.region());
}

/// Host memory that a device copies while the host and other streams' kernels go on; ordinary memory has to
/// be staged first. It is a range, which `Stream::copy` takes. Copies of it share the memory.
template <class T>
class PinnedBuffer {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  /// `count` elements, undefined until written.
  PinnedBuffer(const Device& device, i64 count)
      : memory_(detail::allocate_pinned(device, count, sizeof(T))), size_(count) {}

  i64 size() const { return size_; }
  T* data() const { return static_cast<T*>(memory_.get()); }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](i64 index) const { return data()[index]; }

private:
  std::shared_ptr<void> memory_;
  i64 size_;
};

}  // namespace sennit
