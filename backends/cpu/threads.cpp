#include "cpu/threads.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/process.hpp"

namespace sennit::backend {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

Time now() { return std::chrono::steady_clock::now(); }

/// Tells from late threads whether other processes want the cores.
class Crowding {
public:
  bool holds_at(Time time) const { return time < until_.load(); }

  /// Notes a launch on OpenMP's threads. After a gap they may have been asleep, and waking is slow on some
  /// systems.
  void note_launch(Time start, bool one_was_late) {
    const Time previous_end = last_end_.exchange(now(), std::memory_order_relaxed);
    if (one_was_late && start - previous_end < 3ms) note_late_thread();
  }

private:
  /// Any thread is interrupted now and then. Late twice in a row, it has no core to itself.
  void note_late_thread() {
    const std::lock_guard lock(mutex_);
    const Time time = now();
    const Time until = until_;
    if (time - std::max(last_late_, until) < 100ms) {
      pause_ = time - until < 1s ? std::min<Duration>(2 * pause_, 2s) : 100ms;
      until_ = time + pause_;
    }
    last_late_ = time;
  }

  std::mutex mutex_;
  std::atomic<Time> last_end_{};
  std::atomic<Time> until_{};
  Time last_late_;
  Duration pause_{};
};

/// A thread inherits the cores of its maker, which OMP_PROC_BIND may have cut down to one.
void spread_over_places() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> numbers(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, numbers.data());
    for (const int number : numbers) CPU_SET(number, &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
}

/// Threads that sleep between jobs.
class Sleepers {
public:
  /// Never destroyed. A child makes its own, as it has none of the parent's threads.
  static Sleepers& of_this_process() {
    static std::atomic<Sleepers*> shared = nullptr;
    Sleepers* found = shared;
    if (found != nullptr && found->origin_.is_this_process()) return *found;
    auto made = std::make_unique<Sleepers>();
    return shared.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
  }

  void run(int helpers, const std::function<void(int)>& work) {
    Job job{work, helpers};
    std::unique_lock lock(mutex_);
    for (; size_ < helpers; ++size_) std::thread([this, thread = size_ + 1] { serve(thread); }).detach();
    jobs_.push_back(&job);
    lock.unlock();
    has_jobs_.notify_all();

    work(0);

    lock.lock();
    std::erase(jobs_, &job);
    lock.unlock();
    // The others are usually about to finish, and a thread that sleeps may not get its core back soon.
    for (const Time patience = now() + 100us; job.at_work > 0 && now() < patience;) {
    }
    lock.lock();
    has_finished_.wait(lock, [&] { return job.at_work == 0; });
  }

private:
  struct Job {
    const std::function<void(int)>& work;
    int vacancies;
    std::atomic<int> at_work = 0;
  };

  void serve(int thread) {
    spread_over_places();
    std::unique_lock lock(mutex_);
    for (;;) {
      has_jobs_.wait(lock, [&] { return !jobs_.empty(); });
      Job& job = *jobs_.front();
      if (--job.vacancies == 0) jobs_.pop_front();
      ++job.at_work;
      lock.unlock();
      job.work(thread);
      lock.lock();
      std::erase(jobs_, &job);  // nothing of it is left
      if (--job.at_work == 0) has_finished_.notify_all();
    }
  }

  Origin origin_;
  std::mutex mutex_;
  std::condition_variable has_jobs_;
  std::condition_variable has_finished_;
  std::deque<Job*> jobs_;
  int size_ = 0;
};

}  // namespace

void run_on_threads(int count, const std::function<void(int)>& work) {
  static Crowding& crowding = *new Crowding;  // kernels may be launched by static destructors
  const Time start = now();
  if (is_forked() || crowding.holds_at(start)) return Sleepers::of_this_process().run(count - 1, work);

  std::atomic<bool> one_was_late = false;
#pragma omp parallel num_threads(count)
  {
    if (now() - start > 1ms) one_was_late = true;
    work(omp_get_thread_num());
  }
  crowding.note_launch(start, one_was_late);
}

}  // namespace sennit::backend
