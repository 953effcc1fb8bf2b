#include "cuda/nvrtc.hpp"

#include <algorithm>
#include <sstream>

#include "cuda/cuda.hpp"
#include "ptx/ptx.hpp"
#include "ptx/tensor_cores.hpp"
#include "runtime/cache.hpp"
#include "runtime/process.hpp"
#include "sennit/error.hpp"
#include "support/compile_error.hpp"

namespace sennit::backend {
namespace {

std::vector<std::string> flags_for(const Source& source, int capability) {
  std::vector<std::string> flags{
      fmt::format("-arch=sm_{}{}", capability, ptx::uses_warpgroups(source.signature) ? "a" : ""),
      "-lineinfo", "-w"};
  if (source.signature.fast_math) {
    flags.emplace_back("--use_fast_math");
  } else {
    flags.emplace_back("--fmad=false");
  }
  return flags;
}

/// The major and minor numbers.
std::pair<int, int> nvrtc_version() {
  std::pair<int, int> version;
  nvrtc().nvrtcVersion(&version.first, &version.second);
  return version;
}

/// One run of NVRTC.
class Compilation {
public:
  /// `names` are C++ expressions whose symbols will be asked for.
  Compilation(const std::string& text, const std::vector<std::string>& flags,
              const std::vector<std::string>& names = {}) {
    std::vector<const char*> options;
    options.reserve(flags.size());
    for (const std::string& flag : flags) options.push_back(flag.c_str());
    nvrtcProgram created = nullptr;
    result_ = api_.nvrtcCreateProgram(&created, text.c_str(), "kernel.cu", 0, nullptr, nullptr);
    program_.reset(created);
    if (result_ != NVRTC_SUCCESS) return;
    for (const std::string& name : names) api_.nvrtcAddNameExpression(created, name.c_str());
    result_ = api_.nvrtcCompileProgram(created, static_cast<int>(options.size()), options.data());
  }

  /// Empty if it succeeded.
  std::string failure() const {
    return result_ == NVRTC_SUCCESS ? "" : fmt::format("{}\n{}", api_.nvrtcGetErrorString(result_), log());
  }
  std::string symbol(const std::string& name) const {
    const char* lowered = "";
    api_.nvrtcGetLoweredName(program_.get(), name.c_str(), &lowered);
    return lowered;
  }
  std::string cubin() const { return fetch(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN); }
  std::string ptx() const { return as_text(fetch(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX)); }
  std::string log() const { return as_text(fetch(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog)); }

private:
  struct Destroy {
    void operator()(nvrtcProgram program) const { nvrtc().nvrtcDestroyProgram(&program); }
  };

  std::string fetch(decltype(&nvrtcGetPTXSize) get_size, decltype(&nvrtcGetPTX) get) const {
    std::size_t size = 0;
    get_size(program_.get(), &size);
    std::string bytes(size, '\0');
    get(program_.get(), bytes.data());
    return bytes;
  }
  static std::string as_text(const std::string& bytes) { return bytes.substr(0, bytes.find('\0')); }

  const Nvrtc& api_ = nvrtc();
  std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, Destroy> program_;
  nvrtcResult result_;
};

Compilation compile(const Source& source, const std::vector<std::string>& flags) {
  refuse_to_compile_at_exit(source.signature.name);
  Compilation compilation(source.text, flags);
  if (const std::string log = compilation.failure(); !log.empty()) compiler_refused("NVRTC", source, log);
  return compilation;
}

}  // namespace

const Nvrtc& nvrtc() {
  constexpr const char* as_built = "libnvrtc.so." SENNIT_CUDA_MAJOR;
  static const Nvrtc api{
      {{as_built, fmt::format("{}/{}", SENNIT_CUDA_LIBRARY_DIR, as_built), "libnvrtc.so", "libnvrtc.so.13",
        "libnvrtc.so.12"},
       "install NVRTC, which comes with the CUDA Toolkit, or add its folder to LD_LIBRARY_PATH"}};
  return api;
}

void require_nvrtc_for(int capability, int driver_version) {
  const auto [major, minor] = nvrtc_version();
  int count = 0;
  nvrtc().nvrtcGetNumSupportedArchs(&count);
  std::vector<int> supported(count);
  nvrtc().nvrtcGetSupportedArchs(supported.data());
  if (std::ranges::count(supported, capability) == 0) {
    const bool is_too_old = !supported.empty() && capability < supported.front();  // they are sorted
    throw DeviceUnavailable(
        fmt::format("NVRTC {}.{} cannot compile for this GPU, an sm_{}; build Sennit with {} CUDA Toolkit",
                    major, minor, capability, is_too_old ? "an earlier" : "a later"));
  }
  // Machine code runs on any driver of its major version, or of a later one.
  if (driver_version / 1000 < major) {
    throw DeviceUnavailable(
        fmt::format("NVRTC is of CUDA {}.{}, and the driver runs only code of CUDA {}; install a later "
                    "driver, or build Sennit with that Toolkit",
                    major, minor, driver_version / 1000));
  }
}

std::string compile_to_cubin(const Source& source, int capability) {
  const std::vector<std::string> flags = flags_for(source, capability);
  std::string spelled;
  for (const std::string& flag : flags) spelled += flag + ' ';
  const auto build = [&] {
    const Compilation compilation = compile(source, flags);
    return ptx::mended(compilation.ptx()).value_or(compilation.cubin());  // the driver loads either
  };
  return cached_binary({source.text, spelled, nvrtc().library.identity(), ptx::mends}, build).binary;
}

std::string compile_to_ptx(const Source& source, int capability) {
  std::vector<std::string> flags = flags_for(source, capability);
  flags.emplace_back("--ptxas-options=-v");
  if (nvrtc_version() >= std::pair(12, 9))
    flags.emplace_back("--no-cache");  // its cache would skip the report
  const Compilation compilation = compile(source, flags);
  std::string text = ptx::mended(compilation.ptx()).value_or(compilation.ptx());
  std::istringstream report(compilation.log());
  for (std::string line; std::getline(report, line);) text += "// " + line + "\n";
  return text;
}

ForeignCubin compile_foreign(const ForeignCode& code, const std::string& name, int capability) {
  std::vector<std::string> flags = code.options;
  flags.push_back(fmt::format("-arch=sm_{}", capability));
  // An extern "C" kernel's symbol tells nothing of its parameters, but this variable's does.
  const std::string text = code.text + "\ntemplate <class Kernel> __device__ char sennit_signature;\n";
  const std::string signature = fmt::format("&sennit_signature<decltype(&{})>", name);
  const Compilation compilation(text, flags, {name, signature});
  if (const std::string log = compilation.failure(); !log.empty())
    throw CompileError(fmt::format("NVRTC could not compile foreign kernel '{}': {}", name, log));
  return {compilation.cubin(), compilation.symbol(name), compilation.symbol(signature)};
}

}  // namespace sennit::backend
