#include <dlfcn.h>
#include <omp.h>

#include <algorithm>
#include <atomic>

#include "cpu/compiler.hpp"
#include "cpu/cpp_source.hpp"
#include "cpu/cpu.hpp"
#include "cpu/host.hpp"
#include "cpu/host_queue.hpp"
#include "runtime/cache.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

constexpr std::string_view no_compiler =
    "no C++ compiler was found; install g++ or clang++, or name one in SENNIT_CXX";

class CompiledProgram final : public HostProgram {
public:
  CompiledProgram(const Source& source, const std::filesystem::path& library, int threads)
      : HostProgram(source.signature), threads_(threads) {
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    entry_ = handle != nullptr ? reinterpret_cast<CppEntry>(dlsym(handle, source.entry.c_str())) : nullptr;
    if (entry_ == nullptr) {
      throw CompileError(
          fmt::format("kernel '{}' cannot be loaded: {}; SENNIT_CACHE_DIR must allow running code",
                      signature.name, dlerror()));
    }
  }

  void run(i64 extent, std::span<const ir::HostArgument> arguments) const override {
    const i64 groups = signature.groups(extent);
    if (threads_ == 1 || groups == 1) return entry_(arguments.data(), extent, 0, groups);

    // Long runs of groups keep the prefetchers going; shorter ones near the end even out the load.
    std::atomic<i64> next = 0;
    const i64 shortest = std::max<i64>(groups / (64 * threads_), 1);
#pragma omp parallel num_threads(threads_)
    for (i64 first = next.load(); first < groups;) {
      const i64 last = std::min(first + std::max((groups - first) / (2 * threads_), shortest), groups);
      if (!next.compare_exchange_weak(first, last)) continue;
      entry_(arguments.data(), extent, first, last);
      first = next.load();
    }
  }

private:
  int threads_;
  CppEntry entry_;
};

class InterpretedProgram final : public HostProgram {
public:
  explicit InterpretedProgram(const ir::Kernel& kernel) : HostProgram(kernel), kernel_(kernel) {}

  void run(i64 extent, std::span<const ir::HostArgument> arguments) const override {
    interpret(kernel_, extent, arguments);
  }

private:
  ir::Kernel kernel_;
};

class CpuDriver final : public HostDriver {
public:
  CpuDriver(DeviceInfo info, bool is_threaded) : info_(std::move(info)), is_threaded_(is_threaded) {}

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    const auto compiler = find_compiler();
    if (!compiler) {
      if (is_threaded_) throw CompileError(fmt::format("kernel '{}': {}", kernel.name, no_compiler));
      std::call_once(warned_, [] {
        fmt::print(stderr, "sennit: serial is interpreting kernels, very slowly: {}\n", no_compiler);
      });
      return std::make_shared<InterpretedProgram>(kernel);
    }
    const Source source =
        cpp_source(kernel, {.vector_bytes = info_.traits.vector_bytes, .is_threaded = is_threaded_});
    return programs_.find_or_load(compiler->string() + source.text, [&] {
      return std::make_shared<CompiledProgram>(source, compile_to_library(*compiler, source),
                                               info_.traits.compute_units);
    });
  }

private:
  DeviceInfo info_;
  bool is_threaded_;
  std::once_flag warned_;
  ProgramTable programs_;
};

}  // namespace

std::vector<Candidate> find_threaded_cpu() {
  if (!find_compiler()) throw DeviceUnavailable(std::string(no_compiler));
  DeviceInfo info{"cpu", host().model, host().traits};
  info.traits.compute_units = omp_get_max_threads();
  return {{info, [=] { return std::make_unique<CpuDriver>(info, true); }}};
}

std::vector<Candidate> find_serial_cpu() {
  const DeviceInfo info{"serial", host().model, host().traits};
  return {{info, [=] { return std::make_unique<CpuDriver>(info, false); }}};
}

}  // namespace sennit::backend
