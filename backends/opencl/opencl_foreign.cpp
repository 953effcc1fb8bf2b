#include "opencl/opencl_foreign.hpp"

#include <fmt/core.h>

#include <cstring>
#include <mutex>

#include "opencl/opencl_queue.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

using Kind = ForeignParameter::Kind;

class OpenClForeignProgram final : public ForeignProgram {
public:
  OpenClForeignProgram(const ForeignRequest& request, cl_program built, cl_device_id id)
      : ForeignProgram(request),
        slice_alignment_(query_value<cl_uint>(api_.clGetDeviceInfo, id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8) {
    cl_int status = CL_SUCCESS;
    kernel_.reset(api_.clCreateKernel(built, name.c_str(), &status));
    if (status != CL_SUCCESS) {
      throw Error(fmt::format("the code has no kernel '{}'; it has '{}'", name,
                              query_text(api_.clGetProgramInfo, built, CL_PROGRAM_KERNEL_NAMES)));
    }
    max_items = query_value<i64>(api_.clGetKernelWorkGroupInfo, kernel_.get(), id, CL_KERNEL_WORK_GROUP_SIZE);
    max_shared_bytes =
        query_value<i64>(api_.clGetDeviceInfo, id, CL_DEVICE_LOCAL_MEM_SIZE) -
        query_value<i64>(api_.clGetKernelWorkGroupInfo, kernel_.get(), id, CL_KERNEL_LOCAL_MEM_SIZE);
    declared.emplace(query_value<cl_uint>(api_.clGetKernelInfo, kernel_.get(), CL_KERNEL_NUM_ARGS));
    for (cl_uint i = 0; i < declared->size(); ++i) (*declared)[i].type = declared_type(i);
  }

  void launch(void* queue, const ForeignGrid& grid, const ForeignArguments& arguments) const override {
    if (grid.shared_bytes != 0)
      throw Error(fmt::format("launch '{}': ForeignGrid::shared_bytes is for CUDA; pass LocalMemory", name));
    const std::lock_guard lock(mutex_);
    std::vector<Owned<cl_mem>> slices;
    for (cl_uint i = 0; i < parameters.size(); ++i) {
      const cl_int status = pass(i, arguments, slices);
      if (status != CL_SUCCESS) check(status, fmt::format("passing argument {} to '{}'", i + 1, name));
    }
    const auto sizes = [](i64 x, i64 y, i64 z) {
      return std::array{static_cast<std::size_t>(x), static_cast<std::size_t>(y),
                        static_cast<std::size_t>(z)};
    };
    const auto local = sizes(grid.items.x, grid.items.y, grid.items.z);
    const auto global =
        sizes(grid.groups.x * grid.items.x, grid.groups.y * grid.items.y, grid.groups.z * grid.items.z);
    const cl_uint axes = global[2] > 1 ? 3 : global[1] > 1 ? 2 : 1;
    const cl_int status =
        api_.clEnqueueNDRangeKernel(static_cast<cl_command_queue>(queue), kernel_.get(), axes, nullptr,
                                    global.data(), local.data(), 0, nullptr, nullptr);
    if (status != CL_SUCCESS) check(status, fmt::format("launching '{}'", name));
  }

private:
  std::string declared_type(cl_uint index) const {
    const auto space =
        query_value<cl_uint>(api_.clGetKernelArgInfo, kernel_.get(), index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    return (space == CL_KERNEL_ARG_ADDRESS_LOCAL ? "local " : "") +
           query_text(api_.clGetKernelArgInfo, kernel_.get(), index, CL_KERNEL_ARG_TYPE_NAME);
  }

  /// A hand-written kernel takes no offset, so a slice has to be a sub-buffer.
  cl_mem sub_buffer(const Region& region, cl_uint index) const {
    if (region.offset % slice_alignment_ != 0) {
      throw Error(
          fmt::format("launch '{}': argument {} is a slice that starts at byte {}, and this device needs a "
                      "multiple of {}; pass the whole buffer and an offset",
                      name, index + 1, region.offset, slice_alignment_));
    }
    const cl_buffer_region part{static_cast<std::size_t>(region.offset),
                                static_cast<std::size_t>(region.bytes)};
    cl_int status = CL_SUCCESS;
    cl_mem memory =
        api_.clCreateSubBuffer(memory_of(region), 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &status);
    check(status, "making a sub-buffer");
    return memory;
  }

  cl_int pass(cl_uint index, const ForeignArguments& arguments, std::vector<Owned<cl_mem>>& slices) const {
    const ForeignParameter& parameter = parameters[index];
    const std::byte* const value = &arguments.packed[packed_offsets[index]];
    const auto set = [&](std::size_t size, const void* from) {
      return api_.clSetKernelArg(kernel_.get(), index, size, from);
    };
    if (parameter.kind == Kind::local) {
      LocalMemory local{};
      std::memcpy(&local, value, sizeof local);
      return set(std::max<i64>(local.bytes, 1), nullptr);
    }
    if (parameter.kind == Kind::buffer) {
      const Region& region = arguments.regions[index];
      cl_mem memory = region.bytes > 0 ? memory_of(region) : nullptr;
      if (memory != nullptr && region.offset > 0)
        memory = slices.emplace_back(sub_buffer(region, index)).get();
      return set(sizeof(cl_mem), &memory);
    }
    if (parameter.type.lanes != 3) return set(parameter.type.bytes, value);
    std::array<std::byte, sizeof(double4)> padded{};  // OpenCL's vectors of three take the room of four
    std::memcpy(padded.data(), value, parameter.type.bytes);
    return set(parameter.type.bytes / 3 * 4, padded.data());
  }

  const OpenClApi& api_ = opencl();
  i64 slice_alignment_;
  Owned<cl_kernel> kernel_;
  /// Arguments are set on the kernel object itself, so one thread launches it at a time.
  mutable std::mutex mutex_;
};

/// Null, with the compiler's words in `log`, if the source is refused.
Owned<cl_program> build(cl_context context, cl_device_id device, const std::string& source,
                        const std::vector<std::string>& options, std::string& log) {
  std::string flags = "-cl-kernel-arg-info";
  for (const std::string& option : options) flags += ' ' + option;
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(opencl().clCreateProgramWithSource(context, 1, &text, nullptr, &status));
  check(status, "creating a program");
  if (opencl().clBuildProgram(program.get(), 1, &device, flags.c_str(), nullptr, nullptr) == CL_SUCCESS)
    return program;
  log = query_text(opencl().clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG);
  return nullptr;
}

/// Drivers do not tell a struct's size, so this is source that compiles only if each has the host's. It is
/// empty if there are no structs.
std::string size_assertions(const ForeignProgram& program) {
  std::string source;
  for (std::size_t i = 0; i < program.parameters.size(); ++i) {
    const ForeignParameter& parameter = program.parameters[i];
    const std::string& declared = (*program.declared)[i].type;
    const std::string type = declared.substr(0, declared.find('*'));
    const bool is_unnamed =
        parameter.type.lanes == 0 || (parameter.type.lanes == 3 && parameter.kind == Kind::buffer);
    if (!is_unnamed || parameter.kind == Kind::local || type == "void") continue;
    source += fmt::format("\ntypedef char parameter_{0}_should_have_{1}_bytes[sizeof({2}) == {1} ? 1 : -1];",
                          i + 1, parameter.type.bytes, type);
  }
  return source;
}

}  // namespace

std::shared_ptr<ForeignProgram> load_opencl_foreign(cl_context context, cl_device_id device,
                                                    const ForeignRequest& request) {
  const ForeignCode& code = request.code;
  std::string log;
  const Owned<cl_program> built = build(context, device, code.text, code.options, log);
  if (!built)
    throw CompileError(fmt::format("OpenCL could not compile foreign kernel '{}':\n{}", request.name, log));
  auto program = std::make_shared<OpenClForeignProgram>(request, built.get(), device);
  check_signature(*program);
  const std::string assertions = size_assertions(*program);
  if (!assertions.empty() && !build(context, device, code.text + assertions, code.options, log)) {
    throw Error(fmt::format(
        "foreign kernel '{}': a type has another size in OpenCL C than on the host; compare their "
        "members and padding, and note that OpenCL's float3 has 16 bytes.\n{}",
        request.name, log));
  }
  return program;
}

}  // namespace sennit::backend
