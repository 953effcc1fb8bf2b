// Lays a profile out as text.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sennit/check.hpp"

namespace sennit {
namespace {

using Counter = i64 Counters::*;

/// A count or a ratio, on the lines where `basis` is not zero.
struct Column {
  std::string_view title;
  Counter basis;
  Counter value;
  enum class Form { count, percent_of_basis, percent_of_fetched, by_byte_fetched } form = Form::count;
};

using Form = Column::Form;
constexpr std::array columns{
    Column{"requests", &Counters::global_requests, &Counters::global_requests},
    Column{"sectors", &Counters::global_requests, &Counters::sectors},
    Column{"used", &Counters::global_requests, &Counters::bytes_used, Form::percent_of_fetched},
    Column{"shared", &Counters::shared_requests, &Counters::shared_requests},
    Column{"conflicts", &Counters::shared_requests, &Counters::bank_conflicts},
    Column{"atomics", &Counters::atomics, &Counters::atomics},
    Column{"colliding", &Counters::atomics, &Counters::atomic_collisions, Form::percent_of_basis},
    Column{"busiest", &Counters::atomics, &Counters::busiest_element},
    Column{"divergent", &Counters::branches, &Counters::divergent_branches, Form::percent_of_basis},
    Column{"active", &Counters::lanes, &Counters::active_lanes, Form::percent_of_basis},
    Column{"ops", &Counters::operations, &Counters::operations},
    Column{"ops/byte", &Counters::global_requests, &Counters::operations, Form::by_byte_fetched},
    Column{"flops", &Counters::float_operations, &Counters::float_operations},
};

std::string cell_of(const Column& column, const Counters& counters) {
  if (counters.*column.basis == 0) return "-";
  const auto value = static_cast<double>(counters.*column.value);
  switch (column.form) {
    case Form::percent_of_basis: return fmt::format("{:.0f}%", 100 * value / counters.*column.basis);
    case Form::percent_of_fetched: return fmt::format("{:.0f}%", 100 * value / counters.bytes_fetched());
    case Form::by_byte_fetched: return fmt::format("{:.2f}", value / counters.bytes_fetched());
    default: return fmt::format("{}", counters.*column.value);
  }
}

/// Puts a cell at the end of each row, aligned with the others.
void append_column(std::vector<std::string>& rows, const std::vector<std::string>& cells, bool to_left) {
  std::size_t width = 0;
  for (const std::string& cell : cells) width = std::max(width, cell.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] += to_left ? fmt::format("  {:<{}}", cells[i], width) : fmt::format("  {:>{}}", cells[i], width);
}

}  // namespace

std::string to_string(const KernelProfile& profile) {
  std::vector<std::string> cells{"line"};
  for (const LineProfile& line : profile.lines) {
    const std::string_view path = line.where.file;
    cells.push_back(fmt::format("{}:{}", path.substr(path.rfind('/') + 1), line.where.line));
  }
  cells.emplace_back("total");
  std::vector<std::string> rows(cells.size());
  append_column(rows, cells, /*to_left=*/true);

  for (const Column& column : columns) {
    if (profile.total.*column.basis == 0) continue;
    cells = {std::string(column.title)};
    for (const LineProfile& line : profile.lines) cells.push_back(cell_of(column, line.counters));
    cells.push_back(cell_of(column, profile.total));
    append_column(rows, cells, /*to_left=*/false);
  }

  std::string text = fmt::format("kernel '{}', {} launch{}\n", profile.kernel, profile.launches,
                                 profile.launches == 1 ? "" : "es");
  for (const std::string& row : rows) text += row + "\n";
  return text;
}

}  // namespace sennit
