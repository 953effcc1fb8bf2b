#include <dlfcn.h>
#include <dlpack/dlpack.h>

#include <algorithm>

#include "cpu/host.hpp"
#include "opencl/opencl.hpp"
#include "opencl/opencl_foreign.hpp"
#include "opencl/opencl_queue.hpp"
#include "opencl/opencl_source.hpp"
#include "opencl/opencl_traits.hpp"
#include "ptx/ptx.hpp"
#include "runtime/cache.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"
#include "sennit/native.hpp"
#include "support/compile_error.hpp"

namespace sennit::backend {
namespace {

/// LLVM 15 and earlier can restart a loop's index in its vectorised remainder, in our loops and in those that
/// PoCL makes of a group's items. No build option reaches that pass, so it is turned off in the library
/// itself.
void stop_vectorised_remainders() {
  for (const int release : {12, 13, 14, 15}) {
    for (const char* suffix : {"", ".1"}) {
      void* llvm = dlopen(fmt::format("libLLVM-{}.so{}", release, suffix).c_str(), RTLD_NOW | RTLD_NOLOAD);
      if (llvm == nullptr) continue;
      using Parse = void (*)(int, const char* const*, const char*);
      constexpr std::array words{"sennit", "-enable-epilogue-vectorization=false"};
      reinterpret_cast<Parse>(dlsym(llvm, "LLVMParseCommandLineOptions"))(words.size(), words.data(),
                                                                          nullptr);
      break;
    }
  }
}

class OpenClDriver final : public Driver {
public:
  OpenClDriver(cl_context context, cl_device_id device, int ordinal, DeviceInfo info)
      : context_(context),
        device_(device),
        ordinal_(ordinal),
        info_(std::move(info)),
        features_(features_of(device)),
        identity_(identity_of(device)) {
    static std::once_flag once;
    if (features_.is_cpu) std::call_once(once, stop_vectorised_remainders);
  }

  std::shared_ptr<Allocation> allocate(i64 bytes) override {
    // Drivers allocate on first use, too late to say which buffer did not fit, so keep count here.
    if (bytes > unused_bytes()) return nullptr;
    cl_int status = CL_SUCCESS;
    // Host memory is taken at once, where a failure can be reported. Later, PoCL would end the process.
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (features_.is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0);
    Owned<cl_mem> memory(api_.clCreateBuffer(context_, flags, bytes, nullptr, &status));
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) return nullptr;
    check(status, "allocating");
    return std::make_shared<OpenClAllocation>(std::move(memory), bytes, bytes_in_use_);
  }

  i64 available_bytes() override {
    return features_.is_cpu ? std::min(unused_bytes(), available_host_bytes()) : unused_bytes();
  }

  i64 largest_allocation() const override { return property<i64>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE); }

