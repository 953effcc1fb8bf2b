#include "runtime/state.hpp"

namespace sennit {
namespace {

std::mutex adopted_mutex;

std::vector<Device>& adopted() {
  static auto& devices = *new std::vector<Device>;  // never destroyed, like the devices
  return devices;
}

}  // namespace

std::shared_ptr<const backend::Program> backend::Driver::compile_variant(const ir::Kernel& kernel,
                                                                         Variant variant) {
  try {
    return compile(specialise(kernel, variant));
  } catch (const NotInBundle&) {
    if (variant == variant.usual()) return compile(specialise(kernel, Variant::general()));
    return compile_variant(kernel, variant.usual());
  }
}

detail::Region backend::Driver::wrap(void* memory, i64 bytes) {
  // An allocation starts on a 64-byte boundary, so that a region's offset tells its alignment.
  const auto offset = static_cast<i64>(reinterpret_cast<std::uintptr_t>(memory) % 64);
  return {wrap_host(static_cast<std::byte*>(memory) - offset), offset, bytes};
}

std::shared_ptr<std::byte> backend::Driver::allocate_pinned(i64 bytes) {
  const std::shared_ptr<Allocation> memory = allocate(bytes);
  return {memory, memory ? memory->start : nullptr};
}

backend::Driver& detail::DeviceState::driver() const {
  if (!origin.is_this_process() && !own_driver->survives_fork()) origin.require(info.name);
  return *own_driver;
}

backend::Queue& detail::StreamState::queue() const {
  device->driver();
  return *queue_;
}

Device backend::adopt(const Candidate& candidate) {
  auto state = std::make_unique<detail::DeviceState>();
  state->info = candidate.info;
  state->own_driver = candidate.open();
  state->stream = Device(*state).new_stream();
  const std::lock_guard lock(adopted_mutex);
  return adopted().emplace_back(*state.release());
}

std::vector<Device> backend::adopted_devices() {
  const std::lock_guard lock(adopted_mutex);
  return adopted();
}

const std::string& Device::name() const { return state_->info.name; }

const std::string& Device::model() const { return state_->info.model; }

const Traits& Device::traits() const { return state_->info.traits; }

bool Device::is_simulated() const { return state_->info.is_simulated; }

const Stream& Device::stream() const { return *state_->stream; }

Stream detail::make_stream(DeviceState& device, std::unique_ptr<backend::Queue> queue) {
  return Stream(std::make_shared<StreamState>(device, std::move(queue)));
}

Stream Device::new_stream() const {
  return detail::make_stream(*state_, state_->driver().make_queue(/*is_default=*/!state_->stream));
}

void Device::prepare(const AnyKernel& kernel) const { detail::program_for(kernel.state(), *state_, {}); }

std::shared_ptr<const void> Device::find_cached(const detail::Maker& maker, std::string_view key) const {
  const std::lock_guard lock(state_->mutex);
  const auto& made = state_->cached[maker];
  const auto found = made.find(key);
  return found != made.end() ? found->second : nullptr;
}

std::shared_ptr<const void> Device::keep_cached(const detail::Maker& maker, std::string_view key,
                                                std::shared_ptr<const void> made) const {
  const std::lock_guard lock(state_->mutex);
  return state_->cached[maker].emplace(key, std::move(made)).first->second;
}

}  // namespace sennit
