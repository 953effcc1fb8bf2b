#pragma once

#include "sennit/traits.hpp"

// Devices that can be stood in for without being present.
namespace sennit::backend {

inline constexpr Traits h100_traits{.kind = Traits::Kind::gpu,
                                    .compute_units = 132,
                                    .subgroup_width = 32,
                                    .shared_bytes = 227 << 10,
                                    .cache_bytes = 50 << 20,
                                    .memory_bytes = i64{79} << 30,
                                    .has_register_limit = true};

/// One die of AMD's MI250X.
inline constexpr Traits mi200_traits{.kind = Traits::Kind::gpu,
                                     .compute_units = 110,
                                     .subgroup_width = 64,
                                     .shared_bytes = 64 << 10,
                                     .cache_bytes = 8 << 20,
                                     .memory_bytes = i64{64} << 30};

/// A GPU with the least local memory that OpenCL 1.2 allows, and no subgroups.
inline constexpr Traits plain_opencl_traits{.kind = Traits::Kind::gpu,
                                            .compute_units = 16,
                                            .max_group_size = 256,
                                            .shared_bytes = 32 << 10,
                                            .cache_bytes = 2 << 20,
                                            .memory_bytes = i64{4} << 30};

}  // namespace sennit::backend
