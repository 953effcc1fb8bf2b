#include "vulkan/vulkan_queue.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/state.hpp"
#include "vulkan/vulkan_program.hpp"

namespace sennit::backend::vulkan {
namespace {

/// An address and a size for each parameter, and a few for the launch.
constexpr std::size_t most_launch_words = 2 * (detail::max_parameters + detail::max_hidden_parameters) + 4;
constexpr i64 stage_bytes = 4 << 20;
constexpr i64 most_alarms = 1 << 14;

using Haste = Timeline::Haste;

/// From this many items or bytes on, work takes longer than submitting it.
constexpr i64 long_work = 1 << 20;

Haste haste_of_launch(i64 items) { return items >= long_work ? Haste::at_once : Haste::when_idle; }
/// A short copy or fill usually prepares a launch.
Haste haste_of_transfer(i64 bytes) { return bytes >= long_work ? Haste::at_once : Haste::with_later_work; }

class VulkanMarker final : public Marker {
public:
  explicit VulkanMarker(Engine& engine) : engine_(engine), stamp_(engine.timeline.stamp()) {}

  bool done() const override {
    if (!engine_.timeline.is_done(stamp_->ticket)) return false;
    engine_.check_alarms();
    return true;
  }
  void wait() const override {
    engine_.timeline.wait(stamp_->ticket);
    engine_.check_alarms();
  }
  double seconds_since(const Marker& start) const override {
    const Timeline::Stamp& other = *static_cast<const VulkanMarker&>(start).stamp_;
    if (other.ticket > stamp_->ticket) return -start.seconds_since(*this);
    return static_cast<double>((stamp_->ticks - other.ticks) & engine_.adapter.tick_mask) *
           engine_.adapter.seconds_per_tick;
  }

private:
  Engine& engine_;
  std::shared_ptr<const Timeline::Stamp> stamp_;
};

class VulkanQueue final : public Queue {
public:
  explicit VulkanQueue(Engine& engine) : engine_(engine) {}

  void launch(const std::shared_ptr<const Program>& program, i64 extent,
              std::span<const Binding> bindings) override {
    engine_.launch(program, extent, bindings);
  }
  void upload(const std::byte* from, const Region& to) override { engine_.upload(from, to); }
  void download(const Region& from, std::byte* to) override { engine_.download(from, to); }
  void copy(const Region& from, const Region& to) override { engine_.copy(from, to); }
  void set_bytes(const Region& region, std::byte value) override { engine_.set_bytes(region, value); }
  std::shared_ptr<Marker> record() override { return std::make_shared<VulkanMarker>(engine_); }
  /// The marker is earlier in the one order that all streams follow.
  void wait(const std::shared_ptr<Marker>&) override {}
  void synchronize() override {
    engine_.timeline.finish();
    engine_.memory.trim();
    engine_.check_alarms();
  }

private:
  Engine& engine_;
};

}  // namespace

Engine& Engine::of(const Adapter& adapter) {
  static std::mutex mutex;
  static auto& engines = *new std::map<VkPhysicalDevice, Engine*>;  // never destroyed, like the devices
  const std::lock_guard lock(mutex);
  Engine*& engine = engines[adapter.handle];
  if (engine != nullptr) return *engine;
  engine = new Engine(adapter);
  // A driver's threads must not be at work while its statics are destroyed.
  std::atexit([] {
    if (!loader().origin.is_this_process()) return;
    loader().is_closing = true;
    for (const auto& [handle, open] : engines) {
      try {
        if (open != nullptr) open->timeline.finish();
      } catch (const Error&) {
        // A lost device has no work left.
      }
    }
  });
  return *engine;
}

Engine::Engine(const Adapter& chosen)
    : adapter(chosen),
      device(create_device(chosen)),
      layout(create_layout(device, chosen)),
      timeline(device, chosen),
      memory(device, chosen, timeline),
      spilled_(memory.reserve(Storage::Home::device, most_launch_words * sizeof(u64))) {}

void Engine::launch(const std::shared_ptr<const Program>& program, i64 extent,
                    std::span<const Binding> bindings) {
  using Kind = LaunchWord::Kind;
  const auto& pipeline = static_cast<const Pipeline&>(*program);
  const auto value_of = [&](LaunchWord word) -> u64 {
    if (word.kind == Kind::first_group) return 0;
    if (word.kind == Kind::extent) return extent;
    if (word.kind == Kind::alarm) return alarm_for(pipeline.signature.name);
    const Binding& given = bindings[word.parameter];
    if (word.kind == Kind::value) return given.value;
    return given.region->allocation ? storage_of(*given.region).address + given.region->offset : 0;
  };
  std::array<u64, most_launch_words> words;
  std::ranges::transform(pipeline.words, words.begin(), value_of);
  const std::size_t pushed = pipeline.pushed_words;
  const std::size_t spilled = pipeline.words.size() - pushed;
  const i64 groups = pipeline.signature.groups(extent);

  timeline.add(
      haste_of_launch(groups * pipeline.signature.group_size), program, [&](VkCommandBuffer commands) {
        if (spilled > 0) {
          api_.vkCmdUpdateBuffer(commands, spilled_->buffer, 0, spilled * sizeof(u64), &words[pushed]);
          Timeline::separate(commands);
          words[pushed] = spilled_->address;
        }
        api_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
        for (i64 first = 0; first < groups; first += adapter.most_groups) {
          if (first > 0) Timeline::separate(commands);  // groups must start in order
          words[0] = first;
          api_.vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  (pushed + (spilled > 0)) * sizeof(u64), words.data());
          api_.vkCmdDispatch(commands, std::min<i64>(groups - first, adapter.most_groups), 1, 1);
        }
      });
}

