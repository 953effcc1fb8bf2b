#pragma once

#include <algorithm>

#include "ir/builder.hpp"

// A tile is a shared array that holds a matrix, row by row. Each operation on tiles is traced as one ordinary
// phase, which defines it, and which the interpreter runs. The phase also points to a TileOperation, so that
// `lower_tiles` can write the same in a faster way.
namespace sennit::ir {

inline constexpr int max_tile_side = 1024;

/// The numbers that a product multiplies.
enum class Factor : u8 { half, bfloat16, i8, tf32, f32, f64 };

/// The type in which they lie in memory, and that in which their products are added.
constexpr Scalar stored_type(Factor factor) {
  return std::array{
      Scalar::u16, Scalar::u16, Scalar::i8, Scalar::f32, Scalar::f32, Scalar::f64}[static_cast<int>(factor)];
}
constexpr Scalar sum_type(Factor factor) {
  return factor == Factor::i8 ? Scalar::i32 : factor == Factor::f64 ? Scalar::f64 : Scalar::f32;
}

struct TileOperation {
  enum class Kind : u8 {
    /// Any code, for each element. It may touch the same element of tiles of its shape, and that of tiles
    /// with one row or one column. Its row and column are the index divided by `columns`, and the remainder.
    elements,
    /// These two move `result` or `left` through the `Window` that follows the phase's count. After it come
    /// the
    /// indices of the view's other dimensions.
    load,
    store,
    /// Sets `result` to `left`, transposed.
    transpose,
    /// Adds the product of `left` and `right` to `result`.
    product,
    /// Combines each row of `left`, or each column if that is transposed.
    reduction,
  };
  struct Operand {
    int tile = -1;
    bool is_transposed = false;
  };

  Kind kind;
  int rows;
  int columns;
  int result = -1;
  /// Whether `result` holds nothing before.
  bool makes_result = false;
  Operand left = {};
  Operand right = {};
  /// The array behind a window, and its view.
  int buffer = -1;
  std::vector<ViewAxis> axes = {};
  /// The length of the sums of a product or a reduction.
  int depth = 0;
  Factor factor = Factor::f32;
  Op combiner = Op::add;
};

inline bool has_tiles(const std::vector<Array>& arrays) {
  return std::ranges::any_of(arrays, [](const Array& array) { return array.tile_columns != 0; });
}

/// Where a tile lies in a matrix, which lies in a buffer. All are values of type i64, and count elements.
struct Window {
  /// One of the matrix's two dimensions.
  struct Axis {
    /// Where the tile starts.
    Id first;
    Id extent;
    Id stride;

    /// How many of the tile's first `most` rows or columns come before this one of the matrix, as an i32.
    Id steps_before(Builder& out, Id index, int most) const;
  };

  static constexpr int operands = 7;

  Id start;
  Axis down;
  Axis across;

  static Window of(std::span<const Id> ids) {
    return {ids[0], {ids[1], ids[2], ids[3]}, {ids[4], ids[5], ids[6]}};
  }
  Window transposed() const { return {start, across, down}; }

  /// Of the tile's element at a row and a column of type i32.
  Id holds(Builder& out, Id row, Id column) const;
  Id place(Builder& out, Id row, Id column) const;
  /// An element outside the matrix is read as zero, and is not written.
  Id load(Builder& out, int buffer, Id row, Id column, Where where) const;
  void store(Builder& out, int buffer, Id row, Id column, Id value, Where where) const;
};

/// The access to one scalar of an array of scalars.
inline Access access_to(const Builder& out, int array) {
  return {.array = array, .stride = bytes_of(out.kernel().arrays[array].scalar)};
}

/// A stored factor in the type of the sums.
Id widen_factor(Builder& out, Factor factor, Id value);
/// `a * b + sum`.
Id multiply_add(Builder& out, Id a, Id b, Id sum, bool fuses);

}  // namespace sennit::ir
