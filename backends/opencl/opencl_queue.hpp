#pragma once

#include <atomic>
#include <mutex>

#include "opencl/opencl_api.hpp"
#include "runtime/backend.hpp"

namespace sennit::backend {

/// OpenCL keeps released memory until the work queued on it is done.
struct OpenClAllocation final : Allocation {
  OpenClAllocation(Owned<cl_mem> owned, i64 size, std::atomic<i64>& in_use)
      : memory(std::move(owned)), bytes(size), tally(in_use) {
    object = memory.get();
    tally += bytes;
  }
  ~OpenClAllocation() override { tally -= bytes; }

  Owned<cl_mem> memory;
  i64 bytes;
  std::atomic<i64>& tally;
};

inline cl_mem memory_of(const Region& region) {
  return region.allocation ? static_cast<cl_mem>(region.allocation->object) : nullptr;
}

struct OpenClProgram final : Program {
  using Program::Program;
  Owned<cl_kernel> kernel;
  /// Arguments are set on the kernel object itself, so one thread launches it at a time.
  mutable std::mutex mutex;
};

std::unique_ptr<Queue> make_opencl_queue(Owned<cl_command_queue> queue);

}  // namespace sennit::backend
