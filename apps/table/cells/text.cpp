#include "table/cells/text.hpp"

#include <arrow/util/utf8.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iterator>

#include "table/cells/wide_decimal.hpp"

namespace sennit::app {
namespace {

char to_lower(char c) { return c >= 'A' && c <= 'Z' ? char(c - 'A' + 'a') : c; }

/// `std::from_chars` on the whole text, which may also start with a plus.
template <class T>
std::errc convert(std::string_view text, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

/// Whether `whole`, the part before the decimal mark, is like 12,345,678.
bool is_grouped_in_threes(std::string_view whole, char separator) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  if (whole.size() % 4 == 0 || whole.front() == '0') return false;
  for (std::size_t i = 0; i < whole.size(); ++i)
    if ((whole[i] == separator) != ((whole.size() - i) % 4 == 0)) return false;
  return true;
}

/// The number as C spells it, or nothing if its thousands separators are misplaced.
std::optional<std::string> respell(std::string_view text, char decimal_mark) {
  constexpr std::string_view typeset_minus = "\u2212";
  std::string spelled(text);
  if (text.starts_with(typeset_minus)) spelled.replace(0, typeset_minus.size(), "-");
  const char separator = decimal_mark == '.' ? ',' : '.';
  if (const std::size_t last = spelled.rfind(separator); last != std::string::npos) {
    const auto whole = std::string_view(spelled).substr(0, spelled.find(decimal_mark));
    if (last >= whole.size() || !is_grouped_in_threes(whole, separator)) return std::nullopt;
    std::erase(spelled, separator);
  }
  std::replace(spelled.begin(), spelled.end(), decimal_mark, '.');
  return spelled;
}

template <class T>
void append_number(std::string& out, T value) {
  char digits[64];
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) value = std::abs(value);
    if (value == 0 || (std::abs(value) >= T(1e-5) && std::abs(value) < T(1e16))) {
      out.append(digits, std::to_chars(digits, std::end(digits), value, std::chars_format::fixed).ptr);
      if (value == std::trunc(value)) out += ".0";  // or the column would read back as integers
      return;
    }
  }
  out.append(digits, std::to_chars(digits, std::end(digits), value).ptr);
}

void append_time(std::string& out, std::int64_t units, int scale) {
  const auto [seconds, fraction] = std::div(units, std::int64_t(power_of_ten(scale)));
  fmt::format_to(std::back_inserter(out), "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
  if (fraction != 0) fmt::format_to(std::back_inserter(out), ".{:0{}}", fraction, scale);
}

}  // namespace

Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), to_lower);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         std::equal(a.begin(), a.end(), b.begin(), [](char x, char y) { return to_lower(x) == to_lower(y); });
}

bool is_plain_text(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(bytes) && bytes.find('\0') == std::string_view::npos;
}

std::string in_quotes(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80)
    --length;  // whole UTF-8 letters
  return fmt::format("'{}{}'", printable(text.substr(0, length)), length < text.size() ? "..." : "");
}

template <class T>
std::optional<T> parse_integer(std::string_view text) {
  T value{};
  return convert(text, value) == std::errc() ? std::optional(value) : std::nullopt;
}
template std::optional<std::int64_t> parse_integer(std::string_view);
template std::optional<std::uint64_t> parse_integer(std::string_view);

std::optional<double> parse_real(std::string_view text, char decimal_mark) {
  double value = 0;
  if (decimal_mark == '.' && convert(text, value) == std::errc()) return value;
  const auto spelled = respell(text, decimal_mark);
  if (!spelled || convert(*spelled, value) == std::errc::invalid_argument) return std::nullopt;
  return std::strtod(spelled->c_str(), nullptr);  // which, unlike from_chars, rounds what is out of range
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (equal_ignoring_case(text, "true")) return true;
  return equal_ignoring_case(text, "false") ? std::optional(false) : std::nullopt;
}

std::optional<std::string> parse_uuid(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  if (digits.size() != 32) return std::nullopt;
  std::string bytes(16, 0);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &digits[2 * i];
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes[i] = char(byte);
  }
  return bytes;
}

std::string format_uuid(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += digits[bytes[i] >> 4 & 15];
    text += digits[bytes[i] & 15];
  }
  return text;
}

std::string format_decimal(Int128 units, int scale) {
  return with_decimal_point(fmt::format("{}", units), scale);
}

std::string with_decimal_point(std::string integer, int scale) {
  if (scale == 0) return integer;
  const int sign = integer.starts_with('-') ? 1 : 0;
  integer.insert(sign, std::max(scale + 1 + sign - int(integer.size()), 0), '0');
  integer.insert(integer.size() - scale, 1, '.');
  return integer;
}

void append_date(std::string& out, std::int64_t days) {
  // The calendar repeats every 400 years, and the standard's stops at the year 32767.
  const auto [cycles, rest] = std::div(days, std::int64_t(146'097));
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(rest))};
  fmt::format_to(std::back_inserter(out), "{:04}-{:02}-{:02}", int(date.year()) + 400 * cycles,
                 unsigned(date.month()), unsigned(date.day()));
}

void append_timestamp(std::string& out, std::int64_t units, const Field& field) {
  const std::int64_t day = 86'400 * std::int64_t(power_of_ten(field.scale));
  const auto [days, rest] = std::div(units, day);
  append_date(out, rest < 0 ? days - 1 : days);
  out += ' ';
  append_time(out, rest < 0 ? rest + day : rest, field.scale);
  if (!field.time_zone.empty()) out += 'Z';
}

void append_value(std::string& out, const Field& field, const Column& column, std::size_t row) {
  const auto at = [&]<class T>(T) { return column.values.as<T>()[row]; };
  switch (field.type) {
    case ColumnType::boolean: out += at(std::uint8_t{}) != 0 ? "true" : "false"; break;
    case ColumnType::date: append_date(out, at(std::int32_t{})); break;
    case ColumnType::timestamp: append_timestamp(out, at(std::int64_t{}), field); break;
    case ColumnType::time: append_time(out, at(std::int64_t{}), field.scale); break;
    case ColumnType::decimal: out += format_decimal(at(std::int64_t{}), field.scale); break;
    case ColumnType::wide_decimal:
      out += with_decimal_point(integer_of_key(column.entry(row)), field.scale);
      break;
    case ColumnType::uuid:
    case ColumnType::text:
    case ColumnType::binary: out += column.entry(row); break;
    default: with_storage(field.type, [&](auto zero) { append_number(out, at(zero)); });
  }
}

}  // namespace sennit::app
