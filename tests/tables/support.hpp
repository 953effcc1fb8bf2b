#pragma once

#include <doctest/doctest.h>

#include <numeric>
#include <sstream>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "table/table.hpp"
#include "table/writer.hpp"

namespace sennit::test {

inline std::vector<std::size_t> every_column(const app::Table& table) {
  std::vector<std::size_t> columns(table.names().size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

/// Sends all of a table to `writer`.
inline void copy_table(app::Table& table, app::Writer& writer, std::size_t batch_rows = app::max_batch_rows) {
  table.read(every_column(table), batch_rows, [&](const app::Batch& batch) { writer.write(batch); });
  writer.finish();
}

/// A file's rows as clean CSV.
inline std::string as_csv(const std::filesystem::path& path, const app::CsvOptions& options = {},
                          std::size_t batch_rows = app::max_batch_rows) {
  app::Table table(path, options);
  std::ostringstream out;
  copy_table(table, *app::csv_writer(out, table.fields(every_column(table))), batch_rows);
  return out.str();
}

}  // namespace sennit::test
