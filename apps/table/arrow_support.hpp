#pragma once

#include <arrow/result.h>

#include <stdexcept>

// Shared by the few source files that see Arrow's headers.
namespace sennit::app {

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace sennit::app
