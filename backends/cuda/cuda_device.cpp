#include <cstring>

#include "cuda/cuda.hpp"
#include "cuda/cuda_source.hpp"
#include "cuda/driver_api.hpp"
#include "cuda/nvrtc.hpp"
#include "runtime/cache.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

struct CudaAllocation final : Allocation {
  CudaAllocation(CUcontext owner, CUdeviceptr start) : context(owner), address(start) {}
  ~CudaAllocation() override {
    const ContextGuard guard(context);
    cuda().cuCtxSynchronize();  // queued work may still use the memory
    cuda().cuMemFree(address);
  }

  CUcontext context;
  CUdeviceptr address;
};

CUdeviceptr address_of(const Region& region) {
  return region.allocation ? static_cast<const CudaAllocation&>(*region.allocation).address + region.offset
                           : 0;
}

struct CudaProgram final : Program {
  using Program::Program;
  CUfunction function = nullptr;
  unsigned dynamic_shared_bytes = 0;
};

class CudaMarker final : public Marker {
public:
  explicit CudaMarker(CUcontext context) : context_(context) {
    check(cuda().cuEventCreate(&event_, CU_EVENT_DEFAULT), "creating an event");
  }
  ~CudaMarker() override {
    const ContextGuard guard(context_);
    cuda().cuEventDestroy(event_);
  }

  CUevent event() const { return event_; }

  bool done() const override {
    const ContextGuard guard(context_);
    const CUresult result = cuda().cuEventQuery(event_);
    if (result != CUDA_ERROR_NOT_READY) check(result, "asking after an event");
    return result == CUDA_SUCCESS;
  }
  void wait() const override {
    const ContextGuard guard(context_);
    check(cuda().cuEventSynchronize(event_), "waiting for an event");
  }
  double seconds_since(const Marker& start) const override {
    const ContextGuard guard(context_);
    float milliseconds = 0;
    check(cuda().cuEventElapsedTime(&milliseconds, static_cast<const CudaMarker&>(start).event_, event_),
          "timing events");
    return milliseconds * 1e-3;
  }

private:
  CUcontext context_;
  CUevent event_ = nullptr;
};

/// A launch's parameters as the kernel sees them: in order, each aligned to its size.
class ParameterBuffer {
public:
  ParameterBuffer(const ir::Signature& kernel, i64 extent, std::span<const Binding> bindings) {
    append(extent, 8);
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      const bool is_buffer = bindings[i].region != nullptr;
      if (is_buffer) append(address_of(*bindings[i].region), 8);
      append(bindings[i].value, is_buffer ? 8 : bytes_of(kernel.parameters[i].type));
    }
  }

  std::array<void*, 5> extra() {
    return {CU_LAUNCH_PARAM_BUFFER_POINTER, bytes_.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &size_,
            CU_LAUNCH_PARAM_END};
  }

private:
  void append(u64 value, std::size_t size) {
    size_ = (size_ + size - 1) & ~(size - 1);
    std::memcpy(&bytes_[size_], &value, size);
    size_ += size;
  }

  alignas(8) std::array<std::byte, 8 + 16 * detail::max_parameters> bytes_;
  std::size_t size_ = 0;
};

class CudaQueue final : public Queue {
public:
  explicit CudaQueue(CUcontext context) : context_(context) {
    const ContextGuard guard(context_);
    check(api_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "creating a stream");
  }
  ~CudaQueue() override {
    const ContextGuard guard(context_);
    api_.cuStreamDestroy(stream_);
  }

