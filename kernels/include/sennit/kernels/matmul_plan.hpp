#pragma once

#include <array>

#include "sennit/kernels/tunings.hpp"
#include "sennit/tile.hpp"

// How `matmul` cuts a product into tiles.
namespace sennit::detail::matrices {

/// A batch of matrices: the batch, the row and the column.
using Sizes = std::array<i64, 3>;

/// The type of a product's factors.
struct Factor {
  /// "half", "bfloat16", "i8", "tf32", "float" or "double".
  std::string_view name;
  int bytes;
  /// Of a sum, and of what it becomes if that is a tile of its own.
  int result_bytes;
};

/// A group adds products of `depth` terms to a tile of `rows` by `columns` sums.
struct Blocking {
  int rows;
  int columns;
  int depth;
  int items;
  int resident_groups = 0;

  friend auto operator<=>(const Blocking&, const Blocking&) = default;

  i64 tiles(const Sizes& result) const {
    return result[0] * ((result[1] + rows - 1) / rows) * ((result[2] + columns - 1) / columns);
  }
};

/// Where a result has too few tiles to keep a device busy, its sums are cut into `parts` of `span` terms.
struct Plan {
  Blocking blocking;
  i64 parts;
  i64 span;
  /// Set for a factor that is used so often that it pays to copy it, unless it is transposed or not as this
  /// says.
  std::optional<bool> transposes_left = {};
  std::optional<bool> transposes_right = {};
};

Blocking largest_blocking(const Traits& traits, const Factor& factor);

/// The plan that is expected to be fastest. It depends on the device and the sizes alone.
Plan plan_product(const Device& device, const Factor& factor, const Sizes& result, i64 depth);

/// Throws unless the shapes fit each other, and no two elements of the result lie in one place.
void check_product(const Sizes& left, const Sizes& right, const Sizes& result, const Sizes& result_strides);

/// A factor with the dimension of its shorter stride last.
struct Arrangement {
  Sizes extents;
  Sizes strides;
  bool is_transposed;
};

Arrangement arrange(const Sizes& extents, const Sizes& strides);

/// Kernels want contiguous lines and, on a GPU, lines that start on multiples of 16 bytes. Returns the
/// arrangement of the copy that a factor needs, if it needs one.
std::optional<Arrangement> copy_for(const Traits& traits, const Arrangement& given,
                                    std::optional<bool> is_transposed, i64 offset_bytes, int element_bytes);

/// The tiles and the group of such a copy. Its depth is unused.
Blocking copy_blocking(const Traits& traits, int element_bytes);

/// The first batch, row and column of the tile that a group takes. Groups that run together take tiles that
/// lie close together, and so share their factors in the cache.
std::array<Val<i64>, 3> corner_of(const Val<i64>& group, const Blocking& blocking, const Val<i64>& rows,
                                  const Val<i64>& columns);

}  // namespace sennit::detail::matrices
