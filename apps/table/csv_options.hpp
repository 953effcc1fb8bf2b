#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "table/text.hpp"

namespace sennit::app {

/// What to do with a CSV file's last row if it is labelled "Total".
enum class Totals { refuse, skip, keep };

/// How to read a CSV file. What is left unset follows from the file, and is asked for only if it cannot.
struct CsvOptions {
  std::optional<char> separator;
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  std::optional<std::size_t> header_row;  ///< counted from 1; 0 if there is none
  Totals totals = Totals::refuse;
  std::vector<std::string> texts;    ///< columns that stay text, whatever they look like
  std::vector<std::string> numbers;  ///< columns that are numbers even if they look like codes, such as 007
};

}  // namespace sennit::app
