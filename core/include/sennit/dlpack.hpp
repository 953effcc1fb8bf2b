#pragma once

#include <vector>

#include "sennit/buffer.hpp"
#include "sennit/detail/element_type.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

// Exchanging arrays with NumPy, PyTorch, CuPy and others, without a copy. Nothing here waits: order the two
// sides' work with a shared stream, or synchronize.
namespace sennit {

/// An array of any rank. Element (i, j, ...) is `buffer[i * strides[0] + j * strides[1] + ...]`.
template <class T>
struct Tensor {
  Buffer<T> buffer;
  std::vector<i64> shape;
  /// In elements. If empty, the rows are dense and the last index runs fastest.
  std::vector<i64> strides;
};

namespace detail {

Tensor<std::byte> from_dlpack(const Device& device, DLManagedTensor* managed, const ElementType& type);
Tensor<std::byte> from_dlpack(const Device& device, DLManagedTensorVersioned* managed,
                              const ElementType& type);
DLManagedTensor* to_dlpack(Tensor<std::byte> tensor, const ElementType& type);
DLManagedTensorVersioned* to_dlpack_versioned(Tensor<std::byte> tensor, const ElementType& type);

template <class T>
Tensor<T> typed(Tensor<std::byte> tensor) {
  static_assert(element_type<T>.lanes > 0, "DLPack has numbers, vectors and complex numbers");
  return {tensor.buffer.template as<T>(), std::move(tensor.shape), std::move(tensor.strides)};
}

template <class T>
Tensor<std::byte> untyped(const Tensor<T>& tensor) {
  static_assert(element_type<T>.lanes > 0, "DLPack has numbers, vectors and complex numbers");
  return {tensor.buffer.template as<std::byte>(), tensor.shape, tensor.strides};
}

}  // namespace detail

/// Takes a tensor over: its deleter is called when the last buffer on it is dropped. If this throws, because
/// the type is not T, a stride is negative or the device cannot reach the memory, the tensor stays the
/// caller's. The result's strides are always filled in.
template <class T>
Tensor<T> from_dlpack(const Device& device, DLManagedTensor* tensor) {
  return detail::typed<T>(detail::from_dlpack(device, tensor, detail::element_type<T>));
}

/// The same for DLPack 1. It also refuses another major version, and a read-only tensor stays read-only.
template <class T, std::same_as<DLManagedTensorVersioned> Versioned>
Tensor<T> from_dlpack(const Device& device, Versioned* tensor) {
  return detail::typed<T>(detail::from_dlpack(device, tensor, detail::element_type<T>));
}

/// A tensor that keeps the buffer alive until its deleter is called.
template <class T>
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor<T>& tensor) {
  return detail::to_dlpack(detail::untyped(tensor), detail::element_type<T>);
}

template <class T>
[[nodiscard]] DLManagedTensor* to_dlpack(const Buffer<T>& buffer) {
  return to_dlpack(Tensor<T>{buffer, {buffer.size()}, {}});
}

/// The same for DLPack 1, which can say that the buffer is read-only.
template <class T>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(const Tensor<T>& tensor) {
  return detail::to_dlpack_versioned(detail::untyped(tensor), detail::element_type<T>);
}

template <class T>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(const Buffer<T>& buffer) {
  return to_dlpack_versioned(Tensor<T>{buffer, {buffer.size()}, {}});
}

}  // namespace sennit
