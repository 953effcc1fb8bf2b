#pragma once

#include <filesystem>
#include <memory>
#include <ostream>
#include <vector>

#include "table/column.hpp"

namespace sennit::app {

/// Writes a table, batch by batch.
class Writer {
public:
  virtual ~Writer() = default;
  virtual void write(const Batch& batch) = 0;
  /// Completes the output. A file appears only now.
  virtual void finish() = 0;
};

/// CSV with a header. Numbers read back exactly, and a null is empty.
std::unique_ptr<Writer> csv_writer(std::ostream& out, std::vector<Field> fields, char separator = ',');
/// The format follows from the extension: .csv, .tsv, .parquet, .arrow or .feather.
std::unique_ptr<Writer> file_writer(const std::filesystem::path& path, const std::vector<Field>& fields);

/// Appends a cell, in quotes if it needs them.
void append_csv_cell(std::string& out, std::string_view text);

}  // namespace sennit::app
