#pragma once

#include <cstddef>
#include <exception>
#include <functional>

namespace sennit::app {

/// Runs `task(0)` to `task(count - 1)` on the threads that also run CPU kernels, so that the two never
/// compete. If some throw, the exception of the lowest-numbered one is passed on.
inline void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::exception_ptr failure;
  std::size_t failed_task = count;
#pragma omp parallel for schedule(dynamic) if (count > 1)
  for (std::size_t i = 0; i < count; ++i) {
    try {
      task(i);
    } catch (...) {
#pragma omp critical(sennit_failed_task)
      if (i < failed_task) {
        failed_task = i;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sennit::app
