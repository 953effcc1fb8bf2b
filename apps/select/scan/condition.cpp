#include "select/scan/condition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <set>

#include "select/language/literals.hpp"
#include "sennit/kernels/ordering.hpp"
#include "table/cells/text.hpp"
#include "table/cells/wide_decimal.hpp"
#include "table/table.hpp"

// The values of every type are numbered in order: an integer by itself, a text by its place in the
// dictionary, a float by its key. A literal falls on one of these ranks or between two, and every test is a
// range of ranks.
namespace sennit::app {
namespace {

/// Beyond every rank, yet safe to add to.
constexpr Int128 far = Int128(1) << 100;

/// The nearest ranks on each side of a literal; they are equal if it is a value of the type.
struct Place {
  Int128 floor;
  Int128 ceiling;
};

/// Nothing is above it, below it or equal to it.
constexpr Place not_a_number = {-far, far};

/// Counted from zero. The two zeros of a float share their rank.
template <class T>
Int128 rank_of(T value) {
  const Int128 rank = Int128(ordering::key_of(value)) - ordering::key_of(T{});
  return std::is_floating_point_v<T> && rank < 0 ? rank + 1 : rank;
}

template <class T>
Predicate::Constant value_of(Int128 rank) {
  if constexpr (std::is_floating_point_v<T>) {
    return double{ordering::value_of<T>(ordering::key_of(T{}) + (rank < 0 ? rank - 1 : rank))};
  } else {
    return std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>(rank);
  }
}

/// The test for the ranks from `low` to `high`, with both ends as values of the type.
Predicate between_ranks(ColumnAt column, ColumnType type, Int128 low, Int128 high) {
  return with_storage(type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    low = std::max(low, rank_of<T>(Limits::has_infinity ? -Limits::infinity() : Limits::lowest()));
    high = std::min(high, rank_of<T>(Limits::has_infinity ? Limits::infinity() : Limits::max()));
    return low <= high ? column.between(value_of<T>(low), value_of<T>(high))
                       : column.between(value_of<T>(1), value_of<T>(0));
  });
}

template <class T>
Place place_of_float(T nearest) {
  return std::isnan(nearest) ? not_a_number : Place{rank_of(nearest), rank_of(nearest)};
}

Place place_of_ratio(Int128 amount, Int128 unit) {
  const Int128 whole = amount / unit, rest = amount % unit;
  return {rest < 0 ? whole - 1 : whole, rest > 0 ? whole + 1 : whole};
}

/// A literal times 10^scale, cut at its point, so that nothing is rounded.
struct ScaledNumber {
  bool negative = false;
  std::string
      whole;  ///< digits without leading zeros; no more than a key can hold, which is beyond any value
  bool has_fraction = false;
};

ScaledNumber scaled(const std::string& number, int scale) {
  const bool negative = number.starts_with('-');
  const std::string text = lower_case(number.substr(negative ? 1 : 0));
  if (text.starts_with('i')) return {negative, std::string(max_key_digits, '9')};

  const std::size_t mark = text.find('e');
  std::string digits = text.substr(0, mark);
  constexpr long longest = 2 * max_expression_bytes;
  const long exponent = mark == std::string::npos
                            ? 0
                            : std::clamp(std::strtol(&text[mark + 1], nullptr, 10), -longest, longest);
  const long whole_digits = std::max(0L, long(std::min(digits.find('.'), digits.size())) + exponent + scale);
  std::erase(digits, '.');
  const bool has_fraction = digits.find_first_not_of('0', whole_digits) != std::string::npos;
  digits.resize(whole_digits, '0');
  digits.erase(0, digits.find_first_not_of('0'));
  return {negative, digits.substr(0, max_key_digits), has_fraction};
}

Place place_among_integers(const ScaledNumber& number) {
  Int128 whole = 0;
  for (std::size_t i = 0; i < number.whole.size() && whole < far; ++i)
    whole = 10 * whole + (number.whole[i] - '0');
  const Int128 above = whole + (number.has_fraction ? 1 : 0);
  return number.negative ? Place{-above, -whole} : Place{whole, above};
}

Place place_in_dictionary(const Dictionary& dictionary, std::string_view text) {
  std::size_t below = 0;
  for (std::size_t end = dictionary.size(); below < end;) {
    const std::size_t middle = (below + end) / 2;
    if (dictionary[middle] < text)
      below = middle + 1;
    else
      end = middle;
  }
  const bool found = below < dictionary.size() && dictionary[below] == text;
  return {found ? Int128(below) : Int128(below) - 1, below};
}

Place place_among_keys(const Dictionary& keys, const ScaledNumber& number) {
  const Place whole = place_in_dictionary(keys, decimal_key((number.negative ? "-" : "") + number.whole));
  if (!number.has_fraction || whole.floor != whole.ceiling) return whole;
  return number.negative ? Place{whole.floor - 1, whole.floor} : Place{whole.floor, whole.floor + 1};
}

class Binder {
public:
  Binder(const Expression& expression, std::span<const Field> fields,
         std::span<const std::shared_ptr<const Dictionary>> dictionaries)
      : expression_(expression), fields_(fields), dictionaries_(dictionaries) {
    for (const Field& field : fields) names_.push_back(field.name);
  }

