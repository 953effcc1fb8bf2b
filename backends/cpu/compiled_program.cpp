#include "cpu/compiled_program.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "cpu/shares.hpp"
#include "cpu/stack.hpp"
#include "cpu/threads.hpp"
#include "sennit/detail/float_mode.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {
namespace {

#ifdef __x86_64__
/// Kernels use only the vector unit, whose one register is read far sooner than the whole environment.
class KernelFloatMode {
public:
  KernelFloatMode() {
    if ((callers_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  }
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode() {
    if (_mm_getcsr() != callers_) _mm_setcsr(callers_);
  }

private:
  unsigned callers_ = _mm_getcsr();
};
#else
using KernelFloatMode = detail::StandardFloatMode;
#endif

/// Arrays are on the stack, and so are spilled values: each has a line of source, of at least half a vector's
/// size.
i64 stack_bytes_of(const Source& source) {
  constexpr i64 for_libraries_and_signals = 64 << 10;
  constexpr i64 alignment = 64;
  i64 bytes = for_libraries_and_signals + 2 * std::ssize(source.text);
  for (const ir::Array& array : source.signature.arrays)
    bytes += array.is_scratch() ? source.signature.group_bytes(array) + alignment : 0;
  return bytes;
}

}  // namespace

KernelLibrary::KernelLibrary(const Source& source, const CacheEntry& library) {
  handle_ = library.path.empty() ? nullptr : dlopen(library.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr && !exists(library.path)) {
    descriptor_ = memfd_create("sennit-kernel", MFD_CLOEXEC);
    if (write(descriptor_, library.binary.data(), library.binary.size()) == std::ssize(library.binary))
      handle_ = dlopen(fmt::format("/proc/self/fd/{}", descriptor_).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (handle_ != nullptr) entry_ = reinterpret_cast<CppEntry>(dlsym(handle_, source.entry.c_str()));
  if (entry_ != nullptr) return;
  const char* loaders_words = dlerror();
  const std::string why = loaders_words != nullptr ? loaders_words : std::strerror(errno);
  unload();
  throw CompileError(fmt::format("kernel '{}' cannot be loaded: {}; SENNIT_CACHE_DIR must allow running code",
                                 source.signature.name, why));
}

void KernelLibrary::unload() const {
  if (handle_ != nullptr) dlclose(handle_);
  if (descriptor_ >= 0) close(descriptor_);
}

CompiledProgram::CompiledProgram(const ir::Kernel& kernel, const Source& source, const CacheEntry& library,
                                 Crew crew)
    : HostProgram(source.signature),
      library_(source, library),
      crew_(crew),
      stack_bytes_(stack_bytes_of(source)),
      is_steady_(kernel.is_for_each() && !any_of(kernel, kernel.body, [](const ir::Instruction& each) {
                   return each.op == ir::Op::loop;
                 })) {}

void CompiledProgram::run(i64 extent, std::span<const ir::HostArgument> arguments) const {
  constexpr i64 small_extent = 1 << 17;
  constexpr float worth_sharing = 6e-6f;  // seconds
  const int threads = extent <= signature.tile ? 1 : crew_.size;
  if (threads == 1 || !is_steady_ || extent > small_extent) return run_on(threads, extent, arguments.data());

  // Of two launches, one is usually free of page faults and interrupts.
  constexpr auto relaxed = std::memory_order_relaxed;
  auto& [last, earlier] = seconds_an_item_;
  const int used = std::min(last.load(relaxed), earlier.load(relaxed)) * extent < worth_sharing ? 1 : threads;
  const auto start = std::chrono::steady_clock::now();
  run_on(used, extent, arguments.data());
  const std::chrono::duration<float> taken = std::chrono::steady_clock::now() - start;
  earlier.store(last.load(relaxed), relaxed);
  last.store(taken.count() * used / extent, relaxed);
}

void CompiledProgram::run_on(int threads, i64 extent, const ir::HostArgument* arguments) const {
  const auto with_room = [&](const auto& body) {
    const auto in_mode = [&] {
      const KernelFloatMode mode;
      body();
    };
    if (has_stack_room(stack_bytes_)) return in_mode();
    run_on_new_stack(stack_bytes_, std::ref(in_mode));
  };
  const auto run = [&](i64 first, i64 last) { library_.entry()(arguments, extent, first, last); };

  bool has_run = false;
  if (threads == 1 && crew_.borrowed == nullptr) {
    with_room([&] {
      run(0, signature.groups(extent));
      has_run = true;
    });
  } else {
    Shares shares(signature.groups(extent), threads);
    // If one thread finds no stack, another may do its share.
    const auto work = [&](int thread) { with_room([&] { shares.take(thread, run); }); };
    if (crew_.borrowed == nullptr) {
      run_on_threads(threads, std::ref(work));
    } else {
      std::atomic<int> arrived = 0;
      auto arrive = [&] { work(arrived++); };
      crew_.borrowed->run(
          signature.name.c_str(), [](void* context) { (*static_cast<decltype(arrive)*>(context))(); },
          &arrive);
    }
    has_run = shares.are_taken();
  }
  if (!has_run) {
    throw OutOfMemory(fmt::format("kernel '{}' needs {} KiB of stack, and there is no memory for that",
                                  signature.name, stack_bytes_ >> 10));
  }
}

}  // namespace sennit::backend
