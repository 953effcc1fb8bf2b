#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <typeindex>

#include "runtime/backend.hpp"

// What the public handles point to.
namespace sennit::detail {

/// Buffers and scalars of one kernel. At 16 bytes each they stay within every device's limit on parameters.
inline constexpr std::size_t max_parameters = 128;
/// Lowering may add this many.
inline constexpr std::size_t max_hidden_parameters = 2;

struct KernelState {
  struct Compiled {
    const DeviceState* device;
    backend::Variant variant;
    std::shared_ptr<const backend::Program> program;
  };

  ir::Kernel code;
  std::mutex mutex;
  /// A deque, so that references stay good without the lock.
  std::deque<Compiled> compiled;
};

struct StreamState {
  DeviceState* device;
  std::unique_ptr<backend::Queue> queue;
  std::mutex mutex;
  /// Memory for temporaries. A block is free when nothing else holds it.
  std::vector<Region> pool;
};

struct DeviceState {
  DeviceInfo info;
  std::unique_ptr<backend::Driver> driver;
  std::optional<Stream> stream;
  std::mutex mutex;
  std::map<std::type_index, std::map<std::string, std::shared_ptr<const void>, std::less<>>> cached;
};

/// "buffer 'label'", or "the buffer" if it has none.
std::string describe(const Region& region);

/// By address, since a program's memory may be wrapped twice.
inline bool overlap(const Region& a, const Region& b) {
  if (!a.allocation || !b.allocation || a.allocation->object != b.allocation->object) return false;
  const i64 first_a = reinterpret_cast<std::intptr_t>(a.allocation->start) + a.offset;
  const i64 first_b = reinterpret_cast<std::intptr_t>(b.allocation->start) + b.offset;
  return std::max(first_a, first_b) < std::min(first_a + a.bytes, first_b + b.bytes);
}

Stream make_stream(DeviceState& device, std::unique_ptr<backend::Queue> queue);

/// Throws unless `region` is empty or on `device`.
void require_on(const DeviceState& device, const Region& region, std::string_view operation);

/// Queues a launch of a program with a prefix, with the scratch memory and the stages that it needs.
void launch_with_prefix(const Stream& stream, const std::shared_ptr<const backend::Program>& program,
                        i64 groups, std::span<const backend::Binding> given);

/// The program for a launch, compiled on first use.
const std::shared_ptr<const backend::Program>& program_for(KernelState& kernel, DeviceState& device,
                                                           backend::Variant variant);

}  // namespace sennit::detail
