#include <omp.h>

#include "bundle/bundle.hpp"
#include "cpu/compiled_program.hpp"
#include "cpu/compiler.hpp"
#include "cpu/cpu.hpp"
#include "cpu/host.hpp"
#include "cpu/host_queue.hpp"
#include "cpu/source/amx.hpp"
#include "cpu/source/cpp_source.hpp"
#include "ir/tile.hpp"
#include "sennit/detail/host_threads.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

using detail::HostThreads;

constinit std::optional<HostThreads> kokkos_threads;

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
  CpuDriver(DeviceInfo info, Crew crew, std::optional<BundledKernels> bundle)
      : info_(std::move(info)), crew_(crew), bundle_(std::move(bundle)) {}

  /// Some of Kokkos' spaces take work only from the program's own threads.
  std::unique_ptr<Queue> make_queue(bool is_default) override {
    return HostDriver::make_queue(is_default || crew_.borrowed != nullptr);
  }

  bool survives_fork() const override { return crew_.borrowed == nullptr; }

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    const auto compiler = bundle_ ? std::nullopt : find_compiler();
    if (!bundle_ && !compiler) return interpreted(kernel);
    const Source source = cpp_source(kernel, {.vector_bytes = info_.traits.vector_bytes,
                                              .is_threaded = is_threaded(),
                                              .has_amx = wants_amx(kernel)});
    return programs_.find_or_load(compiler.value_or("").string() + source.text, [&] {
      const CacheEntry library = bundle_ ? CacheEntry{.binary = bundle_->binary_of(source)}
                                         : compile_to_library(*compiler, source, host().architecture);
      return std::make_shared<CompiledProgram>(kernel, source, library, crew_);
    });
  }

private:
  /// A bundle has only threaded code.
  bool is_threaded() const { return bundle_ || crew_.size > 1 || info_.name == "cpu"; }

  bool wants_amx(const ir::Kernel& kernel) const {
    const auto multiplies_short_numbers = [](const ir::Instruction& each) {
      return each.tile && (each.tile->factor == ir::Factor::bfloat16 || each.tile->factor == ir::Factor::i8);
    };
    return !bundle_ && host().architecture == "native" &&
           any_of(kernel, kernel.body, multiplies_short_numbers) && can_use_amx();
  }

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
  ProgramTable programs_{/*kept=*/16};  // loading one again takes a fraction of a millisecond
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
