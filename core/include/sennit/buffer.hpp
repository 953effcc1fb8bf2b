#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sennit/device.hpp"

namespace sennit {
namespace detail {

Region allocate(const Device& device, i64 count, i64 element_bytes, std::string_view label);
Region view(const Device& device, std::span<const std::byte> host);
void forbid_writes(const Region& region);
Region slice(const Region& region, i64 first, i64 count, i64 element_bytes);
Region reinterpret(const Region& region, i64 element_bytes, i64 alignment);
Device device_of(const Region& region);

}  // namespace detail

/// A handle to an array in a device's memory. Copies and slices share the memory, which lasts while any of
/// them, or any queued work, needs it.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  /// An empty buffer, which any device accepts.
  Buffer() = default;
  /// `count` elements, undefined until written. The label appears in errors.
  Buffer(const Device& device, i64 count, std::string_view label = {})
      : region_(detail::allocate(device, count, sizeof(T), label)) {}
  Buffer(const Device& device, std::span<const T> values, std::string_view label = {})
      : Buffer(device, static_cast<i64>(values.size()), label) {
    write(values);
  }
  explicit Buffer(detail::Region region) : region_(std::move(region)) {}

  /// `values` for kernels to read: the memory itself where the device can reach it, and else a copy. It must
  /// stay alive and unchanged while the buffer is in use, and writing the buffer is an error.
  static Buffer view(const Device& device, std::span<const T> values) {
    detail::Region region = detail::view(device, std::as_bytes(values));
    Buffer buffer = region.allocation ? Buffer(std::move(region)) : Buffer(device, values);
    detail::forbid_writes(buffer.region());
    return buffer;
  }
  static Buffer view(const Device&, std::vector<T>&&) = delete;

  i64 size() const { return region_.bytes / static_cast<i64>(sizeof(T)); }
  bool empty() const { return region_.bytes == 0; }
  Device device() const { return detail::device_of(region_); }

  /// `count` elements from `first` on, without a copy.
  Buffer slice(i64 first, i64 count) const { return Buffer(detail::slice(region_, first, count, sizeof(T))); }
  /// The same memory as elements of another type, which must divide it evenly and find it aligned.
  template <class Other>
  Buffer<Other> as() const {
    return Buffer<Other>(detail::reinterpret(region_, sizeof(Other), alignof(Other)));
  }

  /// These follow the work in the device's own stream. `write` and `read` return when they are done.
  void write(std::span<const T> values, Where where = Where::here()) const {
    if (empty() && values.empty()) return;
    device().stream().copy(values, *this, where);
    device().synchronize();
  }
  void read(std::span<T> values, Where where = Where::here()) const {
    if (empty() && values.empty()) return;
    device().stream().copy(*this, values, where);
    device().synchronize();
  }
  std::vector<T> read(Where where = Where::here()) const {
    std::vector<T> values(size());
    read(values, where);
    return values;
  }
  void fill(const detail::Fitting<T>& value, Where where = Where::here()) const {
    if (!empty()) device().stream().fill(*this, value, where);
  }

  /// It exists to say what to write instead.
  template <class Index>
  Val<T>& operator[](const Index&) const {
    static_assert(detail::never<Index>,
                  "a Buffer is not indexed. A kernel takes it as an In, Out or InOut parameter, and the host "
                  "calls read()");
  }

  const detail::Region& region() const { return region_; }

private:
  detail::Region region_;
};

template <class T>
Buffer(const Device&, const std::vector<T>&, std::string_view = {}) -> Buffer<T>;

}  // namespace sennit
