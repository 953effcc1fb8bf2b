#include <dlfcn.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "bundle/bundle.hpp"
#include "cpu/compiler.hpp"
#include "cpu/cpp_source.hpp"
#include "cpu/cpu.hpp"
#include "cpu/host.hpp"
#include "cpu/host_queue.hpp"
#include "sennit/detail/host_threads.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

using detail::HostThreads;

constinit std::optional<HostThreads> kokkos_threads;

/// The threads that a device runs on.
struct Crew {
  int size = 1;
  /// Null for OpenMP's.
  const HostThreads* borrowed = nullptr;
};

class CompiledProgram final : public HostProgram {
public:
  CompiledProgram(const Source& source, const std::filesystem::path& library, Crew crew)
      : HostProgram(source.signature), crew_(crew) {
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
    if (crew_.borrowed == nullptr && (crew_.size == 1 || groups == 1))
      return entry_(arguments.data(), extent, 0, groups);

    // Long runs of groups keep the prefetchers going; shorter ones near the end even out the load.
    std::atomic<i64> next = 0;
    const i64 shortest = std::max<i64>(groups / (64 * crew_.size), 1);
    auto take_groups = [&] {
      for (i64 first = next.load(); first < groups;) {
        const i64 last = std::min(first + std::max((groups - first) / (2 * crew_.size), shortest), groups);
        if (!next.compare_exchange_weak(first, last)) continue;
        entry_(arguments.data(), extent, first, last);
        first = next.load();
      }
    };
    if (crew_.borrowed != nullptr) {
      const auto work = [](void* context) { (*static_cast<decltype(take_groups)*>(context))(); };
      return crew_.borrowed->run(signature.name.c_str(), work, &take_groups);
    }
#pragma omp parallel num_threads(crew_.size)
    take_groups();
  }

private:
  Crew crew_;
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

/// A path to these bytes that needs no writable folder. It stays open, since the loader knows libraries by
/// path.
std::filesystem::path file_in_memory(const std::string& bytes) {
  const int descriptor = memfd_create("sennit-kernel", MFD_CLOEXEC);
  if (descriptor < 0 || write(descriptor, bytes.data(), bytes.size()) != std::ssize(bytes))
    throw Error(fmt::format("a kernel cannot be loaded from the bundle: {}", std::strerror(errno)));
  return fmt::format("/proc/self/fd/{}", descriptor);
}

class CpuDriver final : public HostDriver {
public:
  CpuDriver(DeviceInfo info, Crew crew, std::optional<BundledKernels> bundle)
      : info_(std::move(info)), crew_(crew), bundle_(std::move(bundle)) {}

  /// Some of Kokkos' spaces take work only from the program's own threads.
  std::unique_ptr<Queue> make_queue(bool is_default) override {
    return HostDriver::make_queue(is_default || crew_.borrowed != nullptr);
  }

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    const auto compiler = bundle_ ? std::nullopt : find_compiler();
    if (!bundle_ && !compiler) return interpreted(kernel);
    const Source source =
        cpp_source(kernel, {.vector_bytes = info_.traits.vector_bytes, .is_threaded = is_threaded()});
    return programs_.find_or_load(compiler.value_or("").string() + source.text, [&] {
      const auto library =
          bundle_ ? file_in_memory(bundle_->binary_of(source)) : compile_to_library(*compiler, source).path;
      return std::make_shared<CompiledProgram>(source, library, crew_);
    });
  }

private:
  /// A bundle has only threaded code.
  bool is_threaded() const { return bundle_ || crew_.size > 1 || info_.name == "cpu"; }

  std::shared_ptr<const Program> interpreted(const ir::Kernel& kernel) {
    if (info_.name != "serial") throw CompileError(fmt::format("kernel '{}': {}", kernel.name, no_compiler));
    std::call_once(warned_, [] {
      fmt::print(stderr, "sennit: serial is interpreting kernels, very slowly: {}\n", no_compiler);
    });
    return std::make_shared<InterpretedProgram>(kernel);
  }

  DeviceInfo info_;
  Crew crew_;
  std::optional<BundledKernels> bundle_;
  std::once_flag warned_;
  ProgramTable programs_;
};

std::vector<Candidate> find_cpu(const std::string& name, Crew crew) {
  DeviceInfo info{name, host().model, host().traits};
  info.traits.compute_units = crew.size;
  if (crew.borrowed != nullptr) info.model += fmt::format(", through {}", crew.borrowed->name);
  const auto bundle = BundledKernels::find(host_architectures(), info);
  if (!bundle && name != "serial") require_compiler();
  const auto open = [=]() mutable {
    if (crew.borrowed != nullptr) {
      crew.borrowed->start();
      crew.size = crew.borrowed->count();
    }
    if (crew.size > info.traits.compute_units && bundle) {
      fmt::print(stderr,
                 "sennit: the bundle is tuned for {} threads, and {} has {}; some kernels will leave the "
                 "rest idle\n",
                 info.traits.compute_units, name, crew.size);
    }
    return std::make_unique<CpuDriver>(info, crew, bundle);
  };
  return {{info, open}};
}

}  // namespace

std::vector<Candidate> find_threaded_cpu() { return find_cpu("cpu", {omp_get_max_threads()}); }

std::vector<Candidate> find_serial_cpu() { return find_cpu("serial", {}); }

std::vector<Candidate> find_kokkos_cpu() {
  if (!kokkos_threads)
    throw DeviceUnavailable("this program was built without Kokkos; link it with Sennit::kokkos");
  return find_cpu("kokkos", {kokkos_threads->count(), &*kokkos_threads});
}

std::unique_ptr<Driver> open_compiling_cpu() {
  return std::make_unique<CpuDriver>(DeviceInfo{"cpu", host().model, host().traits},
                                     Crew{omp_get_max_threads()}, std::nullopt);
}

}  // namespace sennit::backend

bool sennit::detail::provide_kokkos(const HostThreads& threads) noexcept {
  backend::kokkos_threads = threads;
  return true;
}
