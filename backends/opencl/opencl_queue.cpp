#include "opencl/opencl_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace sennit::backend {
namespace {

class OpenClMarker final : public Marker {
public:
  explicit OpenClMarker(cl_event event) : event_(event) {}

  cl_event event() const { return event_.get(); }

  bool done() const override {
    const auto status =
        query_value<cl_int>(opencl().clGetEventInfo, event(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status < 0) check(status, "work before an event");
    return status == CL_COMPLETE;
  }
  void wait() const override {
    cl_event handle = event();
    check(opencl().clWaitForEvents(1, &handle), "waiting for an event");
  }
  double seconds_since(const Marker& start) const override {
    return static_cast<double>(nanoseconds() - static_cast<const OpenClMarker&>(start).nanoseconds()) * 1e-9;
  }

private:
  i64 nanoseconds() const {
    return query_value<i64>(opencl().clGetEventProfilingInfo, event(), CL_PROFILING_COMMAND_END);
  }

  Owned<cl_event> event_;
};

class OpenClQueue final : public Queue {
public:
  explicit OpenClQueue(Owned<cl_command_queue> queue) : queue_(std::move(queue)) {}

  void launch(const std::shared_ptr<const Program>& any, i64 extent,
              std::span<const Binding> bindings) override {
    const auto& program = static_cast<const OpenClProgram&>(*any);
    const ir::Signature& signature = program.signature;
    const std::lock_guard lock(program.mutex);
    cl_uint next = 0;
    const auto pass = [&](const void* value, std::size_t size) {
      check(api_.clSetKernelArg(program.kernel.get(), next++, size, value), "passing an argument");
    };
    pass(&extent, sizeof extent);
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      const Region* region = bindings[i].region;
      if (region != nullptr) {
        cl_mem memory = memory_of(*region);
        pass(&memory, sizeof(cl_mem));
        pass(&region->offset, sizeof region->offset);
      }
      pass(&bindings[i].value, region != nullptr ? sizeof(i64) : ir::bytes_of(signature.parameters[i].type));
    }
    const std::size_t local = signature.group_size;
    const std::size_t global = local * signature.groups(extent);
    const cl_int status = api_.clEnqueueNDRangeKernel(queue_.get(), program.kernel.get(), 1, nullptr, &global,
                                                      &local, 0, nullptr, nullptr);
    if (status != CL_SUCCESS)
      check(status, fmt::format("launching '{}' with {} items a group", signature.name, local));
  }
  void upload(const std::byte* from, const Region& to) override {
    check(api_.clEnqueueWriteBuffer(queue_.get(), memory_of(to), CL_FALSE, to.offset, to.bytes, from, 0,
                                    nullptr, nullptr),
          "copying to the device");
  }
  void download(const Region& from, std::byte* to) override {
    // A few bytes are a result that the host is about to wait for. NVIDIA's driver would hand them to a
    // thread of its own, which takes 0.1 ms to notice that they are ready.
    const cl_bool waits = from.bytes <= 4096 ? CL_TRUE : CL_FALSE;
    check(api_.clEnqueueReadBuffer(queue_.get(), memory_of(from), waits, from.offset, from.bytes, to, 0,
                                   nullptr, nullptr),
          "copying from the device");
  }
  void copy(const Region& from, const Region& to) override {
    check(api_.clEnqueueCopyBuffer(queue_.get(), memory_of(from), memory_of(to), from.offset, to.offset,
                                   to.bytes, 0, nullptr, nullptr),
          "copying on the device");
  }
  void set_bytes(const Region& region, std::byte value) override {
    if (region.offset + region.bytes > INT32_MAX) return set_far_bytes(region, value);
    // Drivers fill one pattern a thread, so use the widest that divides the region.
    std::array<std::byte, 16> pattern{};
    pattern.fill(value);
    const i64 divisors = region.offset | region.bytes | std::ssize(pattern);
    check(api_.clEnqueueFillBuffer(queue_.get(), memory_of(region), pattern.data(), divisors & -divisors,
                                   region.offset, region.bytes, 0, nullptr, nullptr),
          "filling a buffer");
  }
  std::shared_ptr<Marker> record() override {
    cl_event event = nullptr;
    check(api_.clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event), "recording an event");
    auto marker = std::make_shared<OpenClMarker>(event);
    check(api_.clFlush(queue_.get()), "starting a queue");  // or another queue could wait for ever
    return marker;
  }
  void wait(const std::shared_ptr<Marker>& marker) override {
    cl_event event = static_cast<const OpenClMarker&>(*marker).event();
    check(api_.clEnqueueBarrierWithWaitList(queue_.get(), 1, &event, nullptr), "ordering streams");
  }
  void synchronize() override { check(api_.clFinish(queue_.get()), "waiting for a stream"); }
  void* native() override { return queue_.get(); }

private:
  /// NVIDIA's driver hangs or faults on a fill that reaches 2 GiB, so this writes a block and keeps doubling
  /// it.
  void set_far_bytes(const Region& region, std::byte value) {
    const std::vector<std::byte> block(std::min<i64>(region.bytes, 1 << 20), value);
    upload(block.data(), {region.allocation, region.offset, std::ssize(block)});
    synchronize();
    for (i64 done = std::ssize(block); done < region.bytes; done *= 2) {
      const i64 bytes = std::min(done, region.bytes - done);
      copy({region.allocation, region.offset, bytes}, {region.allocation, region.offset + done, bytes});
    }
  }

  const OpenClApi& api_ = opencl();
  Owned<cl_command_queue> queue_;
};

}  // namespace

std::unique_ptr<Queue> make_opencl_queue(Owned<cl_command_queue> queue) {
  return std::make_unique<OpenClQueue>(std::move(queue));
}

}  // namespace sennit::backend
