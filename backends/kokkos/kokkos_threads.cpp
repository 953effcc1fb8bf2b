// The threads of the `kokkos` device. Sennit::kokkos adds this file to the user's build, where it is compiled
// against their Kokkos, so it may use only installed headers.

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>

#include "sennit/detail/host_threads.hpp"
#include "sennit/error.hpp"

namespace {

using Space = Kokkos::DefaultHostExecutionSpace;

int count() {
  if (Kokkos::is_initialized()) return Space().concurrency();
  // Listing devices must not initialise Kokkos behind the program's back.
  return std::string(Space::name()) == "Serial" ? 1 : static_cast<int>(std::thread::hardware_concurrency());
}

void require_running() {
  if (!Kokkos::is_initialized())
    throw sennit::DeviceUnavailable(
        "the kokkos device is used after Kokkos::finalize; finish its work before");
}

void start() {
#if KOKKOS_VERSION >= 30700
  if (Kokkos::is_finalized()) require_running();
#endif
  if (Kokkos::is_initialized()) return;
  Kokkos::initialize();
  std::atexit([] {
    if (Kokkos::is_initialized()) Kokkos::finalize();
  });
}

void run(const char* label, void (*work)(void*), void* context) {
  static std::mutex mutex;  // an execution space takes one dispatch at a time
  const std::lock_guard lock(mutex);
  require_running();
  const Space space;
  const auto on_thread = [=](int) { work(context); };
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Space>(space, 0, space.concurrency()).set_chunk_size(1),
                       on_thread);
  space.fence();
}

const char* name() noexcept {
  static const std::string text = "Kokkos " + std::to_string(KOKKOS_VERSION / 10000) + "." +
                                  std::to_string(KOKKOS_VERSION / 100 % 100) + " " + Space::name();
  return text.c_str();
}

[[maybe_unused]] const bool provided = sennit::detail::provide_kokkos({name(), count, start, run});

}  // namespace
