#include "cpu/host_queue.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "cpu/host.hpp"
#include "runtime/process.hpp"

namespace sennit::backend {
namespace {

using Clock = std::chrono::steady_clock;
using Task = std::function<void()>;

struct OwnedMemory final : HostAllocation {
  ~OwnedMemory() override { std::free(block); }

  void* block = nullptr;
};

class HostMarker final : public Marker {
public:
  void reach() {
    const std::lock_guard lock(mutex_);
    time_ = Clock::now();
    reached_ = true;
    changed_.notify_all();
  }
  bool done() const override {
    const std::lock_guard lock(mutex_);
    return reached_;
  }
  void wait() const override {
    std::unique_lock lock(mutex_);
    if (!reached_) origin_.require("this event");
    changed_.wait(lock, [&] { return reached_; });
  }
  double seconds_since(const Marker& start) const override {
    return std::chrono::duration<double>(time_ - static_cast<const HostMarker&>(start).time_).count();
  }

private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  Origin origin_;
  bool reached_ = false;
  Clock::time_point time_;
};

std::vector<ir::HostArgument> arguments_of(std::span<const Binding> bindings) {
  std::vector<ir::HostArgument> arguments;
  arguments.reserve(bindings.size());
  for (const Binding& binding : bindings)
    arguments.push_back({binding.region != nullptr ? host_address(*binding.region) : nullptr, binding.value});
  return arguments;
}

/// Turns each operation into a task, which holds on to the memory that it needs.
class HostQueue : public Queue {
public:
  void launch(const std::shared_ptr<const Program>& program, i64 extent,
              std::span<const Binding> bindings) override {
    std::vector<Region> held;
    for (const Binding& binding : bindings) {
      if (binding.region != nullptr) held.push_back(*binding.region);
    }
    submit([program, extent, arguments = arguments_of(bindings), held = std::move(held)] {
      static_cast<const HostProgram&>(*program).run(extent, arguments);
    });
  }
  void upload(const std::byte* from, const Region& to) override {
    submit([=] { std::memcpy(host_address(to), from, to.bytes); });
  }
  void download(const Region& from, std::byte* to) override {
    submit([=] { std::memcpy(to, host_address(from), from.bytes); });
  }
  void copy(const Region& from, const Region& to) override {
    submit([=] { std::memcpy(host_address(to), host_address(from), to.bytes); });
  }
  void set_bytes(const Region& region, std::byte value) override {
    submit([=] { std::memset(host_address(region), static_cast<int>(value), region.bytes); });
  }
  std::shared_ptr<Marker> record() override {
    auto marker = std::make_shared<HostMarker>();
    submit([marker] { marker->reach(); });
    return marker;
  }
  void wait(const std::shared_ptr<Marker>& marker) override {
    submit([marker] { marker->wait(); });
  }

private:
  virtual void submit(Task task) = 0;
};

class ImmediateQueue final : public HostQueue {
public:
  void launch(const std::shared_ptr<const Program>& program, i64 extent,
              std::span<const Binding> bindings) override {
    static_cast<const HostProgram&>(*program).run(extent, arguments_of(bindings));
  }
  void synchronize() override {}

private:
  void submit(Task task) override { task(); }
};

/// A thread that does tasks in order.
class Worker {
public:
  ~Worker() {
    submit(nullptr);
    thread_.join();
  }

  void rethrow_failure() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  /// An empty task ends the thread.
  void submit(Task task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    changed_.notify_one();
  }

private:
  Task next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !tasks_.empty(); });
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  void work() {
    while (const Task task = next()) {
      try {
        task();
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  std::exception_ptr failure_;
  std::thread thread_{[this] { work(); }};
};

class WorkerQueue final : public HostQueue {
public:
  ~WorkerQueue() override {
    if (!origin_.is_this_process()) std::ignore = worker_.release();  // there is no thread to wait for
  }

  void synchronize() override {
    record()->wait();
    worker_->rethrow_failure();
  }

private:
  void submit(Task task) override {
    origin_.require("this stream");
    worker_->submit(std::move(task));
  }

  Origin origin_;
  std::unique_ptr<Worker> worker_ = std::make_unique<Worker>();
};

}  // namespace

std::byte* host_address(const Region& region) {
  return region.allocation ? region.allocation->start + region.offset : nullptr;
}

std::shared_ptr<Allocation> HostDriver::allocate(i64 bytes) {
  constexpr i64 huge_page = 2 << 20;
  const bool is_large = bytes >= 2 * huge_page;
  // Where two buffers lie alike in their huge pages, Intel's cores make loads from one wait for stores to the
  // other. That halves a stencil's speed, so each large buffer starts somewhere else.
  static std::atomic<unsigned> large_buffers = 0;
  const i64 stagger = is_large ? large_buffers++ % 16 * (4096 + 1088) : 0;
  const i64 alignment = is_large ? huge_page : 64;
  auto memory = std::make_shared<OwnedMemory>();
  memory->block = std::aligned_alloc(alignment, (stagger + bytes + alignment - 1) / alignment * alignment);
  if (memory->block == nullptr) return nullptr;
  memory->start = static_cast<std::byte*>(memory->block) + stagger;
  // Fewer faults and TLB misses. The stagger alone is not worth another such page.
  if (is_large) madvise(memory->block, (bytes + huge_page - 1) / huge_page * huge_page, MADV_HUGEPAGE);
  return memory;
}

std::shared_ptr<Allocation> HostDriver::wrap_host(std::byte* start) {
  auto memory = std::make_shared<HostAllocation>();
  memory->start = start;
  return memory;
}

i64 HostDriver::available_bytes() { return available_host_bytes(); }

std::unique_ptr<Queue> HostDriver::make_queue(bool is_default) {
  if (is_default) return std::make_unique<ImmediateQueue>();
  return std::make_unique<WorkerQueue>();
}

}  // namespace sennit::backend
