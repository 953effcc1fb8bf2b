#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "ir/kernel.hpp"
#include "sennit/device.hpp"
#include "sennit/error.hpp"

// What a back end implements. Arguments are checked above this line, so that all back ends refuse the same
// things in the same words; no call below it has zero bytes or zero items.
namespace sennit::backend {

using detail::Region;

/// A block of device memory, aligned to 64 bytes. Our own are padded to a multiple of 16; of a program's,
/// only the region that was wrapped may be used.
class Allocation {
public:
  virtual ~Allocation() = default;

  detail::DeviceState* device = nullptr;
  std::string label;
  bool is_read_only = false;
  /// Where it is: an address that kernels can use or, where the API hides addresses, the API's object.
  std::byte* start = nullptr;
  void* object = nullptr;
  /// What keeps a program's own memory alive, if anything.
  std::shared_ptr<const void> owner;
  /// It changes with each launch, copy or fill that writes here, which is how a tape notices them.
  std::atomic<u64> writes = 0;

  void note_write() { writes.store(writes.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
};

/// A kernel compiled for one device.
class Program {
public:
  explicit Program(ir::Signature lowered) : signature(std::move(lowered)) {}
  virtual ~Program() = default;

  const ir::Signature signature;
};

/// What one of a kernel's parameters is given.
struct Binding {
  /// A buffer's memory, which has no allocation if the buffer is empty; null for a scalar.
  const Region* region;
  /// A buffer's number of elements, or a scalar's Bits.
  u64 value;
};

/// The back end's side of an Event.
class Marker {
public:
  virtual ~Marker() = default;
  virtual bool done() const = 0;
  virtual void wait() const = 0;
  /// Both are done, and belong to one device.
  virtual double seconds_since(const Marker& start) const = 0;

  detail::DeviceState* device = nullptr;
};

/// The program's call of a copy or fill.
struct Call {
  Where where;
  i64 element_bytes = 1;
};

/// A recording in the form that a device replays fastest.
class Graph {
public:
  virtual ~Graph() = default;
};

/// The back end's side of a Stream. Memory must outlive the work queued on it.
class Queue {
public:
  virtual ~Queue() = default;
  virtual void launch(const std::shared_ptr<const Program>& program, i64 extent,
                      std::span<const Binding> bindings) = 0;
  virtual void upload(const std::byte* from, const Region& to) = 0;
  virtual void download(const Region& from, std::byte* to) = 0;
  virtual void copy(const Region& from, const Region& to) = 0;
  virtual void set_bytes(const Region& region, std::byte value) = 0;
  virtual std::shared_ptr<Marker> record() = 0;
  virtual void wait(const std::shared_ptr<Marker>& marker) = 0;
  virtual void synchronize() = 0;

  /// For a device that checks programs: whose the next copies and fills are, and that a temporary is
  /// undefined.
  virtual void announce(const Call& /*call*/) {}
  virtual void discard(const Region& /*region*/) {}
  /// Lets `work` wait for the queue and look at its results: now or, in a recording, at each replay.
  virtual void consult_host(const std::function<void(Queue&)>& work) { work(*this); }

  /// False, with nothing done, if this queue needs the recording's commands one by one.
  virtual bool launch_graph(const Graph& /*graph*/) { return false; }
  /// The vendor's stream or queue.
  virtual void* native() { return nullptr; }
  /// Lets `work` add to the vendor's queue: now or, in a recording, for each replay.
  virtual void enqueue_native(const std::function<void(void*)>& work) { work(native()); }
};

/// The interface through which a program can share a device's memory and queues.
struct Api {
  /// "CUDA", "OpenCL" or "host".
  std::string_view name;
  /// If not, memory is an `Allocation::object`.
  bool has_addresses;
  /// The DLDeviceType of its own memory, and then those of other memory that it can reach.
  std::span<const int> dlpack_devices;
};

/// A device as its vendor's API knows it.
struct NativeDevice {
  Api api;
  int ordinal = 0;
  void* context = nullptr;
  void* device = nullptr;
};

class ForeignProgram;
struct ForeignRequest;

/// What holds for a launch. A kernel is compiled for each variant that it meets.
struct Variant {
  /// The launch's items, and each buffer's elements, can be counted in 32 bits.
  bool small = true;
  /// Each buffer starts on a 16-byte boundary.
  bool aligned = true;
  /// Whether the count is above `ir::max_small_number`, and a bit for each parameter that shapes indices and
  /// is negative or above it.
  bool has_large_count = false;
  __uint128_t large_parameters = 0;
  /// On a CPU, a bit for each period that is at most `ir::max_tiny_number`.
  __uint128_t tiny_parameters = 0;
  /// For the first parameters that may be short, in their order: the value if it is, and else 0.
  std::array<u8, 16> short_values{};
  /// Whether it is a grid that would leave much of its tiles empty.
  bool is_ragged = false;

  /// What any launch meets.
  static constexpr Variant general() { return {false, false, true, ~__uint128_t{0}}; }
  /// Without the facts that tell few launches apart, as a bundle has it.
  Variant usual() const { return {small, aligned, has_large_count, large_parameters}; }
  friend bool operator==(const Variant&, const Variant&) = default;
};

/// What `compile` throws if it runs from a bundle that lacks the kernel.
class NotInBundle : public CompileError {
public:
  using CompileError::CompileError;
};

/// An open device. Any function may be called from any thread.
class Driver {
public:
  virtual ~Driver() = default;
  /// Null if there is not enough memory.
  virtual std::shared_ptr<Allocation> allocate(i64 bytes) = 0;
  /// The host's memory from `start` on, without owning it. Null if kernels cannot reach it.
  virtual std::shared_ptr<Allocation> wrap_host(std::byte* /*start*/) { return nullptr; }
  /// How much more can be expected to be allocated now.
  virtual i64 available_bytes() = 0;
  /// The most that one allocation may have, however much is free.
  virtual i64 largest_allocation() const { return ir::max_buffer_bytes; }
  /// Whether a child of the process can go on using the device.
  virtual bool survives_fork() const { return false; }
  /// For a device that checks programs: throws if a kernel's host code is at fault.
  virtual void inspect(const detail::KernelState& /*kernel*/) {}
  virtual std::unique_ptr<Queue> make_queue(bool is_default) = 0;
  virtual std::shared_ptr<const Program> compile(const ir::Kernel& kernel) = 0;
  /// Compiles the kernel specialised for `variant` or, if a bundle lacks that, for any launch.
  virtual std::shared_ptr<const Program> compile_variant(const ir::Kernel& kernel, Variant variant);

  /// A graph of what `enqueue` gives to a queue. Null if the device has no graphs.
  virtual std::unique_ptr<Graph> capture(const std::function<void(Queue&)>& /*enqueue*/) { return nullptr; }

  virtual NativeDevice native() const;
  /// A program's own memory: `bytes` from an address or, in OpenCL, all of a memory object.
  virtual Region wrap(void* memory, i64 bytes);
  /// The program has taken the address of this memory, and may write it unseen.
  virtual void expose(const Region& /*region*/) {}
  /// Host memory that the device can copy while the host and its kernels go on. Null if there is not enough.
  virtual std::shared_ptr<std::byte> allocate_pinned(i64 bytes);
  /// These two are called only for the API that `native` names, and never for the host.
  virtual std::unique_ptr<Queue> wrap_queue(void* /*queue*/) { return nullptr; }
  virtual std::shared_ptr<ForeignProgram> load_foreign(const ForeignRequest& /*request*/) { return nullptr; }
};

/// A device that a back end has found, or the reason why it has found none.
struct Candidate {
  DeviceInfo info;
  std::function<std::unique_ptr<Driver>()> open;
};

/// Makes a Device of a candidate. It is never closed: drivers may be gone before static destructors run.
Device adopt(const Candidate& candidate);
/// Every device that `adopt` has made.
std::vector<Device> adopted_devices();

/// Throws unless the device can run a kernel of this shape. Passes can add shared memory, so back ends ask
/// again.
void check_limits(const ir::Signature& kernel, const DeviceInfo& device);

/// The kernel with what `variant` promises written into its signature.
ir::Kernel specialise(ir::Kernel kernel, Variant variant);

}  // namespace sennit::backend
