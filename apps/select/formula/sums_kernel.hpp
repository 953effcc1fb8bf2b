#pragma once

#include "select/formula/sums.hpp"

// The kernel of `FormulaSums`.
namespace sennit::app {

/// A group of items adds up so many rows in 64 bits.
inline constexpr int rows_added_at_once = 1 << 14;

struct SumsArguments {
  /// `totals` has the low and the high half of each slot of each group. `extents` has a word for each input
  /// of integers that has no range: bit 0 says that a value was negative, and the bits above it cover all
  /// their sizes.
  SENNIT_PARAMETERS((Sources)sources, (In<u32>)groups, (In<u32>)certain, (Val<i64>)rows, (Val<i32>)copies,
                    (Accum<i64>)totals, (Accum<u64>)extents);
};

inline bool has_extent(const Step& step) {
  return step.op == Step::Op::input && !step.is_real() && !step.promises.has_range;
}

/// How many sums a group has room for. To keep its items apart, each may have several `copies`.
int room_for_sums(const Traits& traits);
int most_copies_of_sums(const Traits& traits);

Kernel<SumsArguments> sums_kernel(const Traits& traits, std::span<const Step> steps,
                                  std::span<const FormulaSums::Slot> slots, bool for_bounds,
                                  const SumsArguments::Arguments& like);

}  // namespace sennit::app