Timeline::Ticket Engine::transfer(const Storage& from, i64 from_offset, const Storage& to, i64 to_offset,
                                  i64 bytes, std::shared_ptr<const void> used) {
  const VkBufferCopy part{static_cast<u64>(from_offset), static_cast<u64>(to_offset),
                          static_cast<u64>(bytes)};
  return timeline.add(haste_of_transfer(bytes), std::move(used), [&](VkCommandBuffer commands) {
    api_.vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &part);
  });
}

std::pair<Engine::Stage&, i64> Engine::stage_for(i64 bytes) {
  if (staged_bytes_ + bytes > stage_bytes) {
    stage_ = (stage_ + 1) % stages_.size();
    staged_bytes_ = 0;
    timeline.wait(stages_[stage_].last_use);
  }
  Stage& stage = stages_[stage_];
  if (!stage.storage) stage.storage = memory.reserve(Storage::Home::host, stage_bytes);
  return {stage, std::exchange(staged_bytes_, staged_bytes_ + (bytes + 63) / 64 * 64)};
}

void Engine::upload(const std::byte* from, const Region& to) {
  if (const auto pinned = memory.find_pinned(from, to.bytes)) {
    transfer(*pinned, from - pinned->mapped, storage_of(to), to.offset, to.bytes, pinned);
    return;
  }
  // A few whole words arrive sooner as part of the command.
  if (to.bytes > 0 && to.bytes <= 4096 && (to.bytes | to.offset) % 4 == 0) {
    timeline.add(Haste::with_later_work, nullptr, [&](VkCommandBuffer commands) {
      api_.vkCmdUpdateBuffer(commands, storage_of(to).buffer, to.offset, to.bytes, from);
    });
    return;
  }
  const std::lock_guard lock(staging_mutex_);
  for (i64 done = 0; done < to.bytes; done += stage_bytes) {
    const i64 bytes = std::min(stage_bytes, to.bytes - done);
    const auto [stage, offset] = stage_for(bytes);
    std::memcpy(stage.storage->mapped + offset, from + done, bytes);
    stage.last_use = transfer(*stage.storage, offset, storage_of(to), to.offset + done, bytes);
  }
}

void Engine::download(const Region& from, std::byte* to) {
  if (const auto pinned = memory.find_pinned(to, from.bytes)) {
    transfer(storage_of(from), from.offset, *pinned, to - pinned->mapped, from.bytes, pinned);
    return;
  }
  const std::lock_guard lock(staging_mutex_);
  // The device fills one stage while the host empties another.
  std::span<const std::byte> arriving;
  Timeline::Ticket ticket = 0;
  const auto receive = [&] {
    timeline.wait(ticket);
    to = std::ranges::copy(arriving, to).out;
  };
  for (i64 done = 0; done < from.bytes; done += stage_bytes) {
    const i64 bytes = std::min(stage_bytes, from.bytes - done);
    const auto [stage, offset] = stage_for(bytes);
    stage.last_use = transfer(storage_of(from), from.offset + done, *stage.storage, offset, bytes);
    receive();
    arriving = {stage.storage->mapped + offset, static_cast<std::size_t>(bytes)};
    ticket = stage.last_use;
  }
  receive();
}

void Engine::copy(const Region& from, const Region& to) {
  transfer(storage_of(from), from.offset, storage_of(to), to.offset, to.bytes);
}

void Engine::set_bytes(const Region& region, std::byte value) {
  // Vulkan fills whole words.
  const i64 head = std::min(-region.offset & 3, region.bytes);
  const i64 tail = (region.bytes - head) & 3;
  const i64 middle = region.bytes - head - tail;
  const std::array edge{value, value, value};
  if (head > 0) upload(edge.data(), {region.allocation, region.offset, head});
  if (tail > 0) upload(edge.data(), {region.allocation, region.offset + head + middle, tail});
  if (middle == 0) return;
  timeline.add(haste_of_transfer(middle), nullptr, [&](VkCommandBuffer commands) {
    api_.vkCmdFillBuffer(commands, storage_of(region).buffer, region.offset + head, middle,
                         std::to_integer<u32>(value) * 0x01010101U);
  });
}

VkDeviceAddress Engine::alarm_for(const std::string& kernel) {
  const std::lock_guard lock(alarm_mutex_);
  if (!alarms_) {
    alarms_ = memory.reserve(Storage::Home::host, most_alarms * sizeof(u32));
    std::memset(alarms_->mapped, 0, alarms_->bytes);
  }
  // Past the limit, kernels share words, and the error may name the wrong one.
  const i64 place = alarm_places_.try_emplace(kernel, std::ssize(alarm_places_) % most_alarms).first->second;
  return alarms_->address + place * sizeof(u32);
}

void Engine::check_alarms() {
  const std::lock_guard lock(alarm_mutex_);
  std::string cut;
  for (const auto& [kernel, place] : alarm_places_) {
    if (std::atomic_ref(reinterpret_cast<u32*>(alarms_->mapped)[place]).exchange(0) != 0)
      cut += fmt::format("{}kernel '{}'", cut.empty() ? "" : " and ", kernel);
  }
  if (cut.empty()) return;
  throw Error(
      fmt::format("{} needs more rounds of loops than the driver of {} runs, so its results are wrong; give "
                  "each item less work, or use a newer driver or another device",
                  cut, adapter.info.name));
}

std::unique_ptr<Queue> make_vulkan_queue(Engine& engine) { return std::make_unique<VulkanQueue>(engine); }

}  // namespace sennit::backend::vulkan
