#pragma once

// Threads that stand in for the ranks of MPI.

#include <barrier>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "sennit/error.hpp"
#include "sennit/native.hpp"
#include "support.hpp"

namespace sennit::sem::testing {

struct Mailboxes {
  explicit Mailboxes(int size) : meeting(size), shares(size) {}

  std::mutex mutex;
  std::condition_variable arrived;
  std::map<std::pair<int, int>, std::deque<std::vector<std::byte>>> letters;
  std::barrier<> meeting;
  std::vector<std::vector<double>> shares;
};

class ThreadRank final : public Ranks {
public:
  ThreadRank(Mailboxes& boxes, int rank) : boxes_(boxes), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(boxes_.shares.size()); }
  bool takes_memory_of(std::string_view) const override { return device.has_value(); }

  std::optional<Device> device;  ///< Whose memory the swaps may be in.

  void start(std::span<const Swap> swaps) override {
    const std::lock_guard lock(boxes_.mutex);
    swaps_.assign(swaps.begin(), swaps.end());
    for (const Swap& swap : swaps) {
      const std::span bytes(const_cast<std::byte*>(swap.outgoing.data()), swap.outgoing.size());
      boxes_.letters[{rank_, swap.rank}].push_back(
          is_on_device(bytes) ? wrap_memory(*device, bytes).read() : std::vector(bytes.begin(), bytes.end()));
    }
    boxes_.arrived.notify_all();
  }

  void finish() override {
    std::unique_lock lock(boxes_.mutex);
    for (const Swap& swap : swaps_) {
      auto& box = boxes_.letters[{swap.rank, rank_}];
      boxes_.arrived.wait(lock, [&] { return !box.empty(); });
      CHECK(box.front().size() == swap.incoming.size());
      if (is_on_device(swap.incoming)) {
        wrap_memory(*device, swap.incoming).write(box.front());
      } else {
        std::copy_n(box.front().begin(), swap.incoming.size(), swap.incoming.begin());
      }
      box.pop_front();
    }
  }

  void sum(std::span<double> values) override { combine(values, std::plus<>()); }
  void maximum(std::span<double> values) override {
    combine(values, [](double a, double b) { return std::max(a, b); });
  }

private:
  /// As MPI does, this tells by the address.
  bool is_on_device(std::span<std::byte> bytes) const {
    try {
      return device && !bytes.empty() && !wrap_memory(*device, bytes).empty();
    } catch (const Error&) {
      return false;
    }
  }

  void combine(std::span<double> values, const std::function<double(double, double)>& operation) {
    boxes_.shares[rank_].assign(values.begin(), values.end());
    boxes_.meeting.arrive_and_wait();
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = boxes_.shares[0][i];
      for (const auto& share : std::span(boxes_.shares).subspan(1))
        values[i] = operation(values[i], share[i]);
    }
    boxes_.meeting.arrive_and_wait();
  }

  Mailboxes& boxes_;
  int rank_;
  std::vector<Swap> swaps_;
};

/// The seismograms that all ranks return, by station.
inline std::vector<Seismogram> on_thread_ranks(
    int count, const std::function<std::vector<Seismogram>(ThreadRank&)>& work) {
  Mailboxes boxes(count);
  std::vector<Seismogram> all;
  const auto be_rank = [&](int number) {
    ThreadRank rank(boxes, number);
    const std::vector<Seismogram> own = work(rank);
    const std::lock_guard lock(boxes.mutex);
    all.insert(all.end(), own.begin(), own.end());
  };
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) threads.emplace_back(be_rank, number);
  for (std::thread& thread : threads) thread.join();
  std::stable_sort(all.begin(), all.end(),
                   [](const Seismogram& a, const Seismogram& b) { return a.station < b.station; });
  return all;
}

}  // namespace sennit::sem::testing
