// Lays a profile out as text.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sennit/check.hpp"

namespace sennit {
namespace {

using Counter = i64 ProfileCounters::*;

/// A count or a ratio, on the lines where `basis` is not zero.
struct Column {
  std::string_view title;
  Counter basis;
  Counter value;
  enum class Form { count, percent_of_basis, percent_of_fetched, by_byte_fetched } form = Form::count;
};

using Form = Column::Form;
constexpr std::array columns{
    Column{"requests", &ProfileCounters::global_requests, &ProfileCounters::global_requests},
    Column{"sectors", &ProfileCounters::global_requests, &ProfileCounters::sectors},
    Column{"used", &ProfileCounters::global_requests, &ProfileCounters::bytes_used, Form::percent_of_fetched},
    Column{"shared", &ProfileCounters::shared_requests, &ProfileCounters::shared_requests},
    Column{"conflicts", &ProfileCounters::shared_requests, &ProfileCounters::bank_conflicts},
    Column{"atomics", &ProfileCounters::atomics, &ProfileCounters::atomics},
    Column{"colliding", &ProfileCounters::atomics, &ProfileCounters::atomic_collisions,
           Form::percent_of_basis},
    Column{"busiest", &ProfileCounters::atomics, &ProfileCounters::busiest_element},
    Column{"divergent", &ProfileCounters::branches, &ProfileCounters::divergent_branches,
           Form::percent_of_basis},
    Column{"active", &ProfileCounters::lanes, &ProfileCounters::active_lanes, Form::percent_of_basis},
    Column{"ops", &ProfileCounters::operations, &ProfileCounters::operations},
    Column{"ops/byte", &ProfileCounters::global_requests, &ProfileCounters::operations,
           Form::by_byte_fetched},
    Column{"flops", &ProfileCounters::float_operations, &ProfileCounters::float_operations},
};

std::string cell_of(const Column& column, const ProfileCounters& counters) {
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
