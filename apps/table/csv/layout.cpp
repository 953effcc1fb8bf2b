#include "table/csv/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "table/cells/formulas.hpp"
#include "table/csv/records.hpp"
#include "table/csv/types.hpp"

namespace sennit::app {
namespace {

/// The first records of a file, split at one separator.
struct Sample {
  char separator;
  std::vector<SampleRecord> records;
  std::size_t width = 0;     ///< the commonest number of cells
  std::size_t agreeing = 0;  ///< records of that width
};

std::size_t filled_cells(const SampleRecord& record) {
  return record.cells.size() - std::count(record.cells.begin(), record.cells.end(), "");
}

/// What a cell looks like. A year is a number that also makes a good name.
enum class Look { missing, text, year, number, date, time, boolean };

Look look_of(const std::string& cell) {
  if (is_missing(cell)) return Look::missing;
  if (const auto year = parse_integer<std::int64_t>(cell); year && *year >= 1700 && *year <= 2200)
    return Look::year;
  if (parse_real(cell, '.') || parse_real(cell, ',')) return Look::number;
  if (parse_moment(cell, DateOrder::day_first) || parse_moment(cell, DateOrder::month_first))
    return Look::date;
  if (parse_time_of_day(cell)) return Look::time;
  return parse_boolean(cell) ? Look::boolean : Look::text;
}

bool is_value(const std::string& cell) { return look_of(cell) > Look::text; }

std::size_t value_cells(const SampleRecord& record) {
  return std::count_if(record.cells.begin(), record.cells.end(), is_value);
}

Sample take_sample(std::string_view text, char separator, std::size_t records) {
  Sample sample{separator, sample_records(text, separator, records)};
  std::map<std::size_t, std::size_t> by_width;
  for (const SampleRecord& record : sample.records)
    if (filled_cells(record) > 0) ++by_width[record.cells.size()];
  for (const auto& [width, count] : by_width) {
    if (count < sample.agreeing) continue;
    sample.width = width;
    sample.agreeing = count;
  }
  return sample;
}

/// The separator that cuts the most records alike. A comma loses ties, because it also occurs in numbers.
Sample choose_separator(std::string_view text, std::size_t records) {
  std::optional<Sample> best;
  for (const char separator : {'\t', ';', ',', '|'}) {
    Sample sample = take_sample(text, separator, records);
    if (sample.width > 1 && (!best || sample.agreeing > best->agreeing)) best = std::move(sample);
  }
  return best ? *best : take_sample(text, ',', records);
}

/// Whether a record could name every column that is in use. Data frames leave the first, their index,
/// unnamed.
bool names_all_columns(const SampleRecord& record, const Sample& sample) {
  if (record.cells.size() != sample.width || filled_cells(record) == 0) return false;
  for (std::size_t column = 1; column < sample.width; ++column) {
    const auto uses_column = [&](const SampleRecord& other) {
      return other.cells.size() == sample.width && !other.cells[column].empty();
    };
    if (!uses_column(record) && std::any_of(sample.records.begin(), sample.records.end(), uses_column))
      return false;
  }
  return true;
}

[[noreturn]] void refuse_header(std::size_t row, std::string_view finding) {
  throw std::runtime_error(fmt::format(
      "row {0} {1}, where the columns' names should be; pass --header-row 0 if the file has no header, "
      "or --header-row {0} if these are the names",
      row, finding));
}

/// How a cell of the header compares with those below it.
struct Contrast {
  Look look;
  std::size_t filled = 0;
  std::size_t values = 0;
  std::size_t alike = 0;
  bool is_repeated = false;
};

Contrast contrast_in(const Sample& sample, std::size_t header_row, std::size_t column) {
  const std::string& name = sample.records[header_row - 1].cells[column];
  Contrast result{look_of(name)};
  for (const SampleRecord& record : std::span(sample.records).subspan(header_row)) {
    const Look look = column < record.cells.size() ? look_of(record.cells[column]) : Look::missing;
    if (look == Look::missing) continue;
    ++result.filled;
    result.values += look != Look::text;
    result.alike += look == result.look || (look == Look::year && result.look == Look::number);
    result.is_repeated = result.is_repeated || record.cells[column] == name;
  }
  return result;
}

/// Throws if a row looks like the rows below it. Returns whether it plainly differs from them.
bool check_header(const Sample& sample, std::size_t row) {
  const std::vector<std::string>& names = sample.records[row - 1].cells;
  std::vector<Contrast> columns;
  columns.reserve(names.size());
  for (std::size_t column = 0; column < names.size(); ++column)
    columns.push_back(contrast_in(sample, row, column));
  const auto count = [&](auto holds) {
    return std::size_t(std::count_if(columns.begin(), columns.end(), holds));
  };
  const std::size_t years = count([](const Contrast& c) { return c.look == Look::year; });
  const std::size_t names_over_values =
      count([](const Contrast& c) { return c.look == Look::text && 2 * c.values > c.filled; });
  const auto is_data = [&](const Contrast& c) {
    return c.look > Look::text && (2 * c.alike >= c.filled || (c.look == Look::year && years == 1));
  };
  const auto is_repeated = [](const Contrast& c) { return c.is_repeated; };
  const auto first = [&](auto holds) {
    return in_quotes(names[std::find_if(columns.begin(), columns.end(), holds) - columns.begin()]);
  };
  if (count(is_data) > 0 && count(is_data) >= names_over_values)
    refuse_header(row, "holds values, such as " + first(is_data));
  if (count(is_repeated) > 0 && names_over_values == 0)
    refuse_header(row, "holds " + first(is_repeated) + " as a later row does");
  // Data frames leave their index, the first column, unnamed.
  const auto is_gap = [&](const Contrast& c) {
    return c.look == Look::missing && 2 * c.values > c.filled && (&c != columns.data() || !names[0].empty());
  };
  if (count(is_gap) > 0 && names_over_values == 0)
    refuse_header(row, "holds " + first(is_gap) + " above a column of values");
  return names_over_values > 0 || row == sample.records.size();
}

/// The header's row, counted from 1.
std::size_t find_header(const Sample& sample) {
  const auto& records = sample.records;
  const auto is_filled = [](const SampleRecord& record) { return filled_cells(record) > 0; };
  const auto first = std::find_if(records.begin(), records.end(), is_filled);
  if (first == records.end()) throw std::runtime_error("it holds nothing but empty rows");
  auto header =
      std::find_if(first, records.end(), [&](const auto& r) { return names_all_columns(r, sample); });
  if (header == records.end()) header = first;

  const std::size_t values = value_cells(*header);
  const bool only_values = values == filled_cells(*header);
  // An earlier row of names is a header with a gap in it, not a title, if it fills most of the columns or if
  // this row holds values: years make good names, but more likely they are data.
  const std::size_t title_cells = only_values  ? 0
                                  : values > 0 ? 1
                                               : std::max<std::size_t>(sample.width / 2, 1);
  const auto above = std::find_if(first, header, [&](const SampleRecord& record) {
    return filled_cells(record) > title_cells && value_cells(record) == 0;
  });
  if (above != header) return above - records.begin() + 1;
  const std::size_t row = header - records.begin() + 1;
  if (only_values)
    refuse_header(row, "holds values, such as " +
                           in_quotes(*std::find_if(header->cells.begin(), header->cells.end(), is_value)));
  return row;
}

bool shows_mark(const Sample& sample, char mark) {
  const auto shows_it = [&](const std::string& cell) {
    return parse_real(cell, mark) && !parse_real(cell, mark == ',' ? '.' : ',');
  };
  return std::any_of(sample.records.begin(), sample.records.end(), [&](const SampleRecord& record) {
    return std::any_of(record.cells.begin(), record.cells.end(), shows_it);
  });
}

/// Points are taken at face value, except between semicolons, which mostly go with decimal commas.
std::optional<char> decimal_mark_of(const Sample& sample) {
  if (shows_mark(sample, ',')) return ',';
  if (sample.separator != ';' || shows_mark(sample, '.')) return '.';
  return std::nullopt;
}

}  // namespace

CsvLayout find_layout(std::string_view text, const CsvOptions& options) {
  text = without_byte_order_mark(text);
  std::optional<char> separator = options.separator;
  if (text.starts_with("sep=") &&
      text.find_first_of("\r\n") == 5) {  // a hint to Excel, which shows no row for it
    separator = separator.value_or(text[4]);
    text.remove_prefix(text.substr(5).starts_with("\r\n") ? 7 : 6);
  }
  const std::size_t records = 100 + options.header_row.value_or(0);
  const Sample sample = separator ? take_sample(text, *separator, records) : choose_separator(text, records);
  const std::size_t header_row = options.header_row ? *options.header_row : find_header(sample);
  if (header_row > sample.records.size())
    throw std::runtime_error(
        fmt::format("--header-row is {}, but it has {} rows", header_row, sample.records.size()));

  CsvLayout layout{sample.separator, std::vector<std::string>(std::max<std::size_t>(sample.width, 1)), text,
                   header_row + 1, decimal_mark_of(sample)};
  if (header_row > 0) {
    const SampleRecord& header = sample.records[header_row - 1];
    layout.names = header.cells;
    layout.body.remove_prefix(header.end);
    try {
      require_utf8(text.substr(0, header.end), sample.separator);
    } catch (const BadRecord& bad) {
      throw std::runtime_error(fmt::format("row {} {}", bad.record + 1, bad.problem));
    }
  }
  if (!options.verbatim)
    for (std::string& name : layout.names) name = std::string(without_added_apostrophe(name));
  if (options.header_row) return layout;
  const auto above = std::span(sample.records).first(header_row - 1);
  if (!check_header(sample, header_row) || std::any_of(above.begin(), above.end(), filled_cells))
    fmt::print(stderr, "note: row {} is taken as the header; --header-row chooses another, or 0 for none\n",
               header_row);
  return layout;
}

}  // namespace sennit::app