  std::unique_ptr<Queue> make_queue(bool) override { return make_opencl_queue(new_queue()); }

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    const Source source = opencl_source(kernel, features_, info_.traits.shared_bytes);
    check_limits(source.signature, info_);
    const std::string flags = flags_for(source);
    return programs_.find_or_load(flags + source.text, [&] { return load(source, flags); });
  }

  NativeDevice native() const override {
    static constexpr std::array<int, 1> reachable{kDLOpenCL};
    return {{"OpenCL", /*has_addresses=*/false, reachable}, ordinal_, context_, device_};
  }

  Region wrap(void* handle, i64) override {
    auto* const given = static_cast<cl_mem>(handle);
    if (given == nullptr ||
        query_value<cl_mem_object_type>(api_.clGetMemObjectInfo, given, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER)
      throw Error("wrap_memory: the cl_mem is not a buffer");
    if (query_value<cl_context>(api_.clGetMemObjectInfo, given, CL_MEM_CONTEXT) != context_) {
      throw Error(fmt::format(
          "wrap_memory: the cl_mem is in another context than {}; use wrap_stream(queue).device() "
          "for a queue of its own context",
          info_.name));
    }
    // A sub-buffer becomes a part of its parent, so that overlaps are seen and it can be sliced again.
    auto* const parent = query_value<cl_mem>(api_.clGetMemObjectInfo, given, CL_MEM_ASSOCIATED_MEMOBJECT);
    cl_mem whole = parent != nullptr ? parent : given;
    check(api_.clRetainMemObject(whole), "retaining a buffer");
    return {std::make_shared<OpenClAllocation>(Owned<cl_mem>(whole), 0, bytes_in_use_),
            query_value<i64>(api_.clGetMemObjectInfo, given, CL_MEM_OFFSET),
            query_value<i64>(api_.clGetMemObjectInfo, given, CL_MEM_SIZE)};
  }

  /// OpenCL's way to pinned memory is to map a buffer that the driver keeps on the host.
  std::shared_ptr<std::byte> allocate_pinned(i64 bytes) override {
    struct Mapping {
      ~Mapping() {
        if (start != nullptr)
          opencl().clEnqueueUnmapMemObject(queue.get(), memory.get(), start, 0, nullptr, nullptr);
      }
      Owned<cl_command_queue> queue;
      Owned<cl_mem> memory;
      void* start = nullptr;
    };
    const auto mapping = std::make_shared<Mapping>();
    mapping->queue = new_queue();
    mapping->memory.reset(api_.clCreateBuffer(context_, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, nullptr));
    if (!mapping->memory) return nullptr;
    mapping->start =
        api_.clEnqueueMapBuffer(mapping->queue.get(), mapping->memory.get(), CL_TRUE,
                                CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, nullptr);
    return {mapping, static_cast<std::byte*>(mapping->start)};
  }

  std::unique_ptr<Queue> wrap_queue(void* handle) override {
    auto* const queue = static_cast<cl_command_queue>(handle);
    check(api_.clRetainCommandQueue(queue), "retaining a queue");
    return make_opencl_queue(Owned<cl_command_queue>(queue));
  }

  std::shared_ptr<ForeignProgram> load_foreign(const ForeignRequest& request) override {
    return load_opencl_foreign(context_, device_, request);
  }

private:
  i64 unused_bytes() const { return info_.traits.memory_bytes - bytes_in_use_; }

  Owned<cl_command_queue> new_queue() const {
    cl_int status = CL_SUCCESS;
    Owned<cl_command_queue> queue(
        api_.clCreateCommandQueue(context_, device_, CL_QUEUE_PROFILING_ENABLE, &status));
    check(status, "creating a queue");
    return queue;
  }

  std::string flags_for(const Source& source) const {
    const bool can_round = (property<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) &
                            CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const bool fast = source.signature.fast_math;
    std::string flags = "-cl-std=CL1.2 -w";
    if (features_.is_cpu)
      flags += " -DPLAIN_REMAINDERS";  // keeps what was compiled without that out of the caches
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

  Owned<cl_program> build_from_source(const Source& source, const std::string& flags) const {
    cl_int status = CL_SUCCESS;
    const char* text = source.text.c_str();
    cl_program created = api_.clCreateProgramWithSource(context_, 1, &text, nullptr, &status);
    return build(created, status, source, flags);
  }

  Owned<cl_program> build_through_cache(const Source& source, const std::string& flags) const {
    Owned<cl_program> built;
    const CacheEntry entry = cached_binary({source.text, flags, identity_, ptx::mends}, [&] {
      built = build_from_source(source, flags);
      const std::string binary = binary_of(built.get());
      const auto mended = features_.ptx_capability > 0 ? ptx::mended(binary) : std::nullopt;
      if (mended) built.reset();
      return mended.value_or(binary);
    });
    if (built) return built;
    cl_int status = CL_SUCCESS;
    const std::size_t size = entry.binary.size();
    const auto* start = reinterpret_cast<const unsigned char*>(entry.binary.data());
    cl_program created =
        api_.clCreateProgramWithBinary(context_, 1, &device_, &size, &start, nullptr, &status);
    return build(created, status, source, flags);
  }

  std::shared_ptr<const Program> load(const Source& source, const std::string& flags) const {
    refuse_to_compile_at_exit(source.signature.name);
    // PoCL has a cache of its own. To give us a binary, it would compile a second form that no launch runs.
    const bool is_pocl = features_.is_cpu && identity_.find("PoCL") != std::string::npos;
    const Owned<cl_program> built =
        is_pocl ? build_from_source(source, flags) : build_through_cache(source, flags);
    cl_int status = CL_SUCCESS;
    auto program = std::make_shared<OpenClProgram>(source.signature);
    program->kernel.reset(api_.clCreateKernel(built.get(), source.entry.c_str(), &status));
    check(status, fmt::format("loading '{}'", source.signature.name));
    return program;
  }

  const OpenClApi& api_ = opencl();
  cl_context context_;
  cl_device_id device_;
  int ordinal_;
  DeviceInfo info_;
  OpenClFeatures features_;
  std::string identity_;
  std::atomic<i64> bytes_in_use_ = 0;
  ProgramTable programs_{/*kept=*/256};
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

/// The devices of every platform, GPUs first.
std::vector<cl_device_id> all_devices() {
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : listed<cl_platform_id>(opencl().clGetPlatformIDs)) {
    for (cl_device_id device : listed<cl_device_id>(opencl().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL))
      devices.push_back(device);
  }
  std::stable_partition(devices.begin(), devices.end(),
                        [](cl_device_id device) { return !features_of(device).is_cpu; });
  return devices;
}

DeviceInfo info_of(cl_device_id device, std::string name) {
  return {std::move(name), text_property(device, CL_DEVICE_NAME), traits_of(device)};
}

std::unique_ptr<Driver> open_in_new_context(cl_device_id device, int ordinal, const DeviceInfo& info) {
  cl_int status = CL_SUCCESS;
  cl_context context = opencl().clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "opening the device");
  return std::make_unique<OpenClDriver>(context, device, ordinal, info);
}

