#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace arrow::csv {
class BlockParser;
}

// Arrow's CSV tokeniser, behind plain types. A record is a row as a spreadsheet counts them: it may be
// empty, and it may hold quoted line breaks.
namespace sennit::app {

/// One of the records at the top of a file.
struct SampleRecord {
  std::vector<std::string> cells;  ///< without the spaces around them
  std::size_t end = 0;             ///< the offset of the next record
};

/// Up to `count` records of any widths.
std::vector<SampleRecord> sample_records(std::string_view text, char separator, std::size_t count);

/// Cuts text between records, into chunks of about a megabyte that can be parsed side by side.
std::vector<std::string_view> split_into_chunks(std::string_view text, char separator);

/// A problem with one record of a chunk.
struct BadRecord {
  std::size_t record;  ///< counted from 0 in the chunk
  std::string problem;
};

/// The rows of a chunk: its records, less the empty ones.
class CsvRows {
public:
  /// Throws `BadRecord` for one that has not `width` cells, or leaves a quote open.
  CsvRows(std::string_view chunk, char separator, std::size_t width);
  ~CsvRows();

  std::size_t records() const;
  std::size_t size() const { return kept_.size(); }
  /// The record that a row came from.
  std::size_t record_of(std::size_t row) const;
  /// The cells of one column, without spaces around them unless these were quoted.
  std::vector<std::string_view> column(std::size_t index) const;

private:
  void find_rows();

  std::unique_ptr<arrow::csv::BlockParser> parser_;
  std::vector<std::size_t> unparsed_;  ///< empty records of the wrong width, which the parser passed over
  std::vector<std::uint32_t> kept_;    ///< parsed records that are not empty
};

}  // namespace sennit::app
