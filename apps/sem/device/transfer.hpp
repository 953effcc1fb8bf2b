#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "common/parallel_array.hpp"
#include "sem/device/state.hpp"
#include "sem/grid/grid.hpp"
#include "sennit/buffer.hpp"

// Moves a medium's arrays between the host and a device.
namespace sennit::sem {

template <class Real>
app::ParallelArray<Real> rounded(std::span<const double> values) {
  return app::ParallelArray<Real>::of(values.size(), [&](std::size_t i) { return values[i]; });
}

template <class T>
app::ParallelArray<T> download(const Buffer<T>& buffer) {
  auto values = app::ParallelArray<T>::undefined(buffer.size());
  buffer.read(values);
  return values;
}

/// `values` on the device, rounded to `Real` and grouped as elements of type `T`.
template <class T, class Real>
Buffer<T> upload(const Device& device, std::span<const double> values, std::string_view label) {
  return Buffer<Real>(device, rounded<Real>(values), label).template as<T>();
}

/// Makes the buffers of a medium, and counts their bytes.
template <class Real>
class Allocator {
public:
  explicit Allocator(const Device& device) : device_(device) {}

  const Device& device() const { return device_; }
  std::size_t bytes() const { return bytes_; }

  template <class Array, class T = std::ranges::range_value_t<Array>>
  Buffer<T> copy(const Array& values, std::string_view label) {
    return counted(Buffer<T>(device_, values, label));
  }
  template <class T>
  Buffer<T> round(std::span<const double> values, std::string_view label) {
    return counted(upload<T, Real>(device_, values, label));
  }
  template <class T>
  Buffer<T> zeros(i64 count, std::string_view label) {
    const Buffer<T> buffer(device_, count, label);
    buffer.fill({});
    return counted(buffer);
  }

private:
  template <class T>
  Buffer<T> counted(Buffer<T> buffer) {
    bytes_ += buffer.size() * sizeof(T);
    return buffer;
  }

  Device device_;
  std::size_t bytes_ = 0;
};

/// The first `width` components of each vector, a fourth being zero.
inline std::vector<double> flatten(std::span<const Point> vectors, int width) {
  std::vector<double> values(vectors.size() * width);
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    for (int c = 0; c < width && c < 3; ++c) values[i * width + c] = vectors[i][c];
  }
  return values;
}

/// An array on the host, for as long as it takes to move its values to or from the records of the elements.
template <class Real>
class ArrayInRecords {
public:
  ArrayInRecords(const Buffer<Real>& array, RecordMover& records)
      : array_(array), values_(array.empty() ? std::vector<Real>() : array.read()), records_(records) {}

  /// Adds `count` values, `stride` apart, to those that the next `move` takes.
  void choose(std::size_t first, int count, int stride = 1) {
    for (int i = 0; i < count; ++i) places_.push_back(first + i * stride);
  }
  void move(std::size_t element) {
    row_.clear();
    for (const std::size_t place : places_) row_.push_back(values_[place]);
    records_.move(element, std::span(row_));
    for (std::size_t i = 0; i < row_.size(); ++i) values_[places_[i]] = row_[i];
    places_.clear();
  }
  Real& operator[](std::size_t place) { return values_[place]; }
  void finish() const {
    if (records_.restores() && !array_.empty()) array_.write(values_);
  }

private:
  Buffer<Real> array_;
  std::vector<Real> values_;
  RecordMover& records_;
  std::vector<std::size_t> places_;
  std::vector<Real> row_;
};

template <class Real>
std::vector<Point> read_points(const Buffer<Real>& array, int width, int components) {
  const std::vector<Real> values = array.read();
  std::vector<Point> points(values.size() / width);
  for (std::size_t point = 0; point < points.size(); ++point) {
    std::copy_n(&values[point * width], components, points[point].begin());
  }
  return points;
}

template <class Real>
void write_points(const Buffer<Real>& array, std::span<const Point> points, int components) {
  std::vector<Real> values = array.read();
  const std::size_t width = values.size() / points.size();
  for (std::size_t point = 0; point < points.size(); ++point) {
    std::copy_n(points[point].begin(), components, &values[point * width]);
  }
  array.write(values);
}

}  // namespace sennit::sem
