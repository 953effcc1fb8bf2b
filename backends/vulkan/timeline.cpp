#include "vulkan/timeline.hpp"

namespace sennit::backend::vulkan {

Timeline::Timeline(VkDevice device, const Adapter& adapter)
    : device_(device), patience_(adapter.info.is_simulated ? 0 : 2) {
  constexpr std::string_view doing = "creating a queue";
  api_.vkGetDeviceQueue(device, adapter.queue_family, 0, &queue_);
  const VkSemaphoreTypeCreateInfo counting{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                           .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &counting};
  expect(api_.vkCreateSemaphore(device, &semaphore, nullptr, &progress_), doing);

  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     .queueFamilyIndex = adapter.queue_family};
  VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                     .commandBufferCount = 1};
  expect(api_.vkCreateCommandPool(device, &pool, nullptr, &buffer.commandPool), doing);
  for (Batch& batch : batches_)
    expect(api_.vkAllocateCommandBuffers(device, &buffer, &batch.commands), doing);
}

void Timeline::separate(VkCommandBuffer commands) {
  constexpr VkPipelineStageFlags stages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes,
                                writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT};
  loader().vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

Timeline::Batch& Timeline::open_batch() {
  const Ticket ticket = submitted_ + 1;
  Batch& batch = batch_of(ticket);
  if (is_open_) return batch;
  if (ticket > retired_ + batches_.size()) {
    block_until(retired_ + 1);
    retire_up_to(last_done());
  }
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  expect(api_.vkBeginCommandBuffer(batch.commands, &info), "starting a batch of work");
  is_open_ = true;
  return batch;
}

Timeline::Ticket Timeline::end_command(Haste haste) {
  constexpr int most_pending = 64;
  const Ticket ticket = submitted_ + 1;
  separate(batch_of(ticket).commands);
  if (haste == Haste::at_once || ++pending_ == most_pending ||
      (haste == Haste::when_idle && last_done() == submitted_))
    submit();
  return ticket;
}

void Timeline::submit() {
  const Ticket ticket = submitted_ + 1;
  Batch& batch = batch_of(ticket);
  const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
                                VK_ACCESS_HOST_READ_BIT};
  api_.vkCmdPipelineBarrier(batch.commands,
                            VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                            VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0, nullptr);
  const VkTimelineSemaphoreSubmitInfo signal{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .signalSemaphoreValueCount = 1,
                                             .pSignalSemaphoreValues = &ticket};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &batch.commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &progress_};
  is_open_ = false;
  pending_ = 0;
  expect(api_.vkEndCommandBuffer(batch.commands), "ending a batch of work");
  expect(api_.vkQueueSubmit(queue_, 1, &info, nullptr), "submitting work");
  submitted_ = ticket;
}

std::shared_ptr<const Timeline::Stamp> Timeline::stamp() {
  const std::lock_guard lock(mutex_);
  Batch& batch = open_batch();
  if (batch.clock == nullptr) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 1};
    expect(api_.vkCreateQueryPool(device_, &info, nullptr, &batch.clock), "recording an event");
  }
  api_.vkCmdResetQueryPool(batch.commands, batch.clock, 0, 1);
  api_.vkCmdWriteTimestamp(batch.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch.clock, 0);
  submit();
  return batch.stamp = std::make_shared<Stamp>(Stamp{submitted_});
}

Timeline::Ticket Timeline::last_done() const {
  Ticket ticket = 0;
  expect(api_.vkGetSemaphoreCounterValue(device_, progress_, &ticket), "asking for a stream's progress");
  return ticket;
}

void Timeline::block_until(Ticket ticket) const {
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + patience_; Clock::now() < end;) {
    if (last_done() >= ticket) return;
  }
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &progress_,
                                 .pValues = &ticket};
  expect(api_.vkWaitSemaphores(device_, &info, ~u64{0}), "waiting for a stream");
}

void Timeline::retire_up_to(Ticket ticket) {
  while (retired_ < ticket) {
    Batch& batch = batch_of(++retired_);
    batch.used.clear();
    if (const auto stamp = std::move(batch.stamp)) {
      expect(api_.vkGetQueryPoolResults(device_, batch.clock, 0, 1, sizeof(u64), &stamp->ticks, sizeof(u64),
                                        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
             "reading an event's time");
    }
  }
}

void Timeline::wait(Ticket ticket) {
  std::unique_lock lock(mutex_);
  if (ticket <= retired_) return;
  if (ticket > submitted_ && is_open_) submit();
  ticket = std::min(ticket, submitted_);
  lock.unlock();
  block_until(ticket);
  lock.lock();
  retire_up_to(ticket);
}

void Timeline::finish() { wait(~Ticket{0}); }

}  // namespace sennit::backend::vulkan
