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

/// CSV with a header. Numbers read back exactly, and a null is empty. Unless `verbatim`, text that a
/// spreadsheet would evaluate gets an apostrophe. On a terminal, control characters are spelled out.
std::unique_ptr<Writer> csv_writer(std::ostream& out, std::vector<Field> fields, bool verbatim = false);
/// The format follows from the extension: .csv, .tsv, .parquet, .arrow or .feather. A pipe or a device that
/// has none gets CSV.
std::unique_ptr<Writer> file_writer(const std::filesystem::path& path, const std::vector<Field>& fields,
                                    bool verbatim = false);

}  // namespace sennit::app
