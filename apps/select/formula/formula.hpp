#pragma once

#include "select/formula/binding.hpp"

namespace sennit::app {

/// What bit planes tell of a formula, in the rows that were asked for.
struct Estimate {
  /// Without nulls, and empty for a condition.
  PlainColumn low, high;
  /// Bitmaps of the rows that must have a value, or meet the condition, and of those that may.
  Buffer<u32> certain, possible;
};

/// An expression as one kernel over a segment's rows. The kernel follows from the expression's shape and
/// types, so other literals compile nothing. Only the rows of the bitmap `wanted` can raise an overflow; an
/// empty bitmap has them all.
class Formula {
public:
  static Formula of_value(const Item& item, const Schema& schema);
  static Formula of_condition(const Expression& expression, const Schema& schema);

  const Program& program() const { return program_; }
  /// Of a value, named by its text.
  const Field& field() const { return program_.field.value(); }

  /// Gives the segment the value as a new column.
  void add_to(Segment& segment, std::size_t column, const Buffer<u32>& wanted) const;
  /// The bitmap of the wanted rows that meet the condition.
  Buffer<u32> matches(Segment& segment, const Buffer<u32>& wanted) const;
  /// Reads only the planes of the columns that are packed, unless they hold text.
  Estimate estimate(Segment& segment, const Buffer<u32>& wanted) const;

private:
  Formula(Program program, std::string text);
  /// Returns the flags.
  Buffer<u8> launch(const Stream& stream, i64 rows, const Binding& binding, const Buffer<i64>& values) const;
  void refuse_overflow(const Buffer<u32>& overflows) const;

  Program program_;
  std::string text_;
};

}  // namespace sennit::app
