#pragma once

#include "select/formula/formula.hpp"

namespace sennit::app {

/// The condition of --where, in two parts that must both hold. The *simple* one compares the table's own
/// columns with literals, so planes and statistics can answer it. The *rest* is computed for the rows that
/// pass that.
class Filter {
public:
  /// The table's own columns are the first `own_columns` of the schema.
  Filter(const Expression& expression, const Schema& schema, std::size_t own_columns);

  /// Null if there is none.
  const Expression* simple() const { return simple_ ? &*simple_ : nullptr; }
  const std::vector<std::size_t>& simple_columns() const { return simple_columns_; }
  const std::vector<std::size_t>& rest_columns() const { return rest_columns_; }
  bool has_rest() const { return rest_.has_value(); }

  /// Bitmaps of rows. Without such a part, all rows pass: the bitmap is empty, or is `passing`.
  Buffer<u32> pass_simple(Segment& segment) const;
  Matches count_simple(Segment& segment) const;
  Buffer<u32> pass_rest(Segment& segment, const Buffer<u32>& passing) const;
  /// The same from the planes alone.
  Approximation approximate_simple(Segment& segment) const;
  Approximation approximate_rest(Segment& segment, const Approximation& passing) const;

private:
  std::optional<Expression> simple_;
  std::vector<std::size_t> simple_columns_;
  std::optional<Formula> rest_;
  std::vector<std::size_t> rest_columns_;
};

}  // namespace sennit::app
