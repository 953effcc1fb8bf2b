#include "bundle/bundle.hpp"
#include "cpu/cpu.hpp"
#include "cpu/host_queue.hpp"
#include "runtime/environment.hpp"

namespace sennit::backend {
namespace {

class PosingDriver final : public HostDriver {
public:
  PosingDriver(BundleTarget target, DeviceInfo info) : target_(std::move(target)), info_(std::move(info)) {}

  /// Where a GPU would make a copy, so must this: the copy's alignment chooses the variant.
  std::shared_ptr<Allocation> wrap_host(std::byte* start) override {
    return target_.traits.kind == Traits::Kind::gpu ? nullptr : HostDriver::wrap_host(start);
  }
  Region wrap(void* memory, i64 bytes) override { return cpu_->wrap(memory, bytes); }

  std::shared_ptr<const Program> compile_variant(const ir::Kernel& kernel, Variant variant) override {
    // The real run's sizes and offsets will differ, so it gets a variant that fits any.
    if (variant != Variant::general()) record(specialise(kernel, Variant::general()));
    return compile(specialise(kernel, variant.usual()));
  }

  std::shared_ptr<const Program> compile(const ir::Kernel& kernel) override {
    record(kernel);
    return cpu_->compile(kernel);
  }

private:
  void record(const ir::Kernel& kernel) const {
    const Source source = target_.print(kernel);
    // What the passes add for a CPU is on its stack, and counts towards no limit.
    if (target_.traits.kind == Traits::Kind::gpu) check_limits(source.signature, info_);
    add_to_bundle(chosen_bundle(), key_of(target_, source), target_.compile(source));
  }

  BundleTarget target_;
  DeviceInfo info_;
  std::unique_ptr<Driver> cpu_ = open_compiling_cpu();
};

}  // namespace

std::optional<Candidate> find_posing_device() {
  const std::string name = detail::setting("SENNIT_POSE");
  if (name.empty()) return std::nullopt;
  const BundleTarget target = parse_target(name);
  if (chosen_bundle().empty())
    throw Error(
        fmt::format("SENNIT_POSE is {}, and SENNIT_BUNDLE is not set; name the file to record in", name));
  const DeviceInfo info{target.name(), "the CPU, posing as " + target.architecture, target.traits};
  return Candidate{info, [=] { return std::make_unique<PosingDriver>(target, info); }};
}

}  // namespace sennit::backend
