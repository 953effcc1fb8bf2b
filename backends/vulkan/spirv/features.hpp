#pragma once

#include <map>

#include "ir/tile.hpp"
#include "support/probe.hpp"

namespace sennit::backend {

/// What a driver offers for floats of one size.
struct FloatFeatures {
  /// Execution modes.
  bool can_keep_subnormals = false;
  bool can_keep_specials = true;
  bool can_round_to_even = true;
  bool has_atomic_add = false;
};

/// Division and roots are as rough as Vulkan allows.
inline constexpr FloatBehaviour rough_floats{.rounds_quotients = false, .rounds_roots = false};

/// The sizes of a product of cooperative matrices.
struct MatrixShape {
  int rows;
  int columns;
  int depth;
};

/// What decides a kernel's SPIR-V. The defaults describe a desktop GPU.
struct VulkanFeatures {
  FloatFeatures floats;
  FloatFeatures doubles;
  /// Vulkan promises none of this, so the probe finds it out.
  Behaviour behaviour{.floats = rough_floats, .doubles = rough_floats};
  bool has_double = true;
  bool has_8_bit_integers = true;
  bool has_16_bit_integers = true;
  bool has_64_bit_atomics = true;
  /// 1 if it has no shuffles and ballots that follow the order of a group's items.
  int subgroup_width = 32;
  bool starts_groups_in_order = false;
  /// Whether asking for floats to be rounded to even, as they are anyway, makes every division a slow one.
  bool modes_cost_speed = false;
  /// Whether an fma of floats is marked NoContraction, as all other arithmetic is.
  bool marks_fma = true;
  /// For each type of factor that it has cooperative matrices of, the largest.
  std::map<ir::Factor, MatrixShape> matrices = {};
  /// The room for push constants, in 64-bit words.
  int pushed_words = 32;

  bool lacks(ir::Scalar type) const {
    return ir::is_integer(type) && ((ir::bytes_of(type) == 1 && !has_8_bit_integers) ||
                                    (ir::bytes_of(type) == 2 && !has_16_bit_integers));
  }
  const FloatFeatures& offered_for(ir::Scalar type) const {
    return type == ir::Scalar::f32 ? floats : doubles;
  }
  const FloatBehaviour& found_for(ir::Scalar type) const {
    return type == ir::Scalar::f32 ? behaviour.floats : behaviour.doubles;
  }
};

}  // namespace sennit::backend
