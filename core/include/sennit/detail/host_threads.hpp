#pragma once

namespace sennit::detail {

/// Threads that a CPU device spreads its groups over.
struct HostThreads {
  /// Whose they are, such as "Kokkos 4.6.1 OpenMP".
  const char* name;
  /// How many there are, or will be.
  int (*count)();
  /// Called when the device is opened.
  void (*start)();
  /// Calls `work(context)` on each of them, and returns when all are done. The label is for profilers.
  void (*run)(const char* label, void (*work)(void*), void* context);
};

/// Gives the `kokkos` device its threads. The library cannot link Kokkos, which has no stable ABI, so
/// Sennit::kokkos calls this from the user's own build.
bool provide_kokkos(const HostThreads& threads) noexcept;

}  // namespace sennit::detail
