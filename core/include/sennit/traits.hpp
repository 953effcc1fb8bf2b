#pragma once

#include "sennit/types.hpp"

namespace sennit {

/// What a kernel's author may know of a device, to choose tile sizes and layouts.
struct Traits {
  enum class Kind : u8 {
    cpu,  ///< A group runs on one core, its items side by side in vector registers.
    gpu,  ///< A group's items are threads, and many groups hide each other's latency.
  };

  Kind kind = Kind::cpu;
  /// Multiprocessors of a GPU; threads of a CPU.
  int compute_units = 1;
  /// Items that run in lockstep, and exchange values without memory.
  int subgroup_width = 1;
  /// The size of a CPU's vector registers; the widest access of one GPU item.
  int vector_bytes = 16;
  int max_group_size = 1024;
  /// The most shared memory that a group can have.
  i64 shared_bytes = 0;
  /// The last level of cache.
  i64 cache_bytes = 0;
  i64 memory_bytes = 0;
  bool has_double = true;
  bool has_64_bit_atomics = true;
  /// Whether `float` has subnormals, and correctly rounded division and roots, so that it gives the same bits
  /// as on other devices. OpenCL leaves both optional.
  bool has_exact_floats = true;
  /// Whether its compiler gives a kernel few enough registers for `GroupSize::resident_groups`.
  bool has_register_limit = false;
};

}  // namespace sennit
