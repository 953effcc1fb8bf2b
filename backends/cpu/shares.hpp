#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "sennit/types.hpp"

namespace sennit::backend {

/// Deals a launch's groups out among threads. Each has the share that OpenMP's static schedule would give it,
/// so from one launch to the next its data stay in its own cache and its own socket's memory. A thread that
/// has done its share helps with the others.
class Shares {
public:
  Shares(i64 groups, int threads) : shares_(threads), shortest_(std::max<i64>(groups / (64 * threads), 1)) {
    for (int t = 0; t < threads; ++t) {
      shares_[t].next.store(groups * t / threads, std::memory_order_relaxed);
      shares_[t].end = groups * (t + 1) / threads;
    }
  }

  /// Calls `run(first, last)` for runs of groups that no other thread takes, until none is left.
  void take(int thread, const auto& run) {
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      auto& [next, end] = shares_[(thread + i) % shares_.size()];
      // Long runs keep the prefetchers going; shorter ones near the end even out the load.
      for (i64 first = next.load(); first < end;) {
        const i64 last = std::min(first + std::max((end - first) / 2, shortest_), end);
        if (!next.compare_exchange_weak(first, last)) continue;
        run(first, last);
        first = next.load();
      }
    }
  }

  bool are_taken() const {
    return std::ranges::all_of(shares_, [](const Share& share) { return share.next >= share.end; });
  }

private:
  struct alignas(64) Share {
    std::atomic<i64> next;
    i64 end;
  };

  std::vector<Share> shares_;
  i64 shortest_;
};

}  // namespace sennit::backend
