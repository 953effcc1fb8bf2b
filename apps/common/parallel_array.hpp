#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "common/parallel.hpp"

namespace sennit::app {

/// Like `parallel_for`, for a body that is too short to be called through a pointer.
template <class Body>
void for_each_value(std::size_t count, const Body& body) {
  constexpr std::size_t run = 1 << 14;
  parallel_for((count + run - 1) / run, [&](std::size_t share) {
    const std::size_t end = std::min(count, (share + 1) * run);
    for (std::size_t i = share * run; i < end; ++i) body(i);
  });
}

/// An array that is filled and copied on all threads. A `std::vector` does both on one, which for a large
/// array takes longer than a parallel pass over it.
template <class T>
class ParallelArray {
public:
  ParallelArray() = default;
  explicit ParallelArray(std::size_t size, T value = {})
      : ParallelArray(of(size, [value](std::size_t) { return value; })) {}
  explicit ParallelArray(std::span<const T> values)
      : ParallelArray(of(values.size(), [values](std::size_t i) { return values[i]; })) {}
  ParallelArray(std::initializer_list<T> values) : ParallelArray(std::span(values.begin(), values.size())) {}

  /// The values `value(0)`, `value(1)` and so on, converted to `T`.
  template <class Value>
  static ParallelArray of(std::size_t size, const Value& value) {
    ParallelArray array = undefined(size);
    for_each_value(size, [&value, to = array.data()](std::size_t i) { to[i] = static_cast<T>(value(i)); });
    return array;
  }
  static ParallelArray undefined(std::size_t size) {
    ParallelArray array;
    array.values_ = std::make_unique_for_overwrite<Storage>(size);
    array.size_ = size;
    return array;
  }

  ParallelArray(const ParallelArray& other) : ParallelArray(std::span<const T>(other)) {}
  ParallelArray(ParallelArray&& other) noexcept
      : values_(std::move(other.values_)), size_(std::exchange(other.size_, 0)) {}
  ParallelArray& operator=(ParallelArray other) noexcept {
    std::swap(values_, other.values_);
    std::swap(size_, other.size_);
    return *this;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t i) { return values_[i]; }
  const T& operator[](std::size_t i) const { return values_[i]; }

  bool operator==(const ParallelArray& other) const { return std::ranges::equal(*this, other); }

private:
  using Storage = T[];

  std::unique_ptr<Storage> values_;
  std::size_t size_ = 0;
};

}  // namespace sennit::app