/// The one Device for a device in a context, which may be ours or the program's.
Device device_in(cl_context context, cl_device_id id) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (const Device& device : adopted_devices()) {
    const NativeDevice native = device.state().own_driver->native();
    if (native.context == context && native.device == id) return device;
  }
  check(opencl().clRetainContext(context), "retaining a context");
  const std::vector<cl_device_id> devices = all_devices();
  const auto ordinal = static_cast<int>(std::find(devices.begin(), devices.end(), id) - devices.begin());
  const DeviceInfo info = info_of(id, fmt::format("opencl:{} in the program's context", ordinal));
  return adopt({info, [&] { return std::make_unique<OpenClDriver>(context, id, ordinal, info); }});
}

}  // namespace

std::vector<Candidate> find_opencl_devices() {
  opencl().origin.require("OpenCL");
  std::vector<Candidate> found;
  for (cl_device_id device : all_devices()) {
    const auto ordinal = static_cast<int>(found.size());
    const DeviceInfo info = info_of(device, fmt::format("opencl:{}", ordinal));
    found.push_back({info, [=] { return open_in_new_context(device, ordinal, info); }});
  }
  if (found.empty()) {
    throw DeviceUnavailable(
        "no OpenCL platform has a device; install your GPU's driver, or PoCL (Debian's pocl-opencl-icd)");
  }
  return found;
}

}  // namespace sennit::backend

sennit::Stream sennit::wrap_stream(cl_command_queue queue) {
  using namespace backend;
  if (queue == nullptr) throw Error("wrap_stream: the OpenCL queue is null");
  const auto ask = opencl().clGetCommandQueueInfo;
  if ((query_value<cl_bitfield>(ask, queue, CL_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) !=
      0)
    throw Error("wrap_stream: the OpenCL queue runs its work out of order; pass an in-order queue");
  const Device device = device_in(query_value<cl_context>(ask, queue, CL_QUEUE_CONTEXT),
                                  query_value<cl_device_id>(ask, queue, CL_QUEUE_DEVICE));
  return detail::make_stream(device.state(), device.state().driver().wrap_queue(queue));
}
