#pragma once

#include <functional>

namespace sennit::backend {

/// Calls `work` on this thread and on up to `count - 1` others, and returns when those calls have. Any one
/// call must be able to do the whole job. Its argument is the thread's number, which lasts from job to job.
///
/// The threads are OpenMP's, which start soonest and which the program's own loops share. But they spin, and
/// a launch waits for the last of them, so beside other busy processes each launch can cost a slice of the
/// scheduler's time. While that is so, and after a fork, threads that sleep stand in, and none is waited for
/// unless it has begun.
void run_on_threads(int count, const std::function<void(int)>& work);

}  // namespace sennit::backend
