#include "cuda/cuda_foreign.hpp"

#include <cxxabi.h>
#include <elf.h>
#include <fmt/core.h>

#include <cstring>

#include "cuda/nvrtc.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

using Language = ForeignCode::Language;

struct CudaForeignProgram final : ForeignProgram {
  using ForeignProgram::ForeignProgram;

  void launch(void* queue, const ForeignGrid& grid, const ForeignArguments& arguments) const override {
    std::size_t size = arguments.packed.size();
    std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER,
                               const_cast<std::byte*>(arguments.packed.data()), CU_LAUNCH_PARAM_BUFFER_SIZE,
                               &size, CU_LAUNCH_PARAM_END};
    const CUresult result = cuda().cuLaunchKernel(
        function, grid.groups.x, grid.groups.y, grid.groups.z, grid.items.x, grid.items.y, grid.items.z,
        grid.shared_bytes, static_cast<CUstream>(queue), nullptr, size > 0 ? extra.data() : nullptr);
    if (result == CUDA_SUCCESS) return;
    check(result,
          fmt::format("launching '{}' with {} x {} x {} groups of {} x {} x {} items", name, grid.groups.x,
                      grid.groups.y, grid.groups.z, grid.items.x, grid.items.y, grid.items.z));
  }

  int attribute(CUfunction_attribute which) const {
    int value = 0;
    check(cuda().cuFuncGetAttribute(&value, which, function), "reading a kernel's properties");
    return value;
  }

  CUfunction function = nullptr;
};

/// The driver is not told a cubin's size, so it would read past the end of a truncated one.
void check_cubin(const std::string& bytes, const std::string& kernel) {
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), std::min(bytes.size(), sizeof header));
  const auto holds = [&](u64 offset, u64 size) {
    return offset <= bytes.size() && size <= bytes.size() - offset;
  };
  if (bytes.starts_with(ELFMAG) && header.e_machine == EM_CUDA &&
      holds(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)) &&
      holds(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
    return;
  }
  throw Error(
      fmt::format("foreign kernel '{}': these {} bytes are not a whole cubin; make one with nvcc -cubin",
                  kernel, bytes.size()));
}

/// The types in the last brackets of a mangled C++ name. Nothing if the name is not one.
std::optional<std::vector<DeclaredParameter>> parameters_in(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string text = plain ? plain.get() : "";
  std::size_t end = text.rfind(')');
  if (end == std::string::npos) return std::nullopt;

  std::vector<DeclaredParameter> found;
  int depth = 0;
  for (std::size_t i = end; depth >= 0 && i-- > 0;) {
    if (text[i] == ')' || text[i] == '>') ++depth;
    if (text[i] == '(' || text[i] == '<') --depth;
    if (depth > 0 || (depth == 0 && text[i] != ',')) continue;
    const std::size_t first = text.find_first_not_of(' ', i + 1);
    if (first < end) found.insert(found.begin(), {text.substr(first, end - first)});
    end = i;
  }
  return found;
}

/// Adds the sizes and places that drivers tell from CUDA 12.4 on.
void add_layout(CudaForeignProgram& program) {
  using GetParamInfo = CUresult (*)(CUfunction, std::size_t, std::size_t*, std::size_t*);
  if (!cuda().library.has("cuFuncGetParamInfo")) return;
  const auto get = cuda().library.find<GetParamInfo>("cuFuncGetParamInfo");
  std::vector<DeclaredParameter>& declared =
      program.declared ? *program.declared : program.declared.emplace();
  for (std::size_t i = 0, offset = 0, bytes = 0; get(program.function, i, &offset, &bytes) == CUDA_SUCCESS;
       ++i) {
    if (i == declared.size()) declared.emplace_back();
    declared[i].offset = offset;
    declared[i].bytes = bytes;
  }
}

}  // namespace

CUmodule CudaForeignLoader::module_of(const std::string& image, const std::string& kernel) {
  const std::lock_guard lock(mutex_);
  if (const auto found = modules_.find(image); found != modules_.end()) return found->second;
  std::array<char, 4096> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers so
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  const CUresult result =
      cuda().cuModuleLoadDataEx(&module, image.c_str(), options.size(), options.data(), values.data());
  if (result != CUDA_SUCCESS) {
    throw CompileError(fmt::format("foreign kernel '{}' cannot be loaded on this sm_{} GPU: {}\n{}", kernel,
                                   capability_, describe(result), log.data()));
  }
  return modules_[image] = module;
}

std::shared_ptr<ForeignProgram> CudaForeignLoader::load(const ForeignRequest& request) {
  if (request.code.language == Language::cubin) check_cubin(request.code.text, request.name);
  const ForeignCubin compiled = request.code.language == Language::cuda
                                    ? compile_foreign(request.code, request.name, capability_)
                                    : ForeignCubin{request.code.text, request.name, request.name};

  auto program = std::make_shared<CudaForeignProgram>(request);
  const CUresult result = cuda().cuModuleGetFunction(
      &program->function, module_of(compiled.image, request.name), compiled.entry.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) {
    throw Error(
        fmt::format("the code has no kernel '{}'; in PTX and cubins, one that is not extern \"C\" goes by "
                    "its mangled name",
                    request.name));
  }
  check(result, fmt::format("loading '{}'", request.name));
  program->declared = parameters_in(compiled.mangled_signature);
  add_layout(*program);
  for (const ForeignParameter& parameter : request.parameters) {
    if (parameter.kind != ForeignParameter::Kind::local) continue;
    throw Error(fmt::format("foreign kernel '{}': LocalMemory is for OpenCL; use ForeignGrid::shared_bytes",
                            request.name));
  }
  program->max_items = program->attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  program->max_shared_bytes = shared_bytes_ - program->attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  check(cuda().cuFuncSetAttribute(program->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  static_cast<int>(program->max_shared_bytes)),
        "allowing shared memory");
  return program;
}

}  // namespace sennit::backend
