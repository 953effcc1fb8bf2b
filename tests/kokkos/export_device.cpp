#include "kokkos/export_device.hpp"

#include <mutex>

#include "cpu/host_queue.hpp"
#include "runtime/cache.hpp"
#include "runtime/state.hpp"
#include "sennit/emit.hpp"

namespace sennit::test {
namespace {

using Compile = std::function<HostLaunch(const ir::Kernel&)>;

class ExportProgram final : public backend::HostProgram {
public:
  ExportProgram(const ir::Kernel& kernel, HostLaunch launch)
      : HostProgram(kernel), launch_(std::move(launch)) {}
  void run(i64 extent, std::span<const ir::HostArgument> arguments) const override {
    launch_(extent, arguments);
  }

private:
  HostLaunch launch_;
};

class ExportDriver final : public backend::HostDriver {
public:
  explicit ExportDriver(Compile compile) : compile_(std::move(compile)) {}

  std::shared_ptr<const backend::Program> compile(const ir::Kernel& kernel) override {
    const std::lock_guard lock(mutex_);
    return std::make_shared<ExportProgram>(kernel, compile_(kernel));
  }
  /// An exported kernel has no variants.
  std::shared_ptr<const backend::Program> compile_variant(const ir::Kernel& kernel,
                                                          backend::Variant) override {
    return compile(kernel);
  }

private:
  Compile compile_;
  std::mutex mutex_;
};

}  // namespace

Device export_device(const Compile& compile) {
  return backend::adopt({{"exported", "Kokkos", typical_traits("kokkos")},
                         [&] { return std::make_unique<ExportDriver>(compile); }});
}

Exported export_uniquely(const ir::Kernel& kernel) {
  const AnyKernel renamed(std::make_shared<detail::KernelState>());
  ir::Kernel& code = renamed.state().code = kernel;
  code.name = "k" + backend::digest(emit(renamed, "kokkos")).substr(0, 12);
  return {code.name, emit(renamed, "kokkos")};
}

}  // namespace sennit::test
