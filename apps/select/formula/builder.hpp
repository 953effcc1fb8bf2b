#pragma once

#include "select/formula/program.hpp"
#include "select/language/literals.hpp"

namespace sennit::app {

/// A step's result. Its type is empty, int64, decimal, float64, boolean, a date or time, or a text.
struct Typed {
  int step;
  Field field;
  Token place;
  /// Whether a double is only what a float32 column holds, perhaps with another sign or a literal in its
  /// place.
  bool is_float32 = false;

  bool is(ColumnType type) const { return field.type == type; }
  bool is_exact() const {
    return is(ColumnType::int64) || is(ColumnType::decimal) || is(ColumnType::boolean);
  }
  bool is_moment() const { return is(ColumnType::date) || is(ColumnType::timestamp); }
};

/// Appends steps to a program. It holds the rules of types: what combines with what, and to which result.
class ProgramBuilder {
public:
  explicit ProgramBuilder(const Expression& source) : source_(source) {}

  int add(Step step, const Token& place);
  std::vector<Step> finish() { return std::move(steps_); }

  Typed null(const Token& place) { return {add({Step::Op::null}, place), {}, place}; }
  Typed constant(std::int64_t bits, Field field, const Token& place);
  Typed integer(std::int64_t value, const Token& place) { return constant(value, exact_field(0), place); }
  /// A text is its code here.
  Typed input(std::size_t column, const Field& field, const Token& place);

  /// Converts all to one type, and returns it.
  Field unify(std::span<Typed> values, const Token& place);
  Typed as_real(const Typed& value);
  Typed arithmetic(const Token& sign, const Typed& left, const Typed& right);
  Typed shifted(const Typed& moment, const Period& period, const Token& place);
  /// A function of one value. `word` is its unit or type, if it has one.
  Typed function(const Token& name, std::span<const Token> word, const Typed& value);

  static Field exact_field(int scale);
  /// Throws that `value` is not what `place` needs.
  [[noreturn]] void refuse(const Token& place, std::string_view needed, const Typed& value) const;

private:
  Typed apply(Step::Op op, const Typed& value, const Field& field, std::int64_t immediate = 0);
  Typed apply(Step::Op op, const Typed& left, const Typed& right, const Field& field);
  Typed converted(const Typed& value, const Field& field);
  Typed rescaled(const Typed& value, Int128 factor, const Field& field);
  Typed number(const Token& place, const Typed& value) const;
  Typed moment_arithmetic(const Token& sign, const Typed& left, const Typed& right);
  Typed days_of(const Token& place, const Typed& value);
  Typed seconds_of(const Token& place, const Typed& value);
  Typed part_of_date(const Token& name, const Typed& value);
  Typed truncated(const Token& name, const Token& unit, const Typed& value);

  const Expression& source_;
  std::vector<Step> steps_;
};

}  // namespace sennit::app