  void launch(const std::shared_ptr<const Program>& any, i64 extent,
              std::span<const Binding> bindings) override {
    const auto& program = static_cast<const CudaProgram&>(*any);
    const ir::Signature& kernel = program.signature;
    ParameterBuffer parameters(kernel, extent, bindings);
    const ContextGuard guard(context_);
    const CUresult result =
        api_.cuLaunchKernel(program.function, kernel.groups(extent), 1, 1, kernel.group_size, 1, 1,
                            program.dynamic_shared_bytes, stream_, nullptr, parameters.extra().data());
    if (result != CUDA_SUCCESS) check(result, fmt::format("launching '{}'", kernel.name));
  }
  void upload(const std::byte* from, const Region& to) override {
    const ContextGuard guard(context_);
    check(api_.cuMemcpyHtoDAsync(address_of(to), from, to.bytes, stream_), "copying to the device");
  }
  void download(const Region& from, std::byte* to) override {
    const ContextGuard guard(context_);
    check(api_.cuMemcpyDtoHAsync(to, address_of(from), from.bytes, stream_), "copying from the device");
  }
  void copy(const Region& from, const Region& to) override {
    const ContextGuard guard(context_);
    check(api_.cuMemcpyDtoDAsync(address_of(to), address_of(from), to.bytes, stream_),
          "copying on the device");
  }
  void set_bytes(const Region& region, std::byte value) override {
    const ContextGuard guard(context_);
    check(api_.cuMemsetD8Async(address_of(region), static_cast<u8>(value), region.bytes, stream_),
          "filling a buffer");
  }
  std::shared_ptr<Marker> record() override {
    const ContextGuard guard(context_);
    auto marker = std::make_shared<CudaMarker>(context_);
    check(api_.cuEventRecord(marker->event(), stream_), "recording an event");
    return marker;
  }
  void wait(const std::shared_ptr<Marker>& marker) override {
    const ContextGuard guard(context_);
    check(api_.cuStreamWaitEvent(stream_, static_cast<const CudaMarker&>(*marker).event(), 0),
          "ordering streams");
  }
  void synchronize() override {
    const ContextGuard guard(context_);
    check(api_.cuStreamSynchronize(stream_), "waiting for a stream");
  }

private:
  const CudaApi& api_ = cuda();
  CUcontext context_;
  CUstream stream_ = nullptr;
};

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(cuda().cuDeviceGetAttribute(&value, which, device), "reading a device's properties");
  return value;
}

class CudaDriver final : public Driver {
public:
  CudaDriver(CUdevice device, DeviceInfo info)
      : info_(std::move(info)),
        capability_(10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                    attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)) {
    check(cuda().cuDevicePrimaryCtxRetain(&context_, device), "opening the device");
  }

  std::shared_ptr<Allocation> allocate(i64 bytes) override {
    const ContextGuard guard(context_);
    CUdeviceptr address = 0;
    const CUresult result = cuda().cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, "allocating");
    return std::make_shared<CudaAllocation>(context_, address);
  }

  i64 available_bytes() override {
    const ContextGuard guard(context_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cuda().cuMemGetInfo(&free, &total), "asking for free memory");
    return static_cast<i64>(free);
  }

  std::unique_ptr<Queue> make_queue(bool) override { return std::make_unique<CudaQueue>(context_); }

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    const Source source = cuda_source(kernel, capability_);
    check_limits(source.signature, info_);
    return programs_.find_or_load(source.text, [&] { return load(source); });
  }

private:
  std::shared_ptr<const Program> load(const Source& source) const {
    const std::string cubin = compile_to_cubin(source, capability_);
    const std::string doing = fmt::format("loading '{}'", source.signature.name);
    const ContextGuard guard(context_);
    auto program = std::make_shared<CudaProgram>(source.signature);
    CUmodule module = nullptr;
    check(cuda().cuModuleLoadData(&module, cubin.data()), doing);
    check(cuda().cuModuleGetFunction(&program->function, module, source.entry.c_str()), doing);
    if (const auto shared = static_cast<int>(source.signature.shared_bytes());
        shared > max_static_shared_bytes) {
      program->dynamic_shared_bytes = shared;
      check(cuda().cuFuncSetAttribute(program->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      shared),
            doing);
    }
    return program;
  }

  DeviceInfo info_;
  int capability_;
  CUcontext context_ = nullptr;
  ProgramTable programs_;
};

DeviceInfo info_of(CUdevice device, int ordinal) {
  std::array<char, 256> model{};
  std::size_t memory = 0;
  check(cuda().cuDeviceGetName(model.data(), model.size(), device), "reading a device's name");
  check(cuda().cuDeviceTotalMem(&memory, device), "reading a device's memory size");
  return {fmt::format("cuda:{}", ordinal),
          model.data(),
          {.kind = Traits::Kind::gpu,
           .compute_units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
           .subgroup_width = attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE),
           .max_group_size = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
           .shared_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
           .cache_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
           .memory_bytes = static_cast<i64>(memory)}};
}

}  // namespace

std::vector<Candidate> find_cuda_devices() {
  int count = 0;
  CUresult result = cuda().cuInit(0);
  if (result == CUDA_SUCCESS) result = cuda().cuDeviceGetCount(&count);
  if (count == 0)
    throw DeviceUnavailable(fmt::format(
        "the driver finds no GPU: {}; see nvidia-smi and CUDA_VISIBLE_DEVICES", describe(result)));
  nvrtc();

  std::vector<Candidate> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    check(cuda().cuDeviceGet(&device, ordinal), "listing devices");
    const DeviceInfo info = info_of(device, ordinal);
    found.push_back({info, [=] { return std::make_unique<CudaDriver>(device, info); }});
  }
  return found;
}

}  // namespace sennit::backend
