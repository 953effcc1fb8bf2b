#include <algorithm>
#include <array>
#include <chrono>

#include "table/cells/text.hpp"

namespace sennit::app {
namespace {

constexpr std::int64_t second = 1'000'000'000;

/// Takes the parts of a date or time off the front of a text.
class Scanner {
public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// Whether all of the text was taken, and nothing that was required was absent.
  bool finished() const { return good_ && rest_.empty(); }
  bool at_end() const { return rest_.empty(); }
  void require(bool condition) { good_ = good_ && condition; }

  bool take(std::string_view word) {
    if (!equal_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Takes one of `choices` and returns it, or else 0.
  char take_one_of(std::string_view choices) {
    if (rest_.empty() || choices.find(rest_.front()) == std::string_view::npos) return 0;
    const char taken = rest_.front();
    rest_.remove_prefix(1);
    return taken;
  }

  int digits_ahead() const {
    return int(std::find_if(rest_.begin(), rest_.end(), [](char c) { return c < '0' || c > '9'; }) -
               rest_.begin());
  }

  int number(int fewest_digits, int most_digits) {
    const int count = std::min(digits_ahead(), most_digits);
    require(count >= fewest_digits);
    int value = 0;
    for (const char digit : rest_.substr(0, count)) value = 10 * value + (digit - '0');
    rest_.remove_prefix(count);
    return value;
  }

  /// A month's English name, whole or in three letters, or else its number.
  int month() {
    static constexpr std::array<std::string_view, 12> names = {
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    if (digits_ahead() > 0) return number(1, 2);
    for (int i = 0; i < 12; ++i)
      if (take(names[i]) || take(names[i].substr(0, 3))) return i + 1;
    return 0;
  }

private:
  std::string_view rest_;
  bool good_ = true;
};

std::int64_t scan_days(Scanner& in, DateOrder order) {
  int year = 0, month = 0, day = 0;
  if (in.digits_ahead() == 4) {
    year = in.number(4, 4);
    const char mark = in.take_one_of("-/.");
    month = in.month();
    in.require(mark != 0 && in.take_one_of("-/.") == mark);
    day = in.number(1, 2);
  } else if (in.digits_ahead() == 0) {
    month = in.month();
    in.require(in.take(" "));
    day = in.number(1, 2);
    in.require(in.take(", ") || in.take(" "));
    year = in.number(4, 4);
  } else {
    day = in.number(1, 2);
    const char mark = in.take_one_of("-/. ");
    const bool named = in.digits_ahead() == 0;
    month = in.month();
    in.require(mark != 0 && in.take_one_of("-/. ") == mark && (named || mark != ' '));
    year = in.number(4, 4);
    // Nobody who writes dots puts the month first.
    if (order == DateOrder::month_first && !named && mark != '.') std::swap(day, month);
  }
  const auto date = std::chrono::year(year) / month / day;
  in.require(date.ok());
  return date.ok() ? std::chrono::sys_days(date).time_since_epoch().count() : 0;
}

std::int64_t scan_time(Scanner& in, int& fraction_digits) {
  int hour = in.number(1, 2);
  in.require(in.take(":"));
  const int minute = in.number(2, 2);
  const bool has_seconds = in.take(":");  // 12:30.5 is a lap time.
  const int seconds = has_seconds ? in.number(2, 2) : 0;
  std::int64_t fraction = 0;
  if (has_seconds && in.take_one_of(".,") != 0) {
    fraction_digits = std::min(in.digits_ahead(), 9);
    fraction = in.number(1, 9) * std::int64_t(power_of_ten(9 - fraction_digits));
  }
  if (const bool afternoon = in.take(" pm") || in.take("pm"); afternoon || in.take(" am") || in.take("am")) {
    in.require(hour >= 1 && hour <= 12);
    hour = hour % 12 + (afternoon ? 12 : 0);
  }
  in.require(hour < 24 && minute < 60 && seconds < 60);
  return (3600 * hour + 60 * minute + seconds) * second + fraction;
}

/// How far the zone is ahead of UTC.
std::int64_t scan_zone(Scanner& in) {
  in.take(" ");
  if (in.take("z") || in.take("utc")) return 0;
  const char sign = in.take_one_of("+-");
  const int hours = in.number(2, 2);
  const int minutes = in.take(":") || !in.at_end() ? in.number(2, 2) : 0;
  in.require(sign != 0 && hours < 24 && minutes < 60);
  return (sign == '-' ? -60 : 60) * (60 * hours + minutes) * second;
}

}  // namespace

std::optional<Moment> parse_moment(std::string_view text, DateOrder order) {
  Scanner in(text);
  Moment moment{.nanoseconds = Int128(scan_days(in, order)) * nanoseconds_a_day};
  moment.has_time = in.take_one_of("Tt ") != 0;
  if (moment.has_time) moment.nanoseconds += scan_time(in, moment.fraction_digits);
  moment.has_zone = moment.has_time && !in.at_end();
  if (moment.has_zone) moment.nanoseconds -= scan_zone(in);
  return in.finished() ? std::optional(moment) : std::nullopt;
}

std::optional<Moment> parse_time_of_day(std::string_view text) {
  Scanner in(text);
  Moment moment{.has_time = true};
  moment.nanoseconds = scan_time(in, moment.fraction_digits);
  return in.finished() ? std::optional(moment) : std::nullopt;
}

}  // namespace sennit::app
