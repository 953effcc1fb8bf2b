#pragma once

#include <array>
#include <optional>
#include <span>

#include "table/csv/cell.hpp"
#include "table/csv/options.hpp"
#include "table/sources/source.hpp"

namespace sennit::app {

/// Whether a cell is a null, in a column that is not text.
bool is_missing(std::string_view cell);

/// A CSV column's type, and how its cells spell it.
struct CsvColumn {
  Field field;
  char decimal_mark = '.';
  DateOrder date_order = DateOrder::day_first;
  bool verbatim = false;

  /// Converts cells, all of which the evidence for this column has seen.
  void decode(std::span<const Cell> cells, Target& target) const;
};

/// What some cells of a column show about its type. Every way of reading them stands until a cell refutes it.
class TypeEvidence {
public:
  /// In place of a row's number, for the value of a partition.
  static constexpr std::size_t in_folder_name = SIZE_MAX;

  void observe(Cell cell, std::size_t row);
  bool is_all_empty() const { return !has_values_ && !witnesses_[null_mark]; }
  /// Whether the column is text whatever follows.
  bool is_settled() const { return standing_ == 0; }
  /// Replaces the row numbers that were given to `observe`.
  void renumber(const std::function<std::size_t(std::size_t)>& new_row);
  /// Adds the evidence of later rows.
  void append(const TypeEvidence& later);
  /// The narrowest type that stands. If the cells are ambiguous it is text, and its note says why.
  /// `file_mark` is the decimal mark that the file's other columns suggest. Between semicolons,
  /// `quotes_hold_decimal_commas`.
  CsvColumn conclude(const std::string& name, const CsvOptions& options, std::optional<char> file_mark,
                     bool quotes_hold_decimal_commas = false) const;

private:
  /// What a cell may show. The first few refute a way of reading the column.
  enum Finding {
    not_signed,
    not_unsigned,
    not_real_with_point,
    not_real_with_comma,
    not_boolean,
    not_day_first,
    not_month_first,
    not_time,
    readings,
    code = readings,  ///< 007 or +44, whose zeros or plus a number would not keep
    fraction,         ///< a number that is not just digits
    long_integer,     ///< one that a double would round
    quoted_comma,     ///< "3,40", which may be a list
    null_mark,        ///< NA
    empty_text,       ///< ""
    two_numbers,      ///< 1,234
    two_dates,        ///< 01/02/2024
    far_date,         ///< out of reach of 64 bits of nanoseconds
    findings
  };
  struct Witness {
    std::size_t row;
    std::string cell;
  };

  bool stands(Finding refutation) const { return (standing_ >> refutation & 1) != 0; }
  void find(Finding finding, std::string_view cell, std::size_t row);
  void observe_number(std::string_view cell, std::size_t row);
  void observe_date(std::string_view cell, std::size_t row);
  void observe_time(std::string_view cell, std::size_t row);
  void add_detail(const Moment& moment);
  CsvColumn conclude_missing(CsvColumn column, bool wants_number) const;
  CsvColumn conclude_real(CsvColumn column, std::optional<char> mark, std::optional<char> file_mark,
                          bool quotes_hold_decimal_commas) const;
  CsvColumn conclude_date(CsvColumn column, std::optional<DateOrder> order) const;
  CsvColumn as_text(CsvColumn column, Finding cause, std::string_view remark = "") const;

  unsigned standing_ = (1 << readings) - 1;
  std::array<std::optional<Witness>, findings> witnesses_;  ///< the first cell to show each
  bool has_values_ = false;
  Moment finest_;  ///< the most detail that any date or time had
};

}  // namespace sennit::app