  Predicate bind(const Term& term, bool negated) const {
    if (term.kind == Term::Kind::negation) return bind(term.parts.front(), !negated);
    if (term.parts.empty()) return bind_test(term, negated);
    std::vector<Predicate> parts;
    parts.reserve(term.parts.size());
    for (const Term& part : term.parts) parts.push_back(bind(part, negated));
    return (term.kind == Term::Kind::all) != negated ? Predicate::all_of(parts) : Predicate::any_of(parts);
  }

private:
  Predicate bind_test(const Term& term, bool negated) const {
    const ColumnAt column{int(find_column(names_, term.token.text))};
    const Field& field = fields_[column.index];
    const bool is_null_test = term.kind == Term::Kind::is_null;
    if (field.type == ColumnType::carried && !is_null_test)
      expression_.fail(term.token, describe(field) + ", which can be tested only with IS NULL");
    if (!is_null_test && (term.kind == Term::Kind::unknown || field.type == ColumnType::empty))
      return between_ranks(column, field.type, 1, 0);
    const Predicate test = is_null_test ? column.is_null() : bind_comparison(term, column);
    return negated ? !test : test;
  }

  Predicate bind_comparison(const Term& term, ColumnAt column) const {
    const auto between = [&](Int128 low, Int128 high) {
      return between_ranks(column, fields_[column.index].type, low, high);
    };
    std::vector<Place> places;
    places.reserve(term.values.size());
    for (const Token& value : term.values) places.push_back(place_of(term, value, column.index));
    if (places.empty()) return between(1, 0);
    const Place first = places.front();
    switch (term.kind) {
      case Term::Kind::less: return between(-far, is_nan(first) ? -far : first.ceiling - 1);
      case Term::Kind::less_or_equal: return between(-far, first.floor);
      case Term::Kind::greater: return between(is_nan(first) ? far : first.floor + 1, far);
      case Term::Kind::greater_or_equal: return between(first.ceiling, far);
      default: break;
    }
    if (term.kind == Term::Kind::between || places.size() == 1)
      return between(first.ceiling, places.back().floor);
    std::vector<Predicate::Constant> values;
    for (const Place& place : places)
      if (const auto ends = between(place.ceiling, place.floor).constants; ends[0] == ends[1])
        values.push_back(ends[0]);
    std::sort(values.begin(), values.end());
    return column.in(values);
  }

  static bool is_nan(const Place& place) { return place.ceiling - place.floor > 1; }

  Place place_of(const Term& term, const Token& value, std::size_t column) const {
    const Field& field = fields_[column];
    const bool is_flag = value.kind == Token::Kind::word;
    if (field.type == ColumnType::boolean && parse_boolean(value.text))
      return place_of_ratio(*parse_boolean(value.text), 1);
    if (is_flag && value.offset == term.token.offset)
      expression_.fail(value, describe(field) + ", so it needs a comparison such as < or =");
    if (field.is_number() || field.type == ColumnType::boolean) return place_among_numbers(value, column);
    if (value.kind != Token::Kind::text)
      expression_.fail(
          value,
          describe(field) + (field.note.empty() ? ", so a value for it takes single quotes"
                                                : "; it can be compared only with text in single quotes"));
    if (!field.is_text()) return place_among_times(value, field);
    // Compared as text, dates and times in another spelling would give a wrong answer and no error.
    if (value.is_moment && field.note.empty())
      expression_.fail(value, describe(field) + ", so a value for it is a text, and no date or time");
    if (!field.note.empty() &&
        (parse_moment(value.text, DateOrder::day_first) || parse_time_of_day(value.text)))
      expression_.fail(
          value,
          fmt::format("{}, so it cannot be compared with a date or a time; --as-text compares it as text",
                      describe(field)));
    const std::string text = field.type == ColumnType::uuid ? usual_uuid(value, field) : value.text;
    return dictionaries_[column] ? place_in_dictionary(*dictionaries_[column], text) : not_a_number;
  }

