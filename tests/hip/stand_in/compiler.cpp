// A stand-in for hiprtc, which compiles a kernel's HIP for the CPU.

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "hip/stand_in/hip_api.hpp"
#include "hip/stand_in/rules.hpp"

struct _hiprtcProgram {
  std::string source;
  std::string code = {};
  std::string log = {};
};

namespace {

namespace fs = std::filesystem;
using stand_in::require;

std::string contents_of(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

std::string between(const std::string& text, const std::string& before, const char* after, std::size_t from) {
  const std::size_t start = text.find(before, from) + before.size();
  return text.substr(start, text.find(after, start) - start);
}

/// The definition that the runtime looks the kernel up by.
std::string entry_of(const std::string& source) {
  const std::size_t head = source.find("__global__");
  const std::string name = between(source, ") ", "(", head);
  const std::string most_items = between(source, "__launch_bounds__(", ")", head);
  bool waits = false;
  for (const char* call : {"__syncthreads", "__shfl", "__ballot", "__builtin_amdgcn"})
    waits = waits || source.find(call) != std::string::npos;
  return "extern \"C\" const Entry entry_of_" + name + " = entry_for<" + name + ">(" + name + ", " +
         most_items + (waits ? ", true);\n" : ", false);\n");
}

}  // namespace

extern "C" {

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char*, int headers,
                                 const char**, const char**) {
  require(headers == 0, "the stand-in takes no headers");
  *program = new _hiprtcProgram{source};
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  delete *program;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char** options) {
  stand_in::ImageHeader header{};
  for (int i = 0; i < count; ++i) std::sscanf(options[i], "--offload-arch=%63s", header.target);
  require(header.target[0] != '\0', "without a target, code is for whichever device is current");

  const bool is_wide = std::string_view(header.target).starts_with("gfx9");
  // Only a kernel with fast math calls more of C's library, and its header is slow to read.
  std::string head = "#include <math.h>\n#undef signbit\n";
  if (program->source.find("for fast math") == std::string::npos) {
    head.clear();
    for (const char* name : {"fabs", "fma", "sqrt", "floor", "ceil", "trunc", "rint", "round", "copysign"}) {
      for (const char* suffix : {"", "f"})
        head += std::string("#define ") + name + suffix + " __builtin_" + name + suffix + "\n";
    }
  }
  // STAND_IN_PRELUDE lets a test spoil the compiler.
  const char* prelude = std::getenv("STAND_IN_PRELUDE");
  std::string folder = fs::temp_directory_path() / "sennit-hiprtc-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "there is a folder for temporary files");
  std::ofstream(folder + "/kernel.cpp") << head << "#include \"" DEVICE_CODE "\"\n"
                                        << (prelude != nullptr ? prelude : "") << "\n"
                                        << program->source << entry_of(program->source);
  const std::string command = "cd '" + folder +
                              "' && '" HOST_COMPILER "' -DWAVEFRONT=" + (is_wide ? "64" : "32") +
                              " -std=c++17 -w -shared -fPIC -nostdlib -ffp-contract=off -fsanitize=alignment "
                              "-fsanitize-undefined-trap-on-error kernel.cpp -o kernel.so -lm -lgcc 2>log";
  const bool is_built = std::system(command.c_str()) == 0;
  const std::string library = contents_of(folder + "/kernel.so");
  program->log = contents_of(folder + "/log");
  fs::remove_all(folder);
  if (!is_built) return HIPRTC_ERROR_COMPILATION;
  header.bytes = library.size();
  program->code = std::string(reinterpret_cast<const char*>(&header), sizeof header) + library;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, std::size_t* size) {
  *size = program->code.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  program->code.copy(code, program->code.size());
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, std::size_t* size) {
  *size = program->log.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) {
  program->log.copy(log, program->log.size());
  return HIPRTC_SUCCESS;
}
}
