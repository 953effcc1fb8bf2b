#include "cpu/stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace sennit::backend {
namespace {

struct StackBounds {
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;
};

StackBounds stack_of_this_thread() noexcept {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* start = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &start, &size);
  pthread_attr_destroy(&attributes);
  const auto low = reinterpret_cast<std::uintptr_t>(start);
  return {low, low + size};
}

}  // namespace

bool has_stack_room(i64 bytes) {
  static thread_local const StackBounds stack = stack_of_this_thread();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return stack.low + bytes < here && here < stack.high;
}

bool run_on_new_stack(i64 bytes, const std::function<void()>& work) {
  void* stack = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return false;
  static thread_local const std::function<void()>* pending = nullptr;  // makecontext passes only ints
  pending = &work;
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack, .ss_size = static_cast<std::size_t>(bytes)};
  callee.uc_link = &caller;
  makecontext(
      &callee, [] { (*pending)(); }, 0);
  swapcontext(&caller, &callee);
  munmap(stack, bytes);
  return true;
}

}  // namespace sennit::backend
