#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>

#ifndef DLPACK_MAJOR_VERSION
/// DLPack 1's tensor, for systems whose header is older. Its standard fixes this layout.
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace sennit::detail {

inline constexpr std::uint32_t dlpack_major_version = 1;
inline constexpr std::uint64_t dlpack_read_only = 1;

}  // namespace sennit::detail
