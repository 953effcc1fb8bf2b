#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "table/cells/text.hpp"

namespace sennit::app {

/// What to do with a CSV file's last row if it is labelled "Total".
enum class Totals { refuse, skip, keep };

/// What to do with rows of only separators, and with empty rows in a file of one column.
enum class EmptyRows { skip_with_note, skip, keep };

/// How to read a CSV file. What is left unset follows from the file, and is asked for only if it cannot.
struct CsvOptions {
  std::optional<char> separator;
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  std::optional<std::size_t> header_row;  ///< counted from 1; 0 if there is none
  Totals totals = Totals::refuse;
  std::vector<std::string> texts;     ///< columns that stay text, whatever they look like
  std::vector<std::string> numbers;   ///< columns that are numbers even if they look like codes, such as 007
  std::vector<std::string> measured;  ///< columns that the command needs as numbers, which they then are too,
  std::vector<std::string> keys;      ///< unless they are also among those that tell its groups apart
  EmptyRows empty_rows = EmptyRows::skip_with_note;
  bool verbatim = false;  ///< whether to leave text as it is, in CSV that is read and in CSV that is written
  bool has_other_tables = false;  ///< whose columns the lists may name too
};

}  // namespace sennit::app
