#include "sennit/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/state.hpp"
#include "sennit/error.hpp"
#include "sennit/prepare.hpp"

namespace sennit {
namespace {

using backend::Binding;
using backend::Queue;
using detail::Region;
using Command = std::function<void(Queue&)>;

/// A launch's bindings, with the regions that they point to.
class HeldBindings {
public:
  explicit HeldBindings(std::span<const Binding> given) : bindings_(given.begin(), given.end()) {
    for (Binding& binding : bindings_) {
      if (binding.region != nullptr) binding.region = &regions_.emplace_back(*binding.region);
    }
  }

  std::span<const Binding> get() const { return bindings_; }

private:
  std::vector<Binding> bindings_;
  std::deque<Region> regions_;
};

class RecordingQueue final : public Queue {
public:
  std::vector<Command> finish() {
    is_finished_ = true;
    return std::move(commands_);
  }

  bool needs_host() const { return needs_host_; }

  void launch(const std::shared_ptr<const backend::Program>& program, i64 extent,
              std::span<const Binding> bindings) override {
    add([=, held = std::make_shared<HeldBindings>(bindings)](Queue& queue) {
      queue.launch(program, extent, held->get());
    });
  }
  void upload(const std::byte* from, const Region& to) override {
    add([=](Queue& queue) { queue.upload(from, to); });
  }
  void download(const Region& from, std::byte* to) override {
    add([=](Queue& queue) { queue.download(from, to); });
  }
  void copy(const Region& from, const Region& to) override {
    add([=](Queue& queue) { queue.copy(from, to); });
  }
  void set_bytes(const Region& region, std::byte value) override {
    add([=](Queue& queue) { queue.set_bytes(region, value); });
  }
  void announce(const backend::Call& call) override {
    add([=](Queue& queue) { queue.announce(call); });
  }
  void discard(const Region& region) override {
    add([=](Queue& queue) { queue.discard(region); });
  }
  void consult_host(const Command& work) override {
    add([=](Queue& queue) { queue.consult_host(work); });
    needs_host_ = true;
  }
  void enqueue_native(const std::function<void(void*)>& work) override {
    add([=](Queue& queue) { queue.enqueue_native(work); });
  }
  void* native() override { refuse("give a native handle"); }
  std::shared_ptr<backend::Marker> record() override { refuse("record an event"); }
  void wait(const std::shared_ptr<backend::Marker>&) override { refuse("wait for an event"); }
  void synchronize() override { refuse("be waited for, as calls that return a result to the host do"); }

private:
  [[noreturn]] static void refuse(std::string_view what) {
    throw Error(fmt::format(
        "the stream of a Recording runs nothing, so it cannot {}; do that on the stream that replays it",
        what));
  }

  void add(Command command) {
    const std::lock_guard lock(mutex_);
    if (is_finished_) refuse("take work after the recording is made");
    commands_.push_back(std::move(command));
  }

  std::mutex mutex_;
  std::vector<Command> commands_;
  bool is_finished_ = false;
  std::atomic<bool> needs_host_ = false;
};

}  // namespace

struct detail::RecordingState {
  void play(Queue& queue) const {
    for (const Command& command : commands) command(queue);
  }

  DeviceState* device;
  std::vector<Command> commands;
  /// Null where the device has nothing faster than `play`.
  std::unique_ptr<backend::Graph> graph;
};

Stream Recording::begin(const Device& device) {
  return detail::make_stream(device.state(), std::make_unique<RecordingQueue>());
}

void Recording::finish(const Stream& stream) {
  auto state = std::make_shared<detail::RecordingState>();
  state->device = stream.state().device;
  auto& recorder = static_cast<RecordingQueue&>(stream.state().queue());
  state->commands = recorder.finish();
  if (!state->commands.empty() && !recorder.needs_host())
    state->graph = state->device->driver().capture([&](Queue& queue) { state->play(queue); });
  state_ = std::move(state);
}

std::vector<AnyKernel> prepare(const Device& device, const std::function<void(const Stream&)>& work) {
  const Stream stream = detail::make_stream(device.state(), std::make_unique<RecordingQueue>());
  const auto kernels = std::make_shared<std::vector<AnyKernel>>();
  stream.state().on_launch = [kernels, &mutex = stream.state().mutex](const AnyKernel& kernel) {
    const std::lock_guard lock(mutex);
    const auto is_it = [&](const AnyKernel& known) { return &known.state() == &kernel.state(); };
    if (std::ranges::none_of(*kernels, is_it)) kernels->push_back(kernel);
  };
  work(stream);
  static_cast<RecordingQueue&>(stream.state().queue()).finish();
  return *kernels;
}

void Stream::replay(const Recording& recording) const {
  const detail::RecordingState& recorded = *recording.state_;
  if (recorded.device != state_->device) {
    throw Error(fmt::format("replay: the recording was made for {}, not for {}; record it again there",
                            recorded.device->info.name, state_->device->info.name));
  }
  if (!recorded.graph || !state_->queue().launch_graph(*recorded.graph)) recorded.play(state_->queue());
}

}  // namespace sennit
