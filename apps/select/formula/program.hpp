#pragma once

#include <optional>

#include "select/scan/condition.hpp"

// An expression whose types are known, as steps that a kernel takes for each row. Every value is a 64-bit
// integer or a double, or else null. Decimals, dates and times are the integers that store them, and a text
// is its rank among all texts that the program sees. A *condition* is a value that is null unless it holds.
namespace sennit::app {

struct Step {
  enum class Op {
    input,
    constant,  ///< `constants[0]`
    text,      ///< the rank of `text`
    null,
    rank,  ///< of the text whose code is an input
    like,  ///< 1 if that text is like `text`, and else 0
    add,
    subtract,
    multiply,
    divide,     ///< of doubles
    remainder,  ///< of integers, with the sign of the first; null if the second is 0
    absolute,
    rescale,    ///< times `constants[0]`, which overflows outside `constants[1]` to `constants[2]`
    quotient,   ///< by `immediate`, rounded down
    modulo,     ///< what that leaves
    month_of,   ///< a day's month, counted from January of the year 0
    first_day,  ///< of such a month
    to_real,
    floor,
    choose,  ///< the second operand if the first is not null, and else the third
    // Conditions. The comparisons are negated if `immediate` is 1.
    test,
    less,
    less_or_equal,
    equal,
    is_null,
    both,
    either
  };

  // The kernel's code follows from these members alone.
  Op op;
  std::vector<int> operands;
  /// How an input is stored; for other steps, float64 if they work on doubles.
  ColumnType type = ColumnType::int64;
  std::int64_t immediate = 0;
  bool is_coded = false;  ///< whether an input's ends are looked up by its code
  /// What a kernel may take for granted. Whoever sets these must see that they hold.
  struct Promises {
    bool has_no_nulls = false;  ///< of an input
    bool is_known = false;      ///< that an input's two ends are one value
    bool has_range = false;     ///< that the host knows how large an input is
    bool fits = false;          ///< that no overflow can happen
    bool has_no_negative_factor = false;
  } promises = {};

  std::vector<std::int64_t> constants;
  std::string text;
  std::vector<std::size_t> columns;  ///< of an input or a test
  std::optional<Expression> test;    ///< a simple condition

  bool is_real() const { return type == ColumnType::float64 || type == ColumnType::float32; }
};

struct Program {
  std::vector<Step> steps;
  int result = 0;
  /// Of the result, without a name. Nothing for a condition.
  std::optional<Field> field;
};

/// A kernel has 128 parameters: bounds take three for a column, two for a test, and one for a table.
inline constexpr int max_sources = 36;
bool has_too_many_sources(std::span<const Step> steps);
/// Equal for steps that make the same kernel.
std::string shape_of(std::span<const Step> steps);

/// These throw with a caret under what does not fit together.
Program compile_value(const Expression& expression, const Schema& schema);
Program compile_condition(const Expression& expression, const Schema& schema);

}  // namespace sennit::app
