#pragma once

#include <atomic>

#include "cpu/host_queue.hpp"
#include "cpu/source/cpp_source.hpp"
#include "runtime/cache.hpp"
#include "sennit/detail/host_threads.hpp"

namespace sennit::backend {

/// The threads that a device runs on.
struct Crew {
  int size = 1;
  /// Null for our own.
  const detail::HostThreads* borrowed = nullptr;
};

/// A kernel's shared library, loaded for as long as this lasts.
class KernelLibrary {
public:
  /// From its path, by which profilers know it, or else from its bytes.
  KernelLibrary(const Source& source, const CacheEntry& library);
  KernelLibrary(const KernelLibrary&) = delete;
  KernelLibrary& operator=(const KernelLibrary&) = delete;
  ~KernelLibrary() { unload(); }

  CppEntry entry() const { return entry_; }

private:
  void unload() const;

  void* handle_ = nullptr;
  /// A file in memory stays open, since the loader knows libraries by path.
  int descriptor_ = -1;
  CppEntry entry_ = nullptr;
};

class CompiledProgram final : public HostProgram {
public:
  CompiledProgram(const ir::Kernel& kernel, const Source& source, const CacheEntry& library, Crew crew);

  void run(i64 extent, std::span<const ir::HostArgument> arguments) const override;

private:
  void run_on(int threads, i64 extent, const ir::HostArgument* arguments) const;

  KernelLibrary library_;
  Crew crew_;
  /// The most stack that the code can use.
  i64 stack_bytes_;
  /// Whether it is a `for_each` without loops, whose time one launch foretells for the next.
  bool is_steady_;
  /// For one thread, in the last two small launches.
  mutable std::array<std::atomic<float>, 2> seconds_an_item_{};
};

}  // namespace sennit::backend