  std::string usual_uuid(const Token& value, const Field& field) const {
    if (const auto bytes = parse_uuid(trimmed(value.text))) return format_uuid(*bytes);
    expression_.fail(value, describe(field) + ", so expected 32 hexadecimal digits, with or without hyphens");
  }

  Place place_among_numbers(const Token& value, std::size_t column) const {
    const Field& field = fields_[column];
    if (value.kind != Token::Kind::number)
      expression_.fail(value, describe(field) + ", so it can be compared only with a number, without quotes");
    if (field.type == ColumnType::float32) return place_of_float(std::strtof(value.text.c_str(), nullptr));
    if (field.type == ColumnType::float64) return place_of_float(std::strtod(value.text.c_str(), nullptr));
    if (lower_case(value.text).ends_with("nan")) return not_a_number;
    const ScaledNumber number = scaled(value.text, field.scale);
    if (field.type != ColumnType::wide_decimal) return place_among_integers(number);
    return dictionaries_[column] ? place_among_keys(*dictionaries_[column], number) : not_a_number;
  }

  Place place_among_times(const Token& value, const Field& field) const {
    const Int128 unit = field.type == ColumnType::date ? nanoseconds_a_day : power_of_ten(9 - field.scale);
    if (field.type == ColumnType::time) {
      if (const auto time = parse_time_of_day(trimmed(value.text)))
        return place_of_ratio(time->nanoseconds, unit);
      expression_.fail(value, describe(field) + ", so expected a time such as '13:05:00'");
    }
    return place_of_ratio(moment_of(expression_, value, describe(field) + ", so ").nanoseconds, unit);
  }

  const Expression& expression_;
  std::span<const Field> fields_;
  std::span<const std::shared_ptr<const Dictionary>> dictionaries_;
  std::vector<std::string> names_;
};

/// Inf and NaN are read as numbers, which is a guess if a column has such a name.
void refuse_numbers_that_are_names(const Expression& expression, const Term& term,
                                   std::span<const std::string> names) {
  const auto check = [&](const Token& token) {
    if (token.kind != Token::Kind::number) return;
    const std::string word = token.text.substr(token.text.starts_with('-') ? 1 : 0);
    if (word.find_first_of("0123456789") == std::string::npos && is_among(names, word))
      expression.fail(token, "this may be a number or a column; put a column's name in double quotes");
  };
  check(term.token);
  std::ranges::for_each(term.values, check);
  for (const Term& part : term.parts) refuse_numbers_that_are_names(expression, part, names);
}

}  // namespace

std::vector<std::size_t> columns_of(const Expression& expression, std::span<const std::string> names) {
  refuse_numbers_that_are_names(expression, expression.root(), names);
  std::vector<std::size_t> columns;
  for (const Term* test : expression.leaves()) {
    try {
      const std::size_t column = find_column(names, test->token.text);
      if (std::find(columns.begin(), columns.end(), column) == columns.end()) columns.push_back(column);
    } catch (const std::runtime_error& error) {
      const bool is_quoted = test->token.kind == Token::Kind::name;
      expression.fail(test->token, error.what() + std::string(is_quoted ? "; text takes single quotes" : ""));
    }
  }
  return columns;
}

std::vector<std::string_view> texts_of(const Expression& expression) {
  std::set<std::string_view> texts;
  for (const Term* test : expression.leaves())
    for (const Token& value : test->values)
      if (value.kind == Token::Kind::text) texts.insert(value.text);
  return {texts.begin(), texts.end()};
}

Predicate bind_literals(const Expression& expression, std::span<const Field> fields,
                        std::span<const std::shared_ptr<const Dictionary>> dictionaries) {
  return Binder(expression, fields, dictionaries).bind(expression.root(), false);
}

void check_literals(const Expression& expression, const Schema& schema) {
  std::vector<Field> fields;
  for (const std::size_t column : columns_of(expression, schema.names))
    fields.push_back(schema.field(column));
  bind_literals(expression, fields, std::vector<std::shared_ptr<const Dictionary>>(fields.size()));
}

}  // namespace sennit::app
