#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/printable.hpp"
#include "table/column.hpp"

// Values to and from text, for CSV cells, literals in expressions and messages.
namespace sennit::app {

using Int128 = __int128;

/// 10^exponent, for 0 to 38.
Int128 power_of_ten(int exponent);

std::string_view trimmed(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
std::string lower_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
/// Whether bytes can stand in a text file: they are UTF-8, and none is zero.
bool is_plain_text(std::string_view bytes);
/// Printable, shortened and in single quotes, for messages.
std::string in_quotes(std::string_view text);

/// Digits with an optional sign, if they fit T, which is int64 or uint64.
template <class T>
std::optional<T> parse_integer(std::string_view text);
/// The nearest double. `decimal_mark` is '.' or ','; the other of the two may separate thousands.
std::optional<double> parse_real(std::string_view text, char decimal_mark);
std::optional<bool> parse_boolean(std::string_view text);

enum class DateOrder { day_first, month_first };

/// A date or a point in time, with what its spelling tells.
struct Moment {
  Int128 nanoseconds = 0;  ///< since 1970, UTC
  int fraction_digits = 0;
  bool has_time = false;
  bool has_zone = false;
};

inline constexpr std::int64_t nanoseconds_a_day = 86'400'000'000'000;

/// Reads 2024-01-31, 2024/01/31, 31.01.2024, 31 Jan 2024, Jan 31, 2024 and, in the given order, 31/01/2024;
/// then perhaps a time, and a zone.
std::optional<Moment> parse_moment(std::string_view text, DateOrder order);
/// Reads 13:05, 13:05:09.25 or 1:05 pm, as a moment of 1970-01-01.
std::optional<Moment> parse_time_of_day(std::string_view text);

/// The 16 bytes of 32 hexadecimal digits, which may have hyphens between them.
std::optional<std::string> parse_uuid(std::string_view text);
/// 16 bytes in lower case, with the usual hyphens.
std::string format_uuid(std::string_view bytes);

/// `units` * 10^-scale, exactly.
std::string format_decimal(Int128 units, int scale);
/// The same for units that are spelled out.
std::string with_decimal_point(std::string integer, int scale);
/// Appends the date that is `days` after 1970-01-01.
void append_date(std::string& out, std::int64_t days);
void append_timestamp(std::string& out, std::int64_t units, const Field& field);
/// Appends a value that is not null.
void append_value(std::string& out, const Field& field, const Column& column, std::size_t row);

}  // namespace sennit::app
