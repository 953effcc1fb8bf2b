#pragma once

#include "planes/column/layout.hpp"

// `Bits` is the unsigned type as wide as the values. `present` is a bitmap, or empty if there are no nulls.
namespace sennit::planes {

/// (values, present, flips, sample): for each of `count` stretches of the rows, the key of one of them and
/// whether it is present.
template <class Bits>
Kernel<In<Bits>, In<u32>, Val<ulong2>, Out<ulong2>> sample_kernel();

/// (values, present, flips, starts, known, lowest, highest), over rows: widens each segment's lowest and
/// highest key to hold its rows. Rows inside the range that is `known` from the sample cost no atomic
/// operation.
template <class Bits>
Kernel<In<Bits>, In<u32>, Val<ulong2>, In<u64>, In<ulong2>, Accum<u64>, Accum<u64>> measure_kernel();

/// (values, present, flips, starts, shifts, widths, planes, tile bounds, residuals), over tiles. `widths` has
/// the bits of a code, its fine bits, and the bits of a residual.
template <class Bits>
Kernel<In<Bits>, In<u32>, Val<ulong2>, In<u64>, In<u8>, Val<int3>, Out<u32>, Out<u32>, Out<u64>>
encode_kernel(const Traits& traits);

/// (rows, planes, planes per tile, residuals, gathered, starts, shifts, widths, flips, values), over the
/// values: those of the listed `rows`, or else of all in order. If `gathered`, the residuals are those of the
/// listed rows alone.
template <class Bits>
Kernel<In<i64>, In<u32>, Val<i32>, In<u64>, Val<i32>, In<u64>, In<u8>, Val<int3>, Val<ulong2>, Out<Bits>>
decode_kernel(bool listed);

/// (rows, planes, planes per tile, segments, shifts, widths, flips, low, high), over the values: the ends of
/// their buckets. `segments` has the lowest and the highest key of each.
template <class Bits>
Kernel<In<i64>, In<u32>, Val<i32>, In<ulong2>, In<u8>, Val<int3>, Val<ulong2>, Out<Bits>, Out<Bits>>
bucket_ends_kernel(bool listed);

/// (planes, bits, planes per tile, codes), over the rows.
Kernel<In<u32>, Val<i32>, Val<i32>, Out<u16>> codes_kernel();

/// (rows, count, planes, bits, present), over words: the bitmap of those of the `count` listed `rows` that
/// are not null. An empty list stands for all rows.
Kernel<In<i64>, Val<i64>, In<u32>, Val<i32>, Out<u32>> presence_kernel();

/// (rows, limit, outside), over the list: notes the first place in it that is not 0 to `limit - 1`.
Kernel<In<i64>, Val<i64>, Accum<i64>> check_rows_kernel();

}  // namespace sennit::planes
