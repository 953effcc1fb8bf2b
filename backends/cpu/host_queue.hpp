#pragma once

#include "ir/interpreter.hpp"
#include "runtime/backend.hpp"

// What devices that work in the host's own memory have in common.
namespace sennit::backend {

using HostAllocation = Allocation;

std::byte* host_address(const Region& region);

class HostProgram : public Program {
public:
  using Program::Program;
  /// Returns when the launch is done.
  virtual void run(i64 extent, std::span<const ir::HostArgument> arguments) const = 0;
};

/// All of a host device but its compiler. Its own stream runs on the calling thread, which saves a hand-over
/// for each launch; every other stream has a thread.
class HostDriver : public Driver {
public:
  std::shared_ptr<Allocation> allocate(i64 bytes) override;
  std::shared_ptr<Allocation> wrap_host(std::byte* start) override;
  i64 available_bytes() override;
  std::unique_ptr<Queue> make_queue(bool is_default) override;
};

}  // namespace sennit::backend
