#pragma once

#include "printer/printer.hpp"

namespace sennit::backend {

/// What an OpenCL device has beyond OpenCL C 1.2.
struct OpenClFeatures {
  bool has_double = true;
  bool has_64_bit_atomics = true;
  /// On NVIDIA's driver, which accepts inline PTX, the compute capability as 90 for 9.0. Elsewhere 0.
  int ptx_capability = 0;
  /// Whether that PTX is 8.1 or later, which has reductions of vectors.
  bool has_recent_ptx = false;
  /// OpenCL 1.2 does not promise that a volatile load or store is atomic; processors and NVIDIA's GPUs do.
  bool has_atomic_loads = false;
  /// Whether the driver runs a group as loops between barriers.
  bool is_cpu = false;
  int vector_bytes = 16;
};

/// OpenCL C 1.2. The function's parameters are the extent, then for each buffer its allocation, its offset
/// there in bytes and its size, and the value of each scalar. Pipelines of tiles keep within `shared_bytes`.
Source opencl_source(const ir::Kernel& kernel, const OpenClFeatures& features, i64 shared_bytes = 0);

}  // namespace sennit::backend
