#include <fmt/core.h>

#include <algorithm>

#include "runtime/state.hpp"
#include "sennit/buffer.hpp"
#include "sennit/detail/float_mode.hpp"
#include "sennit/error.hpp"

namespace sennit {
namespace {

using detail::Region;

/// Checks one side of a copy, and returns whether there is anything to copy.
bool check_copy(const detail::StreamState& stream, const Region& region, i64 other_bytes, i64 element_bytes) {
  detail::require_on(*stream.device, region, "copy");
  if (region.bytes != other_bytes) {
    throw Error(fmt::format("copy: {} has {} elements and the other side {}; pass a slice of the longer",
                            describe(region), region.bytes / element_bytes, other_bytes / element_bytes));
  }
  return region.bytes != 0;
}

void require_same_device(const detail::DeviceState* a, const detail::DeviceState* b) {
  if (a != b)
    throw Error(
        fmt::format("an event of {} is used on {}; call its wait() instead", a->info.name, b->info.name));
}

/// Throws in a child that cannot use the marker's device.
const backend::Marker& usable(const backend::Marker& marker) {
  marker.device->driver();
  return marker;
}

}  // namespace

void detail::require_fit(Scalar type, long double value) {
  const StandardFloatMode mode;
  if (ir::holds(type, value)) return;
  throw Error(fmt::format(
      "the number {:.20g} does not fit the elements' type, {}; use a wider type, or convert it first", value,
      ir::name_of(type)));
}

bool Event::done() const { return usable(*marker_).done(); }

void Event::wait() const { usable(*marker_).wait(); }

double Event::seconds_since(const Event& start) const {
  require_same_device(start.marker_->device, marker_->device);
  start.wait();
  wait();
  return marker_->seconds_since(*start.marker_);
}

Device Stream::device() const { return Device(*state_->device); }

void Stream::announce(Where where, i64 element_bytes) const {
  state_->queue().announce({where, element_bytes});
}

void Stream::upload(std::span<const std::byte> from, const Region& to, i64 element_bytes) const {
  detail::require_writable(to, "copy");
  if (check_copy(*state_, to, std::ssize(from), element_bytes)) state_->queue().upload(from.data(), to);
}

void Stream::download(const Region& from, std::span<std::byte> to, i64 element_bytes) const {
  if (check_copy(*state_, from, std::ssize(to), element_bytes)) state_->queue().download(from, to.data());
}

void Stream::copy_regions(const Region& from, const Region& to, i64 element_bytes) const {
  detail::require_on(*state_->device, from, "copy");
  detail::require_writable(to, "copy");
  if (!check_copy(*state_, to, from.bytes, element_bytes)) return;
  if (overlap(from, to))
    throw Error(fmt::format("copy: both sides are in {} and overlap; copy through another", describe(to)));
  state_->queue().copy(from, to);
}

void Stream::fill_region(const Region& region, std::span<const std::byte> value) const {
  detail::require_on(*state_->device, region, "fill");
  detail::require_writable(region, "fill");
  if (region.bytes == 0) return;
  backend::Queue& queue = state_->queue();
  if (std::equal(value.begin() + 1, value.end(), value.begin())) return queue.set_bytes(region, value[0]);
  // Write one element and keep doubling it: any size of element, and nothing to compile.
  const auto part = [&](i64 first, i64 bytes) {
    return Region{region.allocation, region.offset + first, bytes};
  };
  for (i64 i = 0; i < std::ssize(value); ++i) queue.set_bytes(part(i, 1), value[i]);
  for (i64 done = std::ssize(value); done < region.bytes; done *= 2) {
    const i64 bytes = std::min(done, region.bytes - done);
    queue.copy(part(0, bytes), part(done, bytes));
  }
}

Region Stream::borrow(i64 count, i64 element_bytes) const {
  const std::lock_guard lock(state_->mutex);
  auto& pool = state_->pool;
  const auto is_free = [](const Region& block) { return block.allocation.use_count() == 1; };
  const Region* best = nullptr;
  for (const Region& block : pool) {
    const bool fits = count >= 0 && count <= block.bytes / element_bytes;
    if (fits && is_free(block) && (best == nullptr || block.bytes < best->bytes)) best = &block;
  }
  if (best == nullptr) {
    std::erase_if(pool, is_free);  // all too small: keeping them would let the pool grow without bound
    best = &pool.emplace_back(detail::allocate(device(), count, element_bytes, "temporary"));
  }
  Region region{best->allocation, 0, count * element_bytes};
  state_->queue().discard(region);
  return region;
}

Event Stream::record() const {
  auto marker = state_->queue().record();
  marker->device = state_->device;
  return Event(std::move(marker));
}

void Stream::wait(const Event& event) const {
  require_same_device(event.marker_->device, state_->device);
  state_->queue().wait(event.marker_);
}

void Stream::synchronize() const { state_->queue().synchronize(); }

}  // namespace sennit
