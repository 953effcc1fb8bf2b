#include "select/formula/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace sennit::app {
namespace {

using Op = Step::Op;

constexpr std::size_t max_steps = 2'000;
constexpr int max_scale = 18;

std::string describe(const Typed& value) {
  if (!value.field.name.empty()) return describe(value.field);
  return fmt::format("{} is {}",
                     value.place.kind == Token::Kind::sign ? "a result" : in_quotes(value.place.text),
                     value.is(ColumnType::decimal) ? "a decimal" : type_name(value.field));
}

/// Nothing if no type holds both.
std::optional<Field> common_field(const Typed& a, const Typed& b) {
  if (a.is(ColumnType::empty) || b.is(ColumnType::empty)) {
    const Field& other = (a.is(ColumnType::empty) ? b : a).field;
    return Field{
        .type = other.type, .scale = other.scale, .precision = other.precision, .time_zone = other.time_zone};
  }
  const int scale = std::max(a.field.scale, b.field.scale);
  if (a.is_exact() && b.is_exact() && !(a.is(ColumnType::boolean) && b.is(ColumnType::boolean)))
    return ProgramBuilder::exact_field(scale);
  if ((a.is_exact() && b.is(ColumnType::float64)) || (b.is_exact() && a.is(ColumnType::float64)))
    return Field{.type = ColumnType::float64};
  const auto [first, last] = std::minmax(a.field.type, b.field.type);
  if (first == last || (a.is_moment() && b.is_moment()) ||
      (first == ColumnType::text && last == ColumnType::binary))
    return Field{.type = last, .scale = scale, .time_zone = std::max(a.field.time_zone, b.field.time_zone)};
  return std::nullopt;
}

}  // namespace

Field ProgramBuilder::exact_field(int scale) {
  return scale == 0 ? Field{.type = ColumnType::int64}
                    : Field{.type = ColumnType::decimal, .scale = scale, .precision = 38};
}

void ProgramBuilder::refuse(const Token& place, std::string_view needed, const Typed& value) const {
  source_.fail(place, fmt::format("this needs {}, but {}", needed, describe(value)));
}

int ProgramBuilder::add(Step step, const Token& place) {
  if (steps_.size() == max_steps)
    source_.fail(place, fmt::format("an expression may take only {} steps for each row", max_steps));
  steps_.push_back(std::move(step));
  return int(steps_.size()) - 1;
}

Typed ProgramBuilder::constant(std::int64_t bits, Field field, const Token& place) {
  const int step = add(
      {.op = Op::constant, .type = field.is_floating() ? field.type : ColumnType::int64, .constants = {bits}},
      place);
  return {step, std::move(field), place};
}

Typed ProgramBuilder::input(std::size_t column, const Field& field, const Token& place) {
  if (field.type == ColumnType::carried || field.type == ColumnType::wide_decimal || field.scale > max_scale)
    source_.fail(place, fmt::format("{}, and nothing can be computed from {}", describe(field),
                                    field.is_decimal() ? "more than 18 digits" : "that"));
  Typed value{0, field, place, field.type == ColumnType::float32};
  if (field.is_number())
    value.field = field.is_floating() ? Field{.type = ColumnType::float64} : exact_field(field.scale);
  value.field.name = field.name;
  value.field.arrow_type.clear();
  const auto known = std::ranges::find_if(
      steps_, [&](const Step& step) { return step.op == Op::input && step.columns[0] == column; });
  value.step = known != steps_.end() ? int(known - steps_.begin())
                                     : add({.op = Op::input, .type = field.type, .columns = {column}}, place);
  return value;
}

Typed ProgramBuilder::apply(Op op, const Typed& value, const Field& field, std::int64_t immediate) {
  return {
      add({op, {value.step}, field.is_floating() ? field.type : ColumnType::int64, immediate}, value.place),
      field, value.place};
}

Typed ProgramBuilder::apply(Op op, const Typed& left, const Typed& right, const Field& field) {
  Typed result = apply(op, left, field);
  steps_.back().operands.push_back(right.step);
  return result;
}

/// A factor of 1 gets its step too, so that a literal with other digits needs no other kernel.
Typed ProgramBuilder::rescaled(const Typed& value, Int128 factor, const Field& field) {
  Typed result = apply(Op::rescale, value, field);
  const auto times = std::int64_t(factor);
  steps_.back().constants = {times, INT64_MIN / times, INT64_MAX / times};
  return result;
}

