#pragma once

#include "passes/passes.hpp"

namespace sennit::backend::ptx {

struct TensorCores {
  /// 90 for 9.0.
  int capability;
  /// That of a multiprocessor, as far as the interface lets groups use it, and what each takes unasked.
  i64 shared_bytes;
  i64 reserved_bytes = 0;
  /// The function that turns a pointer into an address in the shared window, if a cast does not.
  std::string_view to_shared = {};
  /// Whether the code is compiled for sm_90a, which has Hopper's products of four warps and its copy engine.
  bool has_warpgroups = false;
};

/// NVIDIA's matrix instructions and asynchronous copies. Null for a GPU that has neither.
std::shared_ptr<const passes::MatrixUnit> matrix_unit(const TensorCores& cores);

/// Whether a lowered kernel must be compiled for sm_90a.
bool uses_warpgroups(const ir::Signature& kernel);

}  // namespace sennit::backend::ptx
