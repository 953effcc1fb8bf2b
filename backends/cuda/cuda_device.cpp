#include <dlpack/dlpack.h>

#include "bundle/bundle.hpp"
#include "cuda/cuda.hpp"
#include "cuda/cuda_foreign.hpp"
#include "cuda/cuda_graph.hpp"
#include "cuda/cuda_source.hpp"
#include "cuda/nvrtc.hpp"
#include "gpu/gpu_driver.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

CUcontext primary_context(CUdevice device) {
  CUcontext context = nullptr;
  check(cuda().cuDevicePrimaryCtxRetain(&context, device), "opening the device");
  return context;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(cuda().cuDeviceGetAttribute(&value, which, device), "reading a device's properties");
  return value;
}

int capability_of(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

/// What the driver knows of an address. All zeros for one that it did not allocate.
struct PointerFacts {
  explicit PointerFacts(void* pointer) {
    std::array which{CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                     CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                     CU_POINTER_ATTRIBUTE_IS_MANAGED,     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    std::array<void*, 6> into{&address, &range_start, &range_bytes, &memory_type, &is_managed, &ordinal};
    check(cuda().cuPointerGetAttributes(which.size(), which.data(), into.data(),
                                        reinterpret_cast<CUdeviceptr>(pointer)),
          "asking after a pointer");
  }

  std::byte* address = nullptr;
  CUdeviceptr range_start = 0;
  std::size_t range_bytes = 0;
  unsigned memory_type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
};

/// The engine takes contiguous lines that start on multiples of 16 bytes. The driver checks all but the
/// first.
bool encode_map(const ir::Signature& kernel, const ir::TensorMap& map, std::span<const Binding> bindings,
                gpu::EncodedMap& encoded) {
  const auto parameter = std::ranges::find(kernel.parameters, map.array, &ir::Parameter::array);
  const Region& region = *bindings[parameter - kernel.parameters.begin()].region;
  const int size = kernel.arrays[map.array].element_bytes;
  std::array<cuuint64_t, 5> extents{};
  std::array<cuuint64_t, 5> strides{};
  for (std::size_t d = 0; d < map.axes.size(); ++d) {
    extents[d] = bindings[map.axes[d].extent].value;
    const u64 stride = map.axes[d].stride ? bindings[*map.axes[d].stride].value : 1;
    if (extents[d] == 0 || extents[d] > ir::max_small_count || (d == 0 && extents[d] > 1 && stride != 1))
      return false;
    strides[d] = extents[d] > 1 ? stride * size : 0;
  }
  constexpr std::array types{CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                             CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  const std::array<cuuint32_t, 5> box{static_cast<u32>(map.box[0]), static_cast<u32>(map.box[1]), 1, 1, 1};
  constexpr std::array<cuuint32_t, 5> steps{1, 1, 1, 1, 1};
  static_assert(sizeof encoded == sizeof(CUtensorMap));
  return cuda().cuTensorMapEncodeTiled(
             reinterpret_cast<CUtensorMap*>(&encoded), types[std::countr_zero<unsigned>(size)],
             map.axes.size(), region.allocation->start + region.offset, extents.data(), &strides[1],
             box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             map.is_swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

class CudaDriver final : public gpu::GpuDriver {
public:
  CudaDriver(int ordinal, CUdevice device, DeviceInfo info, std::optional<BundledKernels> bundle)
      : GpuDriver(std::make_unique<CudaContext>(primary_context(device)), std::move(info), std::move(bundle)),
        ordinal_(ordinal),
        capability_(capability_of(device)) {}

  std::unique_ptr<Graph> capture(const std::function<void(Queue&)>& enqueue) override {
    return capture_cuda_graph(context(), enqueue);
  }

  NativeDevice native() const override {
    static constexpr std::array<int, 3> reachable{kDLCUDA, kDLCUDAHost, kDLCUDAManaged};
    return {{"CUDA", /*has_addresses=*/true, reachable}, ordinal_, handle()};
  }

  Region wrap(void* start, i64 bytes) override {
    const gpu::Guard guard(context());
    const PointerFacts facts(start);
    const bool is_on_another_gpu =
        facts.memory_type == CU_MEMORYTYPE_DEVICE && facts.is_managed == 0 && facts.ordinal != ordinal_;
    if (facts.memory_type == 0 || facts.address == nullptr || is_on_another_gpu) return {};
    const auto left =
        static_cast<i64>(facts.range_start + facts.range_bytes - reinterpret_cast<CUdeviceptr>(start));
    return memory().wrap(facts.address, bytes, facts.range_bytes != 0 ? left : bytes);
  }

  std::unique_ptr<Queue> wrap_queue(void* stream) override {
    const gpu::Guard guard(context());
    CUcontext found = nullptr;
    check(cuda().cuStreamGetCtx(static_cast<CUstream>(stream), &found), "asking for a stream's context");
    if (found != handle()) {
      throw Error(
          "wrap_stream: the stream is not in this device's primary context; open the device that it was made "
          "on");
    }
    return gpu::wrap_queue(context(), memory(), static_cast<gpu::StreamHandle>(stream));
  }

  std::shared_ptr<ForeignProgram> load_foreign(const ForeignRequest& request) override {
    const gpu::Guard guard(context());
    return foreign_.load(request);
  }

private:
  CUcontext handle() const { return static_cast<const CudaContext&>(context()).handle; }

  Source print(const ir::Kernel& kernel) const override { return cuda_source(kernel, capability_); }
  std::string binary_of(const Source& source) const override { return compile_to_cubin(source, capability_); }

  void prepare(gpu::LoadedProgram& program) const override {
    program.encode = encode_map;
    const auto shared = static_cast<int>(program.signature.shared_bytes());
    if (shared <= max_static_shared_bytes) return;
    program.dynamic_shared_bytes = shared;
    check(cuda().cuFuncSetAttribute(reinterpret_cast<CUfunction>(program.function),
                                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared),
          fmt::format("loading '{}'", program.signature.name));
  }

  int ordinal_;
  int capability_;
  CudaForeignLoader foreign_{capability_, info().traits.shared_bytes};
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
           .memory_bytes = static_cast<i64>(memory),
           .has_register_limit = true}};
}

}  // namespace

std::vector<Candidate> find_cuda_devices() {
  int count = 0;
  CUresult result = cuda().cuInit(0);
  if (result == CUDA_SUCCESS) result = cuda().cuDeviceGetCount(&count);
  if (count == 0)
    throw DeviceUnavailable(fmt::format(
        "the driver finds no GPU: {}; see nvidia-smi and CUDA_VISIBLE_DEVICES", describe(result)));
  int driver_version = 0;
  check(cuda().cuDriverGetVersion(&driver_version), "asking for the driver's version");

  std::vector<Candidate> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    check(cuda().cuDeviceGet(&device, ordinal), "listing devices");
    DeviceInfo info = info_of(device, ordinal);
    try {
      if (chosen_bundle().empty()) require_nvrtc_for(capability_of(device), driver_version);
      const auto bundle = BundledKernels::find({fmt::format("sm_{}", capability_of(device))}, info);
      found.push_back({info, [=] { return std::make_unique<CudaDriver>(ordinal, device, info, bundle); }});
    } catch (const DeviceUnavailable& error) {
      found.push_back({{.name = info.name, .problem = error.what()}});
    }
  }
  return found;
}

}  // namespace sennit::backend
