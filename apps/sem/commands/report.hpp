#pragma once

#include <string>
#include <string_view>

namespace sennit::sem {

void print_warning(const std::string& message);

/// One line of a report, with its value in a column.
void print_fact(std::string_view label, std::string_view value);

/// Such as "1 station" or "8 stations".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace sennit::sem
