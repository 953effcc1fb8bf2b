#include "sennit/buffer.hpp"

#include <fmt/core.h>

#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::detail {
namespace {

constexpr double mebibyte = 1 << 20;

std::string describe(std::string_view label) {
  return label.empty() ? "the buffer" : fmt::format("buffer '{}'", label);
}

}  // namespace

std::string describe(const Region& region) {
  return describe(region.allocation ? region.allocation->label : "");
}

void require_on(const DeviceState& device, const Region& region, std::string_view operation) {
  if (!region.allocation || region.allocation->device == &device) return;
  throw Error(fmt::format("{}: {} is on {}, not on {}; read it, and make a Buffer of its values on {}",
                          operation, describe(region), region.allocation->device->info.name, device.info.name,
                          device.info.name));
}

Region allocate(const Device& device, i64 count, i64 element_bytes, std::string_view label) {
  if (count < 0) throw Error(fmt::format("{} cannot have {} elements", describe(label), count));
  backend::Driver& driver = device.state().driver();
  const auto refuse = [&](std::string_view cause) {
    throw OutOfMemory(fmt::format("{}: {} needs {:.0f} MiB ({} elements of {} bytes), and {}", device.name(),
                                  describe(label), static_cast<double>(count) * element_bytes / mebibyte,
                                  count, element_bytes, cause));
  };
  const bool could_fit = count <= device.traits().memory_bytes / element_bytes;
  // Even an empty buffer gets memory, and with it a device.
  const i64 padded = could_fit ? std::max<i64>((count * element_bytes + 15) / 16 * 16, 16) : 0;
  if (padded > driver.largest_allocation()) {
    refuse(fmt::format("the driver allows {:.0f} MiB in one buffer; split it into several",
                       driver.largest_allocation() / mebibyte));
  }
  auto allocation = could_fit ? driver.allocate(padded) : nullptr;
  if (!allocation) {
    refuse(
        fmt::format("the device is out of memory, with {:.0f} of {:.0f} MiB available; drop other buffers, "
                    "or work in batches",
                    driver.available_bytes() / mebibyte, device.traits().memory_bytes / mebibyte));
  }
  allocation->device = &device.state();
  allocation->label = label;
  return {std::move(allocation), 0, count * element_bytes};
}

Region view(const Device& device, std::span<const std::byte> host) {
  // An allocation starts on a 64-byte boundary, so that a region's offset tells its alignment.
  const auto offset = static_cast<i64>(reinterpret_cast<std::uintptr_t>(host.data()) % 64);
  auto allocation = device.state().driver().wrap_host(const_cast<std::byte*>(host.data()) - offset);
  if (allocation) allocation->device = &device.state();
  return {std::move(allocation), offset, std::ssize(host)};
}

void forbid_writes(const Region& region) { region.allocation->is_read_only = true; }

void require_writable(const Region& region, std::string_view operation) {
  if (!region.allocation) return;
  if (!region.allocation->is_read_only) return region.allocation->note_write();
  throw Error(fmt::format(
      "{}: a view of host memory cannot be written, nor can a read-only tensor; make a Buffer of its values",
      operation));
}

Region slice(const Region& region, i64 first, i64 count, i64 element_bytes) {
  const i64 size = region.bytes / element_bytes;
  if (first < 0 || count < 0 || first > size || count > size - first) {
    throw Error(fmt::format("slice: {} elements from {} on are not inside {}, which has {}", count, first,
                            describe(region), size));
  }
  return {region.allocation, region.offset + first * element_bytes, count * element_bytes};
}

Region reinterpret(const Region& region, i64 element_bytes, i64 alignment) {
  if (region.bytes % element_bytes != 0 || region.offset % alignment != 0) {
    throw Error(fmt::format(
        "as: {} has {} bytes at offset {}, which are not whole elements of {} bytes aligned to {}",
        describe(region), region.bytes, region.offset, element_bytes, alignment));
  }
  return region;
}

Device device_of(const Region& region) {
  if (!region.allocation) throw Error("a default-constructed Buffer has no device and no elements");
  return Device(*region.allocation->device);
}

}  // namespace sennit::detail
