#include "table/csv_records.hpp"

#include <arrow/csv/chunker.h>
#include <arrow/csv/parser.h>
#include <fmt/core.h>

#include <limits>
#include <optional>

#include "table/arrow_support.hpp"
#include "table/text.hpp"

namespace sennit::app {
namespace {

constexpr std::size_t chunk_bytes = 1 << 20;
constexpr std::size_t longest_record = 64 << 20;

arrow::csv::ParseOptions parse_options(char separator) {
  arrow::csv::ParseOptions options;
  options.delimiter = separator;
  options.newlines_in_values = true;
  options.ignore_empty_lines = false;  // they count in the row numbers of messages
  return options;
}

std::string_view cell_text(const std::uint8_t* data, std::uint32_t size, bool quoted) {
  std::string_view cell(reinterpret_cast<const char*>(data), size);
  if (quoted) return cell;
  cell = trimmed(cell);
  // The tokeniser does not see quotes that follow a space.
  const bool has_quotes = cell.size() >= 2 && cell.front() == '"' && cell.find('"', 1) == cell.size() - 1;
  return has_quotes ? cell.substr(1, cell.size() - 2) : cell;
}

/// The length of the whole records at the start of `block`.
std::size_t whole_records(std::string_view block, char separator) {
  auto options = parse_options(separator);
  options.newlines_in_values = block.find('"') != std::string_view::npos;  // much faster without
  std::shared_ptr<arrow::Buffer> whole, partial;
  check(arrow::csv::MakeChunker(options)->Process(std::make_shared<arrow::Buffer>(block), &whole, &partial));
  return whole->size();
}

/// The length of the chunk at the start of `text`. If a record has no end, its chunk is left for the parser
/// to refuse.
std::size_t chunk_length(std::string_view text, char separator) {
  for (std::size_t reach = chunk_bytes; reach < text.size(); reach *= 4) {
    const std::size_t length = whole_records(text.substr(0, reach), separator);
    if (length > 0) return text.substr(length - 1).starts_with("\r\n") ? length + 1 : length;
    if (reach >= longest_record) return reach;
  }
  return text.size();
}

std::string wrong_width(const arrow::csv::InvalidRow& row, char separator) {
  const char* way_out = row.actual_columns > row.expected_columns
                            ? "quote any cell that holds the separator"
                            : "remove the row if it is a note, and else keep each empty cell's separator";
  return fmt::format("has {} cell{} where the header has {}: {}; {} {}", row.actual_columns,
                     row.actual_columns == 1 ? "" : "s", row.expected_columns, in_quotes(row.text), way_out,
                     in_quotes({&separator, 1}));
}

}  // namespace

std::vector<SampleRecord> sample_records(std::string_view text, char separator, std::size_t count) {
  std::vector<SampleRecord> records;
  for (std::size_t offset = 0; offset < text.size() && records.size() < count;) {
    arrow::csv::BlockParser parser(parse_options(separator), -1, -1, 1);
    std::uint32_t length = 0;
    check(parser.ParseFinal(text.substr(offset, chunk_bytes), &length));
    if (parser.num_rows() == 0) break;
    SampleRecord& record = records.emplace_back();
    record.end = offset += length;
    check(parser.VisitLastRow([&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
      record.cells.emplace_back(trimmed(cell_text(data, size, quoted)));
      return arrow::Status::OK();
    }));
  }
  return records;
}

std::vector<std::string_view> split_into_chunks(std::string_view text, char separator) {
  std::vector<std::string_view> chunks;
  for (; !text.empty(); text.remove_prefix(chunks.back().size()))
    chunks.push_back(text.substr(0, chunk_length(text, separator)));
  return chunks;
}

CsvRows::CsvRows(std::string_view chunk, char separator, std::size_t width) {
  std::optional<BadRecord> bad;
  auto options = parse_options(separator);
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    const auto record = std::size_t(row.number);
    if (row.text.find_first_not_of(std::string(" \t\r\n") + separator) == std::string_view::npos) {
      unparsed_.push_back(record);
      return arrow::csv::InvalidRowResult::Skip;
    }
    bad = {record, wrong_width(row, separator)};
    return arrow::csv::InvalidRowResult::Error;
  };
  parser_ =
      std::make_unique<arrow::csv::BlockParser>(options, width, 0, std::numeric_limits<std::int32_t>::max());

  // Parsed as the end of a file, an open quote would silently swallow every row after it.
  const std::string completed = chunk.ends_with('\n') ? "" : std::string(chunk) + '\n';
  std::uint32_t length = 0;
  const arrow::Status status = parser_->Parse(completed.empty() ? chunk : completed, &length);
  if (bad) throw BadRecord(*bad);
  check(status);
  if (length < chunk.size()) throw BadRecord{records(), "opens a quote that is never closed"};
  find_rows();
}

CsvRows::~CsvRows() = default;

void CsvRows::find_rows() {
  std::vector<std::uint8_t> filled(parser_->num_rows());
  std::size_t unfilled = filled.size();
  for (int index = 0; index < parser_->num_cols() && unfilled > 0; ++index) {
    std::uint8_t* flag = filled.data();
    check(parser_->VisitColumn(index, [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
      if (*flag == 0 && (quoted || !cell_text(data, size, quoted).empty())) {
        *flag = 1;
        --unfilled;
      }
      ++flag;
      return arrow::Status::OK();
    }));
  }
  kept_.reserve(filled.size() - unfilled);
  for (std::uint32_t record = 0; record < filled.size(); ++record)
    if (filled[record] != 0) kept_.push_back(record);
}

std::size_t CsvRows::records() const { return parser_->total_num_rows(); }

std::size_t CsvRows::record_of(std::size_t row) const {
  std::size_t record = kept_[row];
  for (const std::size_t passed_over : unparsed_)
    if (passed_over <= record) ++record;
  return record;
}

std::vector<std::string_view> CsvRows::column(std::size_t index) const {
  std::vector<std::string_view> cells;
  cells.reserve(parser_->num_rows());
  check(parser_->VisitColumn(int(index), [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
    cells.push_back(cell_text(data, size, quoted));
    return arrow::Status::OK();
  }));
  for (std::size_t row = 0; row < kept_.size(); ++row) cells[row] = cells[kept_[row]];
  cells.resize(kept_.size());
  return cells;
}

}  // namespace sennit::app
