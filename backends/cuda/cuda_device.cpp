#include "cuda/cuda.hpp"
#include "cuda/cuda_queue.hpp"
#include "cuda/cuda_source.hpp"
#include "cuda/nvrtc.hpp"
#include "runtime/cache.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

std::byte* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

struct CudaAllocation final : Allocation {
  CudaAllocation(CUcontext in, CUdeviceptr address, bool ours) : context(in), is_ours(ours) {
    start = as_pointer(address);
  }
  ~CudaAllocation() override {
    if (!is_ours && !owner) return;
    const ContextGuard guard(context);
    finish_all_work();  // it may still use the memory
    if (is_ours) cuda().cuMemFree(reinterpret_cast<CUdeviceptr>(start));
  }

  CUcontext context;
  bool is_ours;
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
    return std::make_shared<CudaAllocation>(context_, address, /*ours=*/true);
  }

  i64 available_bytes() override {
    const ContextGuard guard(context_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cuda().cuMemGetInfo(&free, &total), "asking for free memory");
    return static_cast<i64>(free);
  }

  std::unique_ptr<Queue> make_queue(bool) override { return make_cuda_queue(context_); }

  std::unique_ptr<Graph> capture(const std::function<void(Queue&)>& enqueue) override {
    return capture_cuda_graph(context_, enqueue);
  }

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