Typed ProgramBuilder::as_real(const Typed& value) {
  if (!number(value.place, value).is_exact()) return {value.step, {.type = ColumnType::float64}, value.place};
  const Field real{.type = ColumnType::float64};
  const Typed units = apply(Op::to_real, value, real);
  return apply(
      Op::divide, units,
      constant(std::bit_cast<std::int64_t>(double(power_of_ten(value.field.scale))), real, value.place),
      real);
}

Typed ProgramBuilder::converted(const Typed& value, const Field& field) {
  if (field.is_floating()) return as_real(value);
  if (value.is(ColumnType::empty) || field.is_text() || field.type == ColumnType::date ||
      field.type == ColumnType::boolean)
    return {value.step, field, value.place};
  return rescaled(
      value, power_of_ten(field.scale - value.field.scale) * (value.is(ColumnType::date) ? seconds_a_day : 1),
      field);
}

Field ProgramBuilder::unify(std::span<Typed> values, const Token& place) {
  Typed common{};
  const Typed* first = nullptr;
  for (const Typed& value : values) {
    if (common.is(ColumnType::empty)) first = &value;
    const std::optional<Field> field = common_field(common, value);
    if (!field)
      source_.fail(place,
                   fmt::format("{}, and {}; they do not go together", describe(*first), describe(value)));
    common.field = *field;
  }
  for (Typed& value : values) value = converted(value, common.field);
  return common.field;
}

Typed ProgramBuilder::number(const Token& place, const Typed& value) const {
  if (!value.is_exact() && !value.is(ColumnType::float64) && !value.is(ColumnType::empty))
    refuse(place, "a number", value);
  return {value.step, value.is_exact() ? exact_field(value.field.scale) : Field{.type = value.field.type},
          place};
}

Typed ProgramBuilder::arithmetic(const Token& sign, const Typed& left, const Typed& right) {
  if (left.is_moment() || right.is_moment()) return moment_arithmetic(sign, left, right);
  std::array pair{number(sign, left), number(sign, right)};
  const bool is_real = left.is(ColumnType::float64) || right.is(ColumnType::float64);
  if (sign.text == "%" && is_real)
    refuse(sign, "integers or decimals", left.is(ColumnType::float64) ? left : right);
  if (sign.text == "/") {
    const Typed dividend = as_real(pair[0]);
    return apply(Op::divide, dividend, as_real(pair[1]), dividend.field);
  }
  const int scale = left.field.scale + right.field.scale;
  if (sign.text == "*" && !is_real) {
    if (scale > max_scale)
      source_.fail(
          sign,
          fmt::format("this has {} digits after its point, and only {} fit; cast(x as double) rounds instead",
                      scale, max_scale));
    return apply(Op::multiply, pair[0], pair[1], exact_field(scale));
  }
  const Field field = unify(pair, sign);
  const Op op = sign.text == "+"   ? Op::add
                : sign.text == "-" ? Op::subtract
                : sign.text == "*" ? Op::multiply
                                   : Op::remainder;
  return apply(op, pair[0], pair[1], field);
}

Typed ProgramBuilder::moment_arithmetic(const Token& sign, const Typed& left, const Typed& right) {
  const Field date{.type = ColumnType::date};
  const bool subtracts = sign.text == "-";
  std::array pair{left, right};
  for (Typed& operand : pair) operand.place = sign;
  if (subtracts && left.is_moment() && (right.is_moment() || right.is(ColumnType::empty))) {
    const int scale = unify(pair, sign).scale;
    return apply(Op::subtract, pair[0], pair[1], exact_field(scale));
  }
  if (sign.text == "+" && !left.is_moment()) std::swap(pair[0], pair[1]);
  if ((subtracts || sign.text == "+") && pair[0].is(ColumnType::date) && pair[1].is(ColumnType::int64))
    return apply(subtracts ? Op::subtract : Op::add, pair[0], pair[1], date);
  source_.fail(sign, fmt::format("{}, and {}; a date takes + or - with days, an INTERVAL or another date",
                                 describe(left), describe(right)));
}

