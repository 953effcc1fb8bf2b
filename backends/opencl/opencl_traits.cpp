#include "opencl/opencl_traits.hpp"

#include <algorithm>

#include "runtime/cache.hpp"
#include "sennit/error.hpp"
#include "support/known_traits.hpp"

namespace sennit::backend {
namespace {

constexpr i64 local_bytes_for_the_compiler = 16;

/// The number that NVIDIA's driver goes by, such as 580.
int nvidia_release(cl_device_id device) {
  return std::atoi(text_property(device, CL_DRIVER_VERSION).c_str());
}

/// Throws unless a kernel can pass values through every word of a local array of that size.
void try_local_array(cl_device_id device, i64 bytes) {
  const std::string source = fmt::format(R"(kernel void probe(global uint* sum) {{
  local uint words[{0}];
  for (uint i = get_local_id(0); i < {0}; i += get_local_size(0)) words[i] = i;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  uint right = 0;
  for (uint i = 0; i < {0}; ++i) right += words[i] == i;
  *sum = right;
}})",
                                         bytes / 4);
  const OpenClApi& api = opencl();
  constexpr std::string_view doing = "trying a large local array";
  cl_int status = CL_SUCCESS;
  const auto owned = [&](auto* made) {
    check(status, doing);
    return Owned<decltype(made)>(made);
  };
  const char* text = source.c_str();
  const auto context = owned(api.clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
  const auto queue = owned(api.clCreateCommandQueue(context.get(), device, 0, &status));
  const auto sum = owned(api.clCreateBuffer(context.get(), CL_MEM_WRITE_ONLY, sizeof(u32), nullptr, &status));
  const auto program = owned(api.clCreateProgramWithSource(context.get(), 1, &text, nullptr, &status));
  check(api.clBuildProgram(program.get(), 1, &device, "-w", nullptr, nullptr), doing);
  const auto kernel = owned(api.clCreateKernel(program.get(), "probe", &status));
  cl_mem argument = sum.get();
  const std::size_t items = 64;
  u32 right = 0;
  check(api.clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &argument), doing);
  check(
      api.clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &items, &items, 0, nullptr, nullptr),
      doing);
  check(api.clEnqueueReadBuffer(queue.get(), argument, CL_TRUE, 0, sizeof right, &right, 0, nullptr, nullptr),
        doing);
  if (right != bytes / 4) throw Error("opencl: a large local array loses values");
}

i64 local_bytes(cl_device_id device, const OpenClFeatures& features) {
  const auto reported = property<i64>(device, CL_DEVICE_LOCAL_MEM_SIZE);
  if (features.ptx_capability == 0) return reported;
  // NVIDIA reports 48 KiB for every GPU. On Hopper, some drivers let the arrays that a kernel declares fill
  // the multiprocessor. Nothing promises that, so it is tried, and a success remembered.
  if (features.ptx_capability == 90) {
    constexpr i64 all = h100_traits.shared_bytes - local_bytes_for_the_compiler;
    try {
      cached_binary({"a large local array", identity_of(device)}, [&] {
        try_local_array(device, all);
        return std::string("works");
      });
      return all;
    } catch (const Error&) {
      // What is reported holds.
    }
  }
  return reported - local_bytes_for_the_compiler;
}

}  // namespace

std::string text_property(cl_device_id device, cl_device_info which) {
  return query_text(opencl().clGetDeviceInfo, device, which);
}

std::string identity_of(cl_device_id device) {
  return fmt::format("{} {} {}", text_property(device, CL_DEVICE_NAME),
                     text_property(device, CL_DEVICE_VERSION), text_property(device, CL_DRIVER_VERSION));
}

OpenClFeatures features_of(cl_device_id device) {
  const std::string extensions = text_property(device, CL_DEVICE_EXTENSIONS);
  const auto has = [&](std::string_view name) { return extensions.find(name) != std::string::npos; };
  OpenClFeatures features{
      .has_double = has("cl_khr_fp64"),
      .has_64_bit_atomics = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
      .is_cpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) == 0};
  if (features.is_cpu)
    features.vector_bytes =
        4 * std::max<int>(property<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 4);
  if (has("cl_nv_device_attribute_query")) {
    features.ptx_capability =
        static_cast<int>(10 * property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                         property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    features.has_recent_ptx = nvidia_release(device) >= 530;  // that of CUDA 12.1
  }
  features.has_atomic_loads =
      features.ptx_capability > 0 || property<cl_device_type>(device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
  return features;
}

Traits traits_of(cl_device_id device) {
  const OpenClFeatures features = features_of(device);
  const bool is_nvidia = features.ptx_capability > 0;
  constexpr cl_device_fp_config exact = CL_FP_DENORM | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  return {.kind = features.is_cpu ? Traits::Kind::cpu : Traits::Kind::gpu,
          .compute_units = static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
          .subgroup_width = is_nvidia ? 32 : 1,
          .vector_bytes = features.vector_bytes,
          .max_group_size = static_cast<int>(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
          .shared_bytes = local_bytes(device, features),
          .cache_bytes = property<i64>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
          .memory_bytes = property<i64>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
          .has_double = features.has_double,
          .has_64_bit_atomics = features.has_64_bit_atomics,
          .has_exact_floats =
              (property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) & exact) == exact,
          .has_register_limit = is_nvidia};
}

}  // namespace sennit::backend
