#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/backend.hpp"
#include "runtime/process.hpp"

// What the public handles point to.
namespace sennit::detail {

/// Buffers and scalars of one kernel. At 16 bytes each they stay within every device's limit on parameters.
inline constexpr std::size_t max_parameters = 128;
/// Lowering may add this many.
inline constexpr std::size_t max_hidden_parameters = 17;

struct KernelState : std::enable_shared_from_this<KernelState> {
  struct Compiled {
    const DeviceState* device;
    backend::Variant variant;
    std::shared_ptr<const backend::Program> program;
  };

  /// With its early exits lowered and its functions inlined. Launches and reports refer to this.
  ir::Kernel code;
  /// What it was before, if it had either.
  std::optional<ir::Kernel> unexpanded;
  const ir::Kernel& traced() const { return unexpanded ? *unexpanded : code; }
  /// For `check`: a body whose host code has a lasting effect. Nothing, too, if that cannot be found out.
  std::function<std::optional<Where>()> find_host_state;
  std::mutex mutex;
  /// A deque, so that references stay good without the lock.
  std::deque<Compiled> compiled;
  /// Set for a derivative, whose code depends on which arguments have shadows: the kernel that a launch runs.
  std::function<AnyKernel(std::span<const Argument>)> choose;
  /// Set if a launch may take several kernels instead, as an adjoint's does.
  std::function<void(const Stream&, i64 count, std::span<const Argument>)> launch;
  /// The derivatives that have been asked for, by name and by how many arguments they leave alone.
  std::map<std::pair<std::string, int>, std::shared_ptr<KernelState>> derivatives;
};

struct StreamState {
  StreamState(DeviceState& owner, std::unique_ptr<backend::Queue> queue)
      : device(&owner), queue_(std::move(queue)) {}

  /// Throws in a child that cannot use the device.
  backend::Queue& queue() const;

  DeviceState* device;
  std::mutex mutex;
  /// Memory for temporaries. A block is free when nothing else holds it.
  std::vector<Region> pool;
  /// Set for the stream of `prepare`, and told of each kernel that a launch has compiled.
  std::function<void(const AnyKernel&)> on_launch;

private:
  std::unique_ptr<backend::Queue> queue_;
};

struct DeviceState {
  /// Throws in a child that cannot use the device.
  backend::Driver& driver() const;

  DeviceInfo info;
  std::unique_ptr<backend::Driver> own_driver;
  backend::Origin origin;
  std::optional<Stream> stream;
  std::mutex mutex;
  std::map<Maker, std::map<std::string, std::shared_ptr<const void>, std::less<>>> cached;
};

/// "buffer 'label'", or "the buffer" if it has none.
std::string describe(const Region& region);

/// Where memory has no addresses, this counts from the start of the API's object.
inline i64 address_of(const Region& region) {
  return region.allocation ? reinterpret_cast<std::intptr_t>(region.allocation->start) + region.offset : 0;
}

/// By address, since a program's memory may be wrapped twice.
inline bool overlap(const Region& a, const Region& b) {
  return a.allocation && b.allocation && a.allocation->object == b.allocation->object &&
         std::max(address_of(a), address_of(b)) < std::min(address_of(a) + a.bytes, address_of(b) + b.bytes);
}

/// Throws unless the device belongs to that API.
backend::NativeDevice require_api(const Device& device, std::string_view api, std::string_view operation);

/// A region that is all of an object of an API without addresses.
Region wrap_object(const Device& device, void* object);

Stream make_stream(DeviceState& device, std::unique_ptr<backend::Queue> queue);

/// Throws unless `region` is empty or on `device`.
void require_on(const DeviceState& device, const Region& region, std::string_view operation);
/// If it is, the write is counted.
void require_writable(const Region& region, std::string_view operation);

/// `Stream::launch`, for the arguments of any kernel.
void launch(const Stream& stream, const AnyKernel& kernel, i64 count, std::span<const Argument> arguments);

/// Queues a launch of a program with a prefix, with the scratch memory and the stages that it needs.
void launch_with_prefix(const Stream& stream, const std::shared_ptr<const backend::Program>& program,
                        i64 groups, std::span<const backend::Binding> given);

/// The program for a launch, compiled on first use.
const std::shared_ptr<const backend::Program>& program_for(KernelState& kernel, DeviceState& device,
                                                           backend::Variant variant);

}  // namespace sennit::detail
