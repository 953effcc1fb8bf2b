#include "runtime/state.hpp"

namespace sennit {

Device backend::adopt(const Candidate& candidate) {
  auto state = std::make_unique<detail::DeviceState>();
  state->info = candidate.info;
  state->driver = candidate.open();
  state->stream = Device(*state).new_stream();
  return Device(*state.release());
}

const std::string& Device::name() const { return state_->info.name; }

const std::string& Device::model() const { return state_->info.model; }

const Traits& Device::traits() const { return state_->info.traits; }

const Stream& Device::stream() const { return *state_->stream; }

Stream Device::new_stream() const {
  auto stream = std::make_shared<detail::StreamState>();
  stream->device = state_;
  stream->queue = state_->driver->make_queue(/*is_default=*/!state_->stream);
  return Stream(std::move(stream));
}

void Device::prepare(const AnyKernel& kernel) const { detail::program_for(kernel.state(), *state_, {}); }

std::shared_ptr<const void> Device::find_cached(const std::type_info& maker, std::string_view key) const {
  const std::lock_guard lock(state_->mutex);
  const auto& made = state_->cached[maker];
  const auto found = made.find(key);
  return found != made.end() ? found->second : nullptr;
}

std::shared_ptr<const void> Device::keep_cached(const std::type_info& maker, std::string_view key,
                                                std::shared_ptr<const void> made) const {
  const std::lock_guard lock(state_->mutex);
  return state_->cached[maker].emplace(key, std::move(made)).first->second;
}

}  // namespace sennit
