#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <mutex>

#include "vulkan/adapter.hpp"

namespace sennit::backend::vulkan {

/// A device's one queue, which all its streams share. Commands run in the order in which they are added. They
/// are submitted in batches, since a submission costs many times what a command does.
class Timeline {
public:
  /// Batches are numbered from 1.
  using Ticket = u64;

  /// When a batch ended, by the device's clock. It is known once the batch has been waited for.
  struct Stamp {
    Ticket ticket = 0;
    u64 ticks = 0;
  };

  Timeline(VkDevice device, const Adapter& adapter);

  /// When a command is submitted, if nobody waits for it and its batch is not full.
  enum class Haste : u8 { with_later_work, when_idle, at_once };

  /// Lets `write` add commands, which see all that earlier ones did. `used` is held until they are done.
  template <class Write>
  Ticket add(Haste haste, std::shared_ptr<const void> used, const Write& write) {
    const std::lock_guard lock(mutex_);
    Batch& batch = open_batch();
    write(batch.commands);
    if (used) batch.used.push_back(std::move(used));
    return end_command(haste);
  }

  /// Within `write`, makes later commands see what earlier commands did.
  static void separate(VkCommandBuffer commands);

  std::shared_ptr<const Stamp> stamp();
  /// For a stamp's ticket.
  bool is_done(Ticket ticket) const { return last_done() >= ticket; }
  void wait(Ticket ticket);
  /// Waits for all that has been added.
  void finish();

private:
  struct Batch {
    VkCommandBuffer commands = nullptr;
    VkQueryPool clock = nullptr;
    std::shared_ptr<Stamp> stamp;
    std::vector<std::shared_ptr<const void>> used;
  };

  Batch& batch_of(Ticket ticket) { return batches_[ticket % batches_.size()]; }
  Batch& open_batch();
  Ticket end_command(Haste haste);
  void submit();
  Ticket last_done() const;
  void block_until(Ticket ticket) const;
  void retire_up_to(Ticket ticket);

  const Loader& api_ = loader();
  VkDevice device_;
  /// How long a wait polls before it sleeps, as waking takes tens of microseconds. A software driver needs
  /// the core for itself.
  std::chrono::milliseconds patience_;
  VkQueue queue_ = nullptr;
  VkSemaphore progress_ = nullptr;
  std::mutex mutex_;
  std::array<Batch, 64> batches_;
  Ticket submitted_ = 0;
  Ticket retired_ = 0;
  /// Whether the batch after the last submitted has begun, and how many commands it has.
  bool is_open_ = false;
  int pending_ = 0;
};

}  // namespace sennit::backend::vulkan
