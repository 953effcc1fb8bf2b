#include "table/csv/types.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "table/cells/formulas.hpp"

namespace sennit::app {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether a double gives `digits` back, either in full or as the digits before their last zeros.
bool survives_as_double(std::string_view digits) {
  const std::string_view significant = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (significant.size() <= 15) return true;
  std::string printed = fmt::format("{:.{}e}", parse_real(digits, '.').value(), significant.size() - 1);
  std::erase(printed, '.');
  return printed.starts_with(significant);
}

/// Seconds, milliseconds, microseconds or nanoseconds.
int scale_for(const Moment& finest) { return (finest.fraction_digits + 2) / 3 * 3; }

bool is_named_in(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

template <class T, class Parse>
void convert(std::span<const Cell> cells, Target& target, Parse parse) {
  const auto values = target.values<T>();
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = trimmed(cells[row].text);
    if (is_missing(cell))
      target.set_null(row);
    else
      values[row] = T(parse(cell).value());
  }
}

}  // namespace

bool is_missing(std::string_view cell) {
  if (cell.empty() || cell.size() > 4 || cell.back() <= '9') return cell.empty();
  constexpr std::string_view marks[] = {"na", "n/a", "#n/a", "null", "\\n"};
  return std::any_of(std::begin(marks), std::end(marks),
                     [&](auto mark) { return equal_ignoring_case(cell, mark); });
}

void CsvColumn::decode(std::span<const Cell> cells, Target& target) const {
  const auto in_units_of = [this](std::int64_t nanoseconds) {
    return [this, nanoseconds](std::string_view cell) {
      const auto moment =
          field.type == ColumnType::time ? parse_time_of_day(cell) : parse_moment(cell, date_order);
      return std::optional(moment.value().nanoseconds / nanoseconds);
    };
  };
  switch (field.type) {
    case ColumnType::int64: return convert<std::int64_t>(cells, target, parse_integer<std::int64_t>);
    case ColumnType::uint64: return convert<std::uint64_t>(cells, target, parse_integer<std::uint64_t>);
    case ColumnType::float64:
      return convert<double>(cells, target,
                             [&](std::string_view cell) { return parse_real(cell, decimal_mark); });
    case ColumnType::empty:
    case ColumnType::boolean: return convert<std::uint8_t>(cells, target, parse_boolean);
    case ColumnType::date: return convert<std::int32_t>(cells, target, in_units_of(nanoseconds_a_day));
    case ColumnType::time:
    case ColumnType::timestamp:
      return convert<std::int64_t>(cells, target, in_units_of(std::int64_t(power_of_ten(9 - field.scale))));
    default: break;
  }
  const auto codes = target.values<std::int32_t>();
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (cells[row].is_blank())
      target.set_null(row);
    else
      codes[row] = target.code_of(verbatim ? cells[row].text : without_added_apostrophe(cells[row].text));
  }
}

void TypeEvidence::find(Finding finding, std::string_view cell, std::size_t row) {
  if (witnesses_[finding]) return;
  witnesses_[finding] = {row, std::string(cell.substr(0, 100))};
  standing_ &= ~(1U << finding);
}

void TypeEvidence::observe(Cell cell, std::size_t row) {
  const std::string_view text = trimmed(cell.text);
  if (is_missing(text)) {
    if (!cell.is_blank()) find(text.empty() ? empty_text : null_mark, text, row);
    return;
  }
  has_values_ = true;
  if (stands(not_real_with_point) || stands(not_real_with_comma)) {
    observe_number(text, row);
    if (cell.quoted && text.find(',') != std::string_view::npos) find(quoted_comma, text, row);
  }
  if (stands(not_boolean) && !parse_boolean(text)) find(not_boolean, text, row);
  if (stands(not_day_first) || stands(not_month_first)) observe_date(text, row);
  if (stands(not_time)) observe_time(text, row);
}

