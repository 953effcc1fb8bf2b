#pragma once

#include "planes/column/layout.hpp"

// Kernels over the rows of a bitmap that are set in `bitmap` and not in `except`, which may be empty.
namespace sennit::planes {

/// (bitmap, except, count), over groups of words.
Kernel<In<u32>, In<u32>, Accum<u64>> count_rows_kernel(const Traits& traits);
/// (bitmap, except, first row, rows), over the same groups.
Kernel<In<u32>, In<u32>, Val<i64>, Out<i64>> list_rows_kernel(const Traits& traits);

/// A stretch of a bitmap, less the rows of another.
struct RowSet {
  Buffer<u32> bitmap;
  Buffer<u32> except = {};
  i64 first_row = 0;

  RowSet slice(i64 first_word, i64 words) const;
  i64 count(const Stream& stream) const;
  /// `count` is what the function of that name gives.
  Buffer<i64> list(const Stream& stream, i64 count) const;
};

}  // namespace sennit::planes
