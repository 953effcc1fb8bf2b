#pragma once

#include <omp.h>

#include "sennit/native.hpp"
#include "support/suite.hpp"

// What hand-written peers on the host share. They work on our buffers, and so on huge pages too.
namespace sennit::bench {

template <class Work>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma,bmi2"), gnu::flatten]] void with_avx512(
    const Work& work) {
  work();
}

template <class Work>
[[gnu::target("avx2,fma,bmi2"), gnu::flatten]] void with_avx2(const Work& work) {
  work();
}

/// Calls `work`, compiled for the widest vectors of the machine that runs it, as our kernels are.
template <class Work>
void with_best_vectors(const Work& work) {
  if (__builtin_cpu_supports("avx512dq")) return with_avx512(work);
  if (__builtin_cpu_supports("avx2")) return with_avx2(work);
  work();
}

/// Calls `work(first, last)` on each of OpenMP's threads, for its slice of `count` values. Slices start at
/// multiples of 64.
template <class Work>
void in_slices(i64 count, const Work& work) {
#pragma omp parallel
  {
    const auto start_of = [&](i64 thread) { return count / 64 * thread / omp_get_num_threads() * 64; };
    const i64 first = start_of(omp_get_thread_num());
    const i64 last = start_of(omp_get_thread_num() + 1);
    with_best_vectors([&] { work(first, last); });
  }
}

}  // namespace sennit::bench