Typed ProgramBuilder::shifted(const Typed& moment, const Period& period, const Token& place) {
  if (moment.is(ColumnType::empty)) return moment;
  if (!moment.is_moment()) refuse(place, "a date or a timestamp", moment);
  const bool is_days = moment.is(ColumnType::date) && !period.has_time;
  std::array pair{moment, constant(is_days ? period.seconds / seconds_a_day : period.seconds,
                                   {.type = is_days ? ColumnType::date : ColumnType::timestamp}, place)};
  const Field field = unify(pair, place);
  return apply(Op::add, pair[0], pair[1], field);
}

Typed ProgramBuilder::days_of(const Token& place, const Typed& value) {
  const Field date{.type = ColumnType::date};
  if (value.is(ColumnType::date) || value.is(ColumnType::empty)) return {value.step, date, place};
  if (!value.is_moment()) refuse(place, "a date or a timestamp", value);
  return apply(Op::quotient, value, date, std::int64_t(power_of_ten(value.field.scale)) * seconds_a_day);
}

Typed ProgramBuilder::seconds_of(const Token& place, const Typed& value) {
  const Field stamp{.type = ColumnType::timestamp, .time_zone = value.field.time_zone};
  if (value.is(ColumnType::date) || value.is(ColumnType::empty)) return converted(value, stamp);
  if (!value.is_moment() && !value.is(ColumnType::time)) refuse(place, "a timestamp or a time", value);
  return apply(Op::quotient, value, stamp, std::int64_t(power_of_ten(value.field.scale)));
}

Typed ProgramBuilder::part_of_date(const Token& name, const Typed& value) {
  const Field whole = exact_field(0);
  const auto over = [&](const Typed& x, int divisor) { return apply(Op::quotient, x, whole, divisor); };
  const auto modulo = [&](const Typed& x, int divisor) { return apply(Op::modulo, x, whole, divisor); };
  const auto plus = [&](const Typed& x, int term) { return apply(Op::add, x, integer(term, name), whole); };
  const auto month = [&] { return apply(Op::month_of, days_of(name, value), whole); };
  const std::string& part = name.text;
  if (part == "year") return over(month(), 12);
  if (part == "quarter") return plus(modulo(over(month(), 3), 4), 1);
  if (part == "month") return plus(modulo(month(), 12), 1);
  if (part == "day") {
    const Typed first = apply(Op::first_day, month(), whole);
    return plus(apply(Op::subtract, days_of(name, value), first, whole), 1);
  }
  if (part == "dayofweek" || part == "dow")
    return modulo(plus(days_of(name, value), 4), 7);  // 1970 began on a Thursday.
  if (part == "hour") return modulo(over(seconds_of(name, value), 3600), 24);
  if (part == "minute") return modulo(over(seconds_of(name, value), 60), 60);
  return modulo(seconds_of(name, value), 60);
}

Typed ProgramBuilder::truncated(const Token& name, const Token& unit, const Typed& value) {
  const Period period = unit_of(source_, unit);
  const Field date{.type = ColumnType::date};
  const auto down_to = [&](const Typed& x, std::int64_t multiple) {
    return rescaled(apply(Op::quotient, x, x.field, multiple), multiple, x.field);
  };
  Typed days = days_of(name, value);
  if (period.months > 0)
    return apply(Op::first_day, down_to(apply(Op::month_of, days, date), period.months), date);
  if (period.seconds < seconds_a_day) return down_to(seconds_of(name, value), period.seconds);
  if (period.seconds == seconds_a_day) return days;
  constexpr std::int64_t since_monday = 3 * seconds_a_day;  // of 1970-01-01
  return shifted(down_to(shifted(days, {0, since_monday}, name), 7), {0, -since_monday}, name);
}

Typed ProgramBuilder::function(const Token& name, std::span<const Token> word, const Typed& value) {
  if (name.text == "date_trunc" && !word.empty()) return truncated(name, word[0], value);
  if (name.text == "cast" && !word.empty()) {
    if (equal_ignoring_case(word[0].text, "double")) return as_real(value);
    if (equal_ignoring_case(word[0].text, "date")) return days_of(name, value);
    source_.fail(word[0], "expected DOUBLE or DATE");
  }
  if (name.text != "abs" && name.text != "floor") return part_of_date(name, value);
  const Typed operand = number(name, value);
  if (name.text == "abs") return apply(Op::absolute, operand, operand.field);
  if (operand.is(ColumnType::float64)) return apply(Op::floor, operand, operand.field);
  return apply(Op::quotient, operand, exact_field(0), std::int64_t(power_of_ten(operand.field.scale)));
}

}  // namespace sennit::app
