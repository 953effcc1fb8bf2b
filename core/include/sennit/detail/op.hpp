#pragma once

#include "sennit/types.hpp"

// clang-format off
/// Functions of one float that every target's library has under C's name.
#define SENNIT_UNARY_LIBRARY_FUNCTIONS(X)                                                                  \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(cbrt) X(sin) X(cos) X(tan) X(asin) X(acos) \
  X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)
/// The same, of two floats.
#define SENNIT_BINARY_LIBRARY_FUNCTIONS(X) X(pow) X(atan2) X(hypot) X(fmod)

namespace sennit::detail {

/// The IR's operations. core/src/ir/kernel.hpp gives their operands.
enum class Op : u8 {
  // Leaves
  constant, parameter, size, extent, group_id, merged_groups, has_threads, lane,
  // Pure functions of their operands
  cast, bit_cast, select,
  to_half, from_half, to_bfloat16,  // between the bits of a float and those of a 16-bit float, both as u32
  neg, abs, add, advance, sub, mul, scale, div, rem, min, max, mul_high,
  bit_not, bit_and, bit_or, bit_xor, shl, shr, popcount, leading_zeros,
  eq, ne, lt, le,
  any_in_lockstep,  // its operand, which a target may also make true for the item's neighbours
  fma, sqrt, rsqrt, floor, ceil, trunc, rint, round, copysign,
#define SENNIT_ENUMERATOR(name) name,
  SENNIT_UNARY_LIBRARY_FUNCTIONS(SENNIT_ENUMERATOR)
  SENNIT_BINARY_LIBRARY_FUNCTIONS(SENNIT_ENUMERATOR)
#undef SENNIT_ENUMERATOR
  // Variables and memory
  variable, get, set, load, extract, store, atomic, prefetch, bound, report,
  // What passes leave for later ones
  discard, join, shuffle, mask_bits, place, intrinsic,
  // Control
  phase, loop, branch, exit, barrier, collective,
  // Only until lower_exits and inline_functions
  next, leave, call,
};
// clang-format on

enum class Atomic : u8 { add, min, max, bit_and, bit_or, bit_xor, exchange, compare_exchange, load, store };

enum class CollectiveKind : u8 { reduce, inclusive_scan, exclusive_scan, prefix, shuffle, ballot };

/// What a kernel may do with an array.
enum class Role : u8 { in, out, in_out, accum, shared, per_item, table };

}  // namespace sennit::detail
