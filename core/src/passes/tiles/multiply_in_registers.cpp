// A product by threads without a matrix unit. Each item has a block of sums in registers, and each factor
// that it reads from shared memory serves a whole row or column of that block.

#include <numeric>

#include "passes/tiles/tile_writer.hpp"

namespace sennit::passes {

using namespace ir;

void TileWriter::multiply_in_registers(const Product& product) const {
  constexpr int most_unrolled_terms = 2048;
  const int rows = own_rows(product.rows);
  const int columns = own_columns(product.columns);
  // A compiler makes one load of neighbouring terms.
  const int terms = std::gcd(product.depth, sum_type(product.factor) == Scalar::f64 ? 2 : 4);
  each_item([&](Id item) {
    const auto factor = [&](const Operand& operand, Id row, Id column) {
      return widen_factor(out, product.factor, load(operand.tile, cell(operand, row, column)));
    };
    const auto add_terms = [&](Id first) {
      std::vector<Id> sums(rows * columns);
      for (int i = 0; i < rows * columns; ++i) sums[i] = load(product.result, number(i));
      for (int term = 0; term < terms; ++term) {
        const Id k = plus(first, term);
        std::vector<Id> right(columns);
        for (int j = 0; j < columns; ++j) right[j] = factor(product.right, k, column_of(item, number(j)));
        for (int i = 0; i < rows; ++i) {
          const Id left = factor(product.left, row_of(item, number(i)), k);
          for (int j = 0; j < columns; ++j)
            sums[i * columns + j] = multiply_add(out, left, right[j], sums[i * columns + j], target.has_fma);
        }
      }
      for (int i = 0; i < rows * columns; ++i) store(product.result, number(i), sums[i]);
    };
    count(product.depth, terms, add_terms, rows * columns * product.depth <= most_unrolled_terms);
  });
}

}  // namespace sennit::passes
