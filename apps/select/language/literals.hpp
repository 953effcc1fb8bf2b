#pragma once

#include "select/language/expression.hpp"
#include "table/cells/text.hpp"

// What literals stand for, whatever column they meet.
namespace sennit::app {

/// `units` * 10^-scale.
struct Decimal {
  std::int64_t units;
  int scale;
};

/// Nothing if the number has an exponent, or does not fit.
std::optional<Decimal> decimal_of(const Token& number);
/// Throws unless the text is one date or point in time. `reason` starts the message.
Moment moment_of(const Expression& source, const Token& text, const std::string& reason = "");

/// The literal `text` after the word DATE, TIMESTAMP or TIME. Throws unless it is one of those.
Term typed_moment(const Expression& source, const Token& word, Token text);

/// A length of time. One of its two numbers is zero.
struct Period {
  std::int64_t months = 0;
  std::int64_t seconds = 0;
  bool has_time = false;  ///< whether its unit is below a day, so that it makes a timestamp of a date
};

inline constexpr std::int64_t seconds_a_day = 86'400;

/// Of a word such as `day` or `Months`.
Period unit_of(const Expression& source, const Token& word);
/// Of an interval, with the `sign` that stands before it.
Period period_of(const Expression& source, const Term& interval, const Token& sign);

/// `call`, or its value if it is exact arithmetic on literals. So `x < date '2024-01-01' + interval 1 year`
/// is a simple test.
Term folded(const Expression& source, Term call);

/// SQL's LIKE: `%` stands for any text, and `_` for one character.
bool is_like(std::string_view text, std::string_view pattern);

}  // namespace sennit::app
