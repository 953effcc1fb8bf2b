#include "cuda/nvrtc.hpp"

#include <sstream>

#include "cuda/cuda.hpp"
#include "runtime/cache.hpp"
#include "support/compile_error.hpp"

namespace sennit::backend {
namespace {

std::vector<std::string> flags_for(const Source& source, int capability) {
  std::vector<std::string> flags{fmt::format("-arch=sm_{}", capability), "-lineinfo", "-w"};
  if (source.signature.fast_math) {
    flags.emplace_back("--use_fast_math");
  } else {
    flags.emplace_back("--fmad=false");
  }
  return flags;
}

/// One run of NVRTC.
class Compilation {
public:
  Compilation(const Source& source, const std::vector<std::string>& flags) {
    std::vector<const char*> options;
    options.reserve(flags.size());
    for (const std::string& flag : flags) options.push_back(flag.c_str());
    nvrtcProgram created = nullptr;
    nvrtcResult result =
        api_.nvrtcCreateProgram(&created, source.text.c_str(), "kernel.cu", 0, nullptr, nullptr);
    program_.reset(created);
    if (result == NVRTC_SUCCESS)
      result = api_.nvrtcCompileProgram(created, static_cast<int>(options.size()), options.data());
    if (result != NVRTC_SUCCESS)
      compiler_refused("NVRTC", source, fmt::format("{}\n{}", api_.nvrtcGetErrorString(result), log()));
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
};

}  // namespace

const Nvrtc& nvrtc() {
  static const Nvrtc api{
      {{"libnvrtc.so." SENNIT_CUDA_MAJOR, SENNIT_CUDA_LIBRARY_DIR "/libnvrtc.so." SENNIT_CUDA_MAJOR,
        "libnvrtc.so"},
       "install NVRTC, which comes with the CUDA Toolkit, or add its folder to LD_LIBRARY_PATH"}};
  return api;
}

std::string compile_to_cubin(const Source& source, int capability) {
  const std::vector<std::string> flags = flags_for(source, capability);
  std::string spelled;
  for (const std::string& flag : flags) spelled += flag + ' ';
  return cached_binary({source.text, spelled, nvrtc().library.identity()},
                       [&] { return Compilation(source, flags).cubin(); })
      .binary;
}

std::string compile_to_ptx(const Source& source, int capability) {
  std::vector<std::string> flags = flags_for(source, capability);
  flags.insert(flags.end(), {"--ptxas-options=-v", "--no-cache"});  // NVRTC's own cache would skip the report
  const Compilation compilation(source, flags);
  std::string text = compilation.ptx();
  std::istringstream report(compilation.log());
  for (std::string line; std::getline(report, line);) text += "// " + line + "\n";
  return text;
}

}  // namespace sennit::backend
