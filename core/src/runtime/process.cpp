#include "runtime/process.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>

#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

constinit std::atomic<unsigned> forks = 0;
constinit std::atomic<bool> is_exiting = false;

/// The main thread's own objects are destroyed before any static one.
struct ExitWatch {
  ~ExitWatch() {
    if (gettid() == getpid()) is_exiting = true;
  }
};

[[maybe_unused]] const int watching = []() noexcept {
  static thread_local const ExitWatch watch;
  return pthread_atfork(nullptr, nullptr, [] { ++forks; });
}();

}  // namespace

Origin::Origin() : forks_(forks) {}

bool Origin::is_this_process() const { return forks_ == forks; }

void Origin::require(std::string_view what) const {
  if (is_this_process()) return;
  throw Error(
      fmt::format("{} was set up before a fork, and cannot be used in the child; fork first, or use the own "
                  "stream of cpu or serial there",
                  what));
}

bool is_forked() { return forks != 0; }

void refuse_to_compile_at_exit(std::string_view kernel) {
  if (!is_exiting) return;
  throw CompileError(fmt::format(
      "kernel '{}' cannot be compiled while the program exits; launch it once before main returns", kernel));
}

}  // namespace sennit::backend
