#include <algorithm>

#include "opencl/opencl.hpp"
#include "opencl/opencl_queue.hpp"
#include "opencl/opencl_source.hpp"
#include "runtime/cache.hpp"
#include "sennit/error.hpp"
#include "support/compile_error.hpp"

namespace sennit::backend {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info which) {
  return query_value<T>(opencl().clGetDeviceInfo, device, which);
}

std::string text_property(cl_device_id device, cl_device_info which) {
  return query_text(opencl().clGetDeviceInfo, device, which);
}

OpenClFeatures features_of(cl_device_id device) {
  const std::string extensions = text_property(device, CL_DEVICE_EXTENSIONS);
  const auto has = [&](std::string_view name) { return extensions.find(name) != std::string::npos; };
  OpenClFeatures features{
      .has_double = has("cl_khr_fp64"),
      .has_64_bit_atomics = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics")};
  if (has("cl_nv_device_attribute_query")) {
    features.ptx_capability =
        static_cast<int>(10 * property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                         property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  }
  return features;
}

Traits traits_of(cl_device_id device) {
  const OpenClFeatures features = features_of(device);
  const bool is_cpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) == 0;
  const auto vector_bytes =
      static_cast<int>(4 * property<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
  const bool is_nvidia = features.ptx_capability > 0;
  return {.kind = is_cpu ? Traits::Kind::cpu : Traits::Kind::gpu,
          .compute_units = static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
          .subgroup_width = is_nvidia ? 32 : 1,
          .vector_bytes = is_cpu ? std::max(vector_bytes, 16) : 16,
          .max_group_size = static_cast<int>(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
          // NVIDIA's compiler takes a few bytes of local memory for itself.
          .shared_bytes = property<i64>(device, CL_DEVICE_LOCAL_MEM_SIZE) - (is_nvidia ? 16 : 0),
          .cache_bytes = property<i64>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
          .memory_bytes = property<i64>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
          .has_double = features.has_double,
          .has_64_bit_atomics = features.has_64_bit_atomics};
}

class OpenClDriver final : public Driver {
public:
  OpenClDriver(cl_device_id device, DeviceInfo info)
      : device_(device),
        info_(std::move(info)),
        features_(features_of(device)),
        identity_(fmt::format("{} {} {}", info_.model, text_property(device, CL_DEVICE_VERSION),
                              text_property(device, CL_DRIVER_VERSION))) {
    cl_int status = CL_SUCCESS;
    context_ = api_.clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "opening the device");
  }

  std::shared_ptr<Allocation> allocate(i64 bytes) override {
    // Drivers allocate on first use, too late to say which buffer did not fit, so keep count here.
    if (bytes > available_bytes()) return nullptr;
    cl_int status = CL_SUCCESS;
    Owned<cl_mem> memory(api_.clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status));
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) return nullptr;
    check(status, "allocating");
    return std::make_shared<OpenClAllocation>(std::move(memory), bytes, bytes_in_use_);
  }

  i64 available_bytes() override {
    return std::min(info_.traits.memory_bytes - bytes_in_use_,
                    property<i64>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  }

  std::unique_ptr<Queue> make_queue(bool) override { return make_opencl_queue(context_, device_); }

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    const Source source = opencl_source(kernel, features_);
    check_limits(source.signature, info_);
    return programs_.find_or_load(source.text, [&] { return load(source); });
  }

private:
  std::string flags_for(const Source& source) const {
    const bool can_round = (property<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) &
                            CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const bool fast = source.signature.fast_math;
    std::string flags = "-cl-std=CL1.2 -w";
    if (fast) flags += " -cl-mad-enable";
    if (!fast && can_round) flags += " -cl-fp32-correctly-rounded-divide-sqrt";
    if (const int resident = source.signature.resident_groups; resident > 0 && features_.ptx_capability > 0) {
      constexpr int registers_per_unit = 65536;
      const int threads = (source.signature.group_size + 31) / 32 * 32 * resident;
      flags +=
          fmt::format(" -cl-nv-maxrregcount={}", std::clamp(registers_per_unit / threads / 8 * 8, 24, 255));
    }
    return flags;
  }

  Owned<cl_program> build(cl_program created, cl_int status, const Source& source,
                          const std::string& flags) const {
    Owned<cl_program> program(created);
    check(status, "creating a program");
    if (api_.clBuildProgram(created, 1, &device_, flags.c_str(), nullptr, nullptr) != CL_SUCCESS) {
      compiler_refused(info_.name, source,
                       query_text(api_.clGetProgramBuildInfo, created, device_, CL_PROGRAM_BUILD_LOG));
    }
    return program;
  }

  std::string binary_of(cl_program program) const {
    std::string binary(query_value<std::size_t>(api_.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES),
                       '\0');
    char* start = binary.data();
    check(api_.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, nullptr),
          "saving a program");
    return binary;
  }

  std::shared_ptr<const Program> load(const Source& source) const {
    const std::string flags = flags_for(source);
    cl_int status = CL_SUCCESS;
    Owned<cl_program> built;
    const CacheEntry entry = cached_binary({source.text, flags, identity_}, [&] {
      const char* text = source.text.c_str();
      cl_program created = api_.clCreateProgramWithSource(context_, 1, &text, nullptr, &status);
      built = build(created, status, source, flags);
      return binary_of(built.get());
    });
    if (!built) {
      const std::size_t size = entry.binary.size();
      const auto* start = reinterpret_cast<const unsigned char*>(entry.binary.data());
      cl_program created =
          api_.clCreateProgramWithBinary(context_, 1, &device_, &size, &start, nullptr, &status);
      built = build(created, status, source, flags);
    }
    auto program = std::make_shared<OpenClProgram>(source.signature);
    program->kernel.reset(api_.clCreateKernel(built.get(), source.entry.c_str(), &status));
    check(status, fmt::format("loading '{}'", source.signature.name));
    return program;
  }

  const OpenClApi& api_ = opencl();
  cl_device_id device_;
  DeviceInfo info_;
  OpenClFeatures features_;
  std::string identity_;
  cl_context context_ = nullptr;
  std::atomic<i64> bytes_in_use_ = 0;
  ProgramTable programs_;
};

/// The list that one of OpenCL's listing functions gives; empty if it fails, as they do when there is
/// nothing.
template <class Item, class List, class... Subject>
std::vector<Item> listed(List list, Subject... subject) {
  cl_uint count = 0;
  if (list(subject..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Item> items(count);
  if (count > 0) check(list(subject..., count, items.data(), nullptr), "listing devices");
  return items;
}

}  // namespace

std::vector<Candidate> find_opencl_devices() {
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : listed<cl_platform_id>(opencl().clGetPlatformIDs)) {
    for (cl_device_id device : listed<cl_device_id>(opencl().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL))
      devices.push_back(device);
  }
  if (devices.empty()) {
    throw DeviceUnavailable(
        "no OpenCL platform has a device; install your GPU's driver, or PoCL (Debian's pocl-opencl-icd)");
  }
  std::stable_partition(devices.begin(), devices.end(),
                        [](cl_device_id device) { return traits_of(device).kind == Traits::Kind::gpu; });

  std::vector<Candidate> found;
  for (cl_device_id device : devices) {
    const DeviceInfo info{fmt::format("opencl:{}", found.size()), text_property(device, CL_DEVICE_NAME),
                          traits_of(device)};
    found.push_back({info, [=] { return std::make_unique<OpenClDriver>(device, info); }});
  }
  return found;
}

}  // namespace sennit::backend