void TypeEvidence::observe_number(std::string_view cell, std::size_t row) {
  const std::string_view digits = cell.substr(cell.front() == '-' || cell.front() == '+' ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1])) find(code, cell, row);
  if (!digits.empty() && std::all_of(digits.begin(), digits.end(), [](char c) { return is_digit(c); })) {
    const bool is_short = digits.size() <= 18;
    const bool fits_signed = is_short || parse_integer<std::int64_t>(cell);
    if (!fits_signed) find(not_signed, cell, row);
    if (cell.front() == '-' || !(is_short || parse_integer<std::uint64_t>(cell)))
      find(not_unsigned, cell, row);
    if (cell.front() == '+') find(code, cell, row);
    if (digits.size() > 15 && !witnesses_[long_integer] && !survives_as_double(digits))
      find(long_integer, cell, row);
    return;
  }
  for (const Finding finding : {not_signed, not_unsigned, fraction}) find(finding, cell, row);
  if (stands(not_real_with_point) && !parse_real(cell, '.')) find(not_real_with_point, cell, row);
  if (stands(not_real_with_comma) && !parse_real(cell, ',')) find(not_real_with_comma, cell, row);
  if (stands(not_real_with_point) && stands(not_real_with_comma) &&
      cell.find_first_of(".,") != std::string_view::npos)
    find(two_numbers, cell, row);
}

void TypeEvidence::observe_date(std::string_view cell, std::size_t row) {
  const auto day_first = parse_moment(cell, DateOrder::day_first);
  const bool year_first = day_first && cell.find_first_not_of("0123456789") == 4;
  const auto month_first = year_first ? day_first : parse_moment(cell, DateOrder::month_first);
  if (!day_first) find(not_day_first, cell, row);
  if (!month_first) find(not_month_first, cell, row);
  if (!day_first && !month_first) return;
  if (day_first && month_first && day_first->nanoseconds != month_first->nanoseconds)
    find(two_dates, cell, row);
  const Moment& moment = day_first ? *day_first : *month_first;
  if (moment.nanoseconds != std::int64_t(moment.nanoseconds)) find(far_date, cell, row);
  add_detail(moment);
}

void TypeEvidence::observe_time(std::string_view cell, std::size_t row) {
  if (const auto time = parse_time_of_day(cell))
    add_detail(*time);
  else
    find(not_time, cell, row);
}

void TypeEvidence::add_detail(const Moment& moment) {
  finest_.fraction_digits = std::max(finest_.fraction_digits, moment.fraction_digits);
  finest_.has_time = finest_.has_time || moment.has_time;
  finest_.has_zone = finest_.has_zone || moment.has_zone;
}

void TypeEvidence::renumber(const std::function<std::size_t(std::size_t)>& new_row) {
  for (auto& witness : witnesses_)
    if (witness) witness->row = new_row(witness->row);
}

void TypeEvidence::append(const TypeEvidence& later) {
  for (int finding = 0; finding < findings; ++finding)
    if (const auto& witness = later.witnesses_[finding]) find(Finding(finding), witness->cell, witness->row);
  has_values_ = has_values_ || later.has_values_;
  add_detail(later.finest_);
}

CsvColumn TypeEvidence::as_text(CsvColumn column, Finding cause, std::string_view remark) const {
  const Witness& witness = witnesses_[cause].value();
  column.field.type = ColumnType::text;
  const std::string place =
      witness.row == in_folder_name ? "a folder's name" : fmt::format("row {}", witness.row);
  column.field.note = fmt::format("{} holds {}{}", place, in_quotes(witness.cell), remark);
  return column;
}

