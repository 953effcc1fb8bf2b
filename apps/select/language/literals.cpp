#include "select/language/literals.hpp"

#include <algorithm>
#include <chrono>

namespace sennit::app {
namespace {

constexpr int max_literal_scale = 18;

bool is_number_literal(const Term& term) {
  return term.is_literal() && term.token.kind == Token::Kind::number;
}

std::optional<std::string> folded_numbers(std::string_view sign, const Token& left, const Token& right) {
  const std::optional<Decimal> a = decimal_of(left), b = decimal_of(right);
  if (!a || !b) return std::nullopt;
  if (sign == "*") return format_decimal(Int128(a->units) * b->units, a->scale + b->scale);
  if (sign != "+" && sign != "-") return std::nullopt;
  const int scale = std::max(a->scale, b->scale);
  const Int128 first = a->units * power_of_ten(scale - a->scale),
               second = b->units * power_of_ten(scale - b->scale);
  return format_decimal(sign == "+" ? first + second : first - second, scale);
}

/// A month after 31 January is the last day of February.
std::string shifted(const Moment& moment, const Period& period) {
  using namespace std::chrono;
  const Int128 later = moment.nanoseconds + Int128(period.seconds) * 1'000'000'000;
  const auto time = std::int64_t((later % nanoseconds_a_day + nanoseconds_a_day) % nanoseconds_a_day);
  const year_month_day date =
      year_month_day(sys_days(days(std::int64_t((later - time) / nanoseconds_a_day)))) +
      months(period.months);
  std::string text, clock;
  append_date(text,
              sys_days(date.ok() ? date : date.year() / date.month() / last).time_since_epoch().count());
  append_timestamp(clock, time, {.scale = 9});
  return moment.has_time || period.has_time ? text + clock.substr(clock.find(' ')) : text;
}

/// The place after the character at `at`.
std::size_t after_character(std::string_view text, std::size_t at) {
  do ++at;
  while (at < text.size() && (text[at] & 0xc0) == 0x80);
  return at;
}

}  // namespace

std::optional<Decimal> decimal_of(const Token& number) {
  std::string digits = number.text;
  const int scale = int(digits.size() - std::min(digits.find('.'), digits.size() - 1)) - 1;
  std::erase(digits, '.');
  const auto units = parse_integer<std::int64_t>(digits);
  return units && scale <= max_literal_scale ? std::optional(Decimal{*units, scale}) : std::nullopt;
}

Moment moment_of(const Expression& source, const Token& text, const std::string& reason) {
  const auto day_first = parse_moment(trimmed(text.text), DateOrder::day_first);
  const auto month_first = parse_moment(trimmed(text.text), DateOrder::month_first);
  if (!day_first && !month_first)
    source.fail(text, reason + "expected a date such as '2024-01-31' or '2024-01-31 13:05:00'");
  if (day_first && month_first && day_first->nanoseconds != month_first->nanoseconds)
    source.fail(text, "this may start with the day or the month; write it like '2024-01-31'");
  return day_first ? *day_first : *month_first;
}

Term typed_moment(const Expression& source, const Token& word, Token text) {
  text.is_moment = true;
  if (equal_ignoring_case(word.text, "time")) {
    if (!parse_time_of_day(trimmed(text.text))) source.fail(text, "expected a time such as '13:05:00'");
    return {Term::Kind::literal, text};
  }
  const Moment moment = moment_of(source, text);
  const bool is_date = equal_ignoring_case(word.text, "date");
  if (is_date && moment.has_time) source.fail(word, "a DATE has no time of day; write TIMESTAMP");
  if (!is_date && !moment.has_time) text.text = shifted(moment, {.has_time = true});
  return {Term::Kind::literal, text};
}

Period unit_of(const Expression& source, const Token& word) {
  constexpr std::pair<std::string_view, Period> units[] = {
      {"year", {12, 0}},           {"quarter", {3, 0}},
      {"month", {1, 0}},           {"week", {0, 7 * seconds_a_day}},
      {"day", {0, seconds_a_day}}, {"hour", {0, 3600, true}},
      {"minute", {0, 60, true}},   {"second", {0, 1, true}}};
  std::string name = lower_case(word.text);
  if (name.ends_with('s')) name.pop_back();
  for (const auto& [unit, period] : units)
    if (name == unit) return period;
  source.fail(word, "expected year, quarter, month, week, day, hour, minute or second");
}

Period period_of(const Expression& source, const Term& interval, const Token& sign) {
  constexpr std::int64_t most_years = 10'000;
  const Period unit = unit_of(source, interval.values.front());
  const std::int64_t most =
      unit.months > 0 ? most_years * 12 / unit.months : most_years * 365 * seconds_a_day / unit.seconds;
  const auto count = parse_integer<std::int64_t>(interval.token.text);
  if (!count || *count < -most || *count > most)
    source.fail(interval.token, "expected a whole number, and less than 10,000 years");
  const std::int64_t times = sign.text == "-" ? -*count : *count;
  return {times * unit.months, times * unit.seconds, unit.has_time};
}

Term folded(const Expression& source, Term call) {
  if (call.token.kind != Token::Kind::sign) return call;
  const Term &first = call.parts.front(), &second = call.parts.back();
  const std::string& sign = call.token.text;
  const auto literal = [&](std::string text) {
    const std::size_t start = std::min(call.token.offset, first.token.offset);
    return Term{
        first.kind,
        {first.token.kind, std::move(text), start, second.token.offset + second.token.length - start}};
  };
  if (is_number_literal(first) && call.parts.size() == 1)
    return literal(first.token.text.starts_with('-') ? first.token.text.substr(1) : "-" + first.token.text);
  if (is_number_literal(first) && is_number_literal(second))
    if (auto text = folded_numbers(sign, first.token, second.token)) return literal(std::move(*text));
  if (first.is_literal() && first.token.kind == Token::Kind::text && second.kind == Term::Kind::interval &&
      (sign == "+" || sign == "-")) {
    Term moment = literal(shifted(moment_of(source, first.token), period_of(source, second, call.token)));
    moment.token.is_moment = true;
    return moment;
  }
  return call;
}

bool is_like(std::string_view text, std::string_view pattern) {
  // At a mismatch, only the latest % has to take more of the text.
  std::size_t at = 0, in_pattern = 0, retry_at = 0, retry_in_pattern = 0;
  while (at < text.size()) {
    const bool has_more = in_pattern < pattern.size();
    if (has_more && pattern[in_pattern] == '%') {
      retry_in_pattern = ++in_pattern;
      retry_at = at;
      if (in_pattern == pattern.size()) return true;
    } else if (has_more && (pattern[in_pattern] == '_' || pattern[in_pattern] == text[at])) {
      at = pattern[in_pattern++] == '_' ? after_character(text, at) : at + 1;
    } else if (retry_in_pattern > 0) {
      at = retry_at = after_character(text, retry_at);
      in_pattern = retry_in_pattern;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', in_pattern) == std::string_view::npos;
}

}  // namespace sennit::app
