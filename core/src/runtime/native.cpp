#include "sennit/native.hpp"

#include <fmt/core.h>

#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit {
namespace {

using backend::Api;

void require_addresses(const Device& device, std::string_view operation, std::string_view way_out) {
  if (device.state().driver().native().api != Api::opencl) return;
  throw Error(fmt::format("{}: memory on {} has no address; {}", operation, device.name(), way_out));
}

}  // namespace

backend::NativeDevice detail::require_api(const Device& device, Api api, std::string_view operation) {
  const backend::NativeDevice native = device.state().driver().native();
  if (native.api == api) return native;
  throw Error(fmt::format("{} needs {} device, and was given {}", operation,
                          api == Api::cuda ? "a CUDA" : "an OpenCL", device.name()));
}

detail::Region detail::wrap_memory(const Device& device, void* start, i64 bytes, i64 alignment,
                                   std::shared_ptr<const void> owner) {
  require_addresses(device, "wrap_memory", "wrap a cl_mem, or copy into a Buffer");
  if (bytes == 0) return allocate(device, 0, 1, {});
  if (start == nullptr || reinterpret_cast<std::uintptr_t>(start) % alignment != 0) {
    throw Error(
        fmt::format("wrap_memory: {} is not the address of elements aligned to {} bytes", start, alignment));
  }
  Region region = device.state().driver().wrap(start, bytes);
  if (!region.allocation)
    throw Error(fmt::format("wrap_memory: {} cannot reach the memory at {}; copy it into a Buffer",
                            device.name(), start));
  region.allocation->device = &device.state();
  region.allocation->owner = std::move(owner);
  return region;
}

detail::Region detail::wrap_opencl_memory(const Device& device, _cl_mem* memory) {
  require_api(device, Api::opencl, "wrap_memory of a cl_mem");
  Region region = device.state().driver().wrap(memory, 0);
  region.allocation->device = &device.state();
  return region;
}

void* detail::native_pointer(const Region& region) {
  if (!region.allocation) return nullptr;
  require_addresses(device_of(region), "native_pointer", "use opencl_memory");
  region.allocation->device->driver().expose(region);
  return region.allocation->start + region.offset;
}

OpenClMemory detail::opencl_memory(const Region& region) {
  if (!region.allocation) return {};
  require_api(device_of(region), Api::opencl, "opencl_memory");
  return {static_cast<_cl_mem*>(region.allocation->object), region.offset};
}

std::shared_ptr<void> detail::allocate_pinned(const Device& device, i64 count, i64 element_bytes) {
  if (count < 0) throw Error(fmt::format("a PinnedBuffer cannot have {} elements", count));
  if (count <= ir::max_buffer_bytes / element_bytes) {
    if (auto memory = device.state().driver().allocate_pinned(std::max<i64>(count * element_bytes, 1)))
      return memory;
  }
  throw OutOfMemory(
      fmt::format("{} cannot pin {} elements of {} bytes of host memory; copy in smaller pieces",
                  device.name(), count, element_bytes));
}

Stream wrap_stream(const Device& device, CUstream_st* stream) {
  detail::require_api(device, Api::cuda, "wrap_stream of a CUDA stream");
  return detail::make_stream(device.state(), device.state().driver().wrap_queue(stream));
}

CUstream_st* cuda_stream(const Stream& stream) {
  detail::require_api(stream.device(), Api::cuda, "cuda_stream");
  return static_cast<CUstream_st*>(stream.state().queue().native());
}

CUctx_st* cuda_context(const Device& device) {
  return static_cast<CUctx_st*>(detail::require_api(device, Api::cuda, "cuda_context").context);
}

_cl_command_queue* opencl_queue(const Stream& stream) {
  detail::require_api(stream.device(), Api::opencl, "opencl_queue");
  return static_cast<_cl_command_queue*>(stream.state().queue().native());
}

_cl_context* opencl_context(const Device& device) {
  return static_cast<_cl_context*>(detail::require_api(device, Api::opencl, "opencl_context").context);
}

_cl_device_id* opencl_device(const Device& device) {
  return static_cast<_cl_device_id*>(detail::require_api(device, Api::opencl, "opencl_device").device);
}

}  // namespace sennit