CsvColumn TypeEvidence::conclude(const std::string& name, const CsvOptions& options,
                                 std::optional<char> file_mark, bool quotes_hold_decimal_commas) const {
  const auto typed = [&](ColumnType type) {
    return CsvColumn{.field = {.name = name, .type = type}, .verbatim = options.verbatim};
  };
  if (is_named_in(options.texts, name)) return typed(ColumnType::text);
  const bool wants_number = is_named_in(options.numbers, name);
  if (!has_values_) return conclude_missing(typed(ColumnType::empty), wants_number);
  const bool is_real = stands(not_real_with_point) || stands(not_real_with_comma);
  if (is_real && !wants_number) {
    constexpr std::string_view remark =
        ", which a number would not keep as it is (--as-number makes it one anyway)";
    if (witnesses_[code]) return as_text(typed({}), code, remark);
    if (!stands(not_signed) && !stands(not_unsigned)) {
      if (!witnesses_[fraction]) return as_text(typed({}), not_signed, remark);
      if (witnesses_[long_integer]) return as_text(typed({}), long_integer, remark);
    }
  }
  if (stands(not_signed)) return typed(ColumnType::int64);
  if (stands(not_unsigned)) return typed(ColumnType::uint64);
  if (is_real)
    return conclude_real(typed(ColumnType::float64), options.decimal_mark, file_mark,
                         quotes_hold_decimal_commas);
  if (stands(not_boolean)) return typed(ColumnType::boolean);
  if (stands(not_day_first) || stands(not_month_first))
    return conclude_date(typed(ColumnType::date), options.date_order);
  if (stands(not_time)) {
    CsvColumn column = typed(ColumnType::time);
    column.field.scale = scale_for(finest_);
    return column;
  }

  // The cell to blame is the one that refuted the last reading.
  const auto last = std::max_element(witnesses_.begin(), witnesses_.begin() + readings,
                                     [](const auto& a, const auto& b) { return a->row < b->row; });
  return as_text(typed({}), Finding(last - witnesses_.begin()));
}

/// NA is a null only beside values that it cannot be one of: it is also Namibia.
CsvColumn TypeEvidence::conclude_missing(CsvColumn column, bool wants_number) const {
  if (wants_number || !(witnesses_[null_mark] || witnesses_[empty_text])) return column;
  return as_text(column, witnesses_[null_mark] ? null_mark : empty_text,
                 ", and no cell holds a number (--as-number makes it null)");
}

CsvColumn TypeEvidence::conclude_real(CsvColumn column, std::optional<char> mark,
                                      std::optional<char> file_mark, bool quotes_hold_decimal_commas) const {
  const bool may_be_list = !mark && witnesses_[quoted_comma] && !quotes_hold_decimal_commas;
  if (may_be_list && !stands(not_real_with_point))
    return as_text(column, quoted_comma,
                   ", which may be a list or a fraction (--decimal comma makes it a number)");
  if (!mark && stands(not_real_with_point) && stands(not_real_with_comma) && witnesses_[two_numbers]) {
    const bool has_comma = witnesses_[two_numbers]->cell.find(',') != std::string::npos;
    if (may_be_list || file_mark != (has_comma ? ',' : '.'))
      return as_text(column, two_numbers,
                     ", which may be a fraction or thousands (pass --decimal point or --decimal comma)");
    mark = file_mark;
  }
  column.decimal_mark = mark.value_or(stands(not_real_with_point) ? '.' : ',');
  const Finding refutation = column.decimal_mark == '.' ? not_real_with_point : not_real_with_comma;
  return stands(refutation) ? column : as_text(column, refutation, ", which does not agree with --decimal");
}

CsvColumn TypeEvidence::conclude_date(CsvColumn column, std::optional<DateOrder> order) const {
  if (!order && stands(not_day_first) && stands(not_month_first) && witnesses_[two_dates])
    return as_text(column, two_dates,
                   ", which may start with the day or the month (pass --dates dmy or --dates mdy)");
  column.date_order = order.value_or(stands(not_day_first) ? DateOrder::day_first : DateOrder::month_first);
  const Finding refutation = column.date_order == DateOrder::day_first ? not_day_first : not_month_first;
  if (!stands(refutation)) return as_text(column, refutation, ", which does not agree with --dates");
  if (!finest_.has_time) return column;
  if (finest_.fraction_digits > 6 && witnesses_[far_date])
    return as_text(column, far_date, ", and times in nanoseconds reach only from 1678 to 2261");
  column.field.type = ColumnType::timestamp;
  column.field.scale = scale_for(finest_);
  column.field.time_zone = finest_.has_zone ? "UTC" : "";
  return column;
}

}  // namespace sennit::app
