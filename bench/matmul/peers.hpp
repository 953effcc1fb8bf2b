#pragma once

#include "sennit/device.hpp"

namespace sennit::bench {

/// c = a b, for packed matrices in C's order. `factor` is as for `tunings::matmul`.
struct PeerProduct {
  std::string_view factor;
  i64 rows;
  i64 columns;
  i64 depth;
  const void* a;
  const void* b;
  void* c;
};

// Both libraries are loaded when first used, and throw DeviceUnavailable if they are not installed.

/// Queues the product on the device's own stream.
void multiply_by_cublas(const Device& device, const PeerProduct& product);
/// With as many threads as the device has.
void multiply_by_openblas(const Device& device, const PeerProduct& product);

}  // namespace sennit::bench
