#include "table/csv/records.hpp"

#include <arrow/csv/chunker.h>
#include <arrow/csv/parser.h>
#include <arrow/util/utf8.h>
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "table/arrow/support.hpp"
#include "table/cells/text.hpp"
#include "table/csv/quotes.hpp"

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

Cell cell_of(const std::uint8_t* data, std::uint32_t size, bool quoted) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  return {quoted ? text : trimmed(text), quoted};
}

/// The record at the start of `text`; it has no cells if there is none.
SampleRecord first_record(std::string_view text, char separator) {
  arrow::csv::BlockParser parser(parse_options(separator), -1, -1, 1);
  std::uint32_t length = 0;
  check(parser.ParseFinal(text, &length));
  SampleRecord record{.end = length};
  if (parser.num_rows() == 0) return record;
  check(parser.VisitLastRow([&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
    record.cells.emplace_back(trimmed(cell_of(data, size, quoted).text));
    return arrow::Status::OK();
  }));
  return record;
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
/// to refuse. The last chunk is never tiny, so that a row of totals has others beside it.
std::size_t chunk_length(std::string_view text, char separator) {
  for (std::size_t reach = chunk_bytes; reach + reach / 2 < text.size(); reach *= 4) {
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
    SampleRecord record = first_record(text.substr(offset, chunk_bytes), separator);
    if (record.cells.empty()) break;
    if (const auto requoted = requote(text.substr(offset, record.end), separator).text)
      record.cells = first_record(*requoted, separator).cells;
    record.end = offset += record.end;
    records.push_back(std::move(record));
  }
  return records;
}

std::vector<std::string_view> split_into_chunks(std::string_view text, char separator) {
  std::vector<std::string_view> chunks;
  for (; !text.empty(); text.remove_prefix(chunks.back().size()))
    chunks.push_back(text.substr(0, chunk_length(text, separator)));
  return chunks;
}

void require_utf8(std::string_view records, char separator) {
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(records)) return;
  const std::vector<std::size_t> offsets = record_offsets(records, separator);
  for (std::size_t record = 0; record + 1 < offsets.size(); ++record) {
    const std::string_view text = records.substr(offsets[record], offsets[record + 1] - offsets[record]);
    if (!arrow::util::ValidateUTF8(text))
      throw BadRecord{
          record, fmt::format("is not UTF-8: {}; save the file as UTF-8 or, if its encoding is Latin-1 or "
                              "Windows-1252, pass it through iconv -f cp1252 -t utf-8",
                              in_quotes(trimmed(text)))};
  }
}

CsvChunk::CsvChunk(std::string_view text, char separator) : text_(text), separator_(separator) {
  require_utf8(text, separator);
  const Requoted requoted = requote(text, separator);
  needs_requoting_ = requoted.text.has_value();
  if (!requoted.ambiguous) return;
  const std::string_view rest = text.substr(*requoted.ambiguous);
  throw BadRecord{
      record_offsets(text.substr(0, *requoted.ambiguous + 1), separator).size() - 2,
      fmt::format("has a cell that goes on after its closing quote: {}; put the whole cell in quotes, "
                  "and double those inside it",
                  in_quotes(rest.substr(0, rest.find_first_of("\r\n"))))};
}

CsvRows::CsvRows(const CsvChunk& chunk, std::size_t width, bool keep_empty_rows) {
  const char separator = chunk.separator_;
  std::optional<BadRecord> bad;
  auto options = parse_options(separator);
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    const auto record = std::size_t(row.number);
    if (row.text.find_first_not_of(std::string(" \t\r\n") + separator) == std::string_view::npos) {
      unparsed_.push_back(record - unparsed_.size());
      return arrow::csv::InvalidRowResult::Skip;
    }
    bad = {record, wrong_width(row, separator)};
    return arrow::csv::InvalidRowResult::Error;
  };
  parser_ =
      std::make_unique<arrow::csv::BlockParser>(options, width, 0, std::numeric_limits<std::int32_t>::max());

  std::optional<std::string> changed =
      chunk.needs_requoting_ ? requote(chunk.text_, separator).text : std::nullopt;
  // Parsed as the end of a file, an open quote would silently swallow every row after it.
  if (!chunk.text_.ends_with('\n')) changed = changed.value_or(std::string(chunk.text_)) + '\n';
  const std::string_view text = changed ? *changed : chunk.text_;
  std::uint32_t length = 0;
  const arrow::Status status = parser_->Parse(text, &length);
  if (bad) throw BadRecord(*bad);
  check(status);
  if (length < text.size()) throw BadRecord{records(), "opens a quote that is never closed"};
  find_rows(text, separator, keep_empty_rows);
}

CsvRows::~CsvRows() = default;

std::vector<std::uint8_t> CsvRows::filled_records() const {
  std::vector<std::uint8_t> filled(parser_->num_rows());
  std::size_t unfilled = filled.size();
  for (int index = 0; index < parser_->num_cols() && unfilled > 0; ++index) {
    std::uint8_t* flag = filled.data();
    check(parser_->VisitColumn(index, [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
      if (*flag == 0 && !cell_of(data, size, quoted).is_blank()) {
        *flag = 1;
        --unfilled;
      }
      ++flag;
      return arrow::Status::OK();
    }));
  }
  return filled;
}

void CsvRows::find_rows(std::string_view text, char separator, bool keep_empty_rows) {
  // The parser gives an empty line all its cells, so only the text tells it from a row of separators.
  std::vector<std::size_t> offsets;
  const auto lacks_separators = [&](std::size_t parsed) {
    if (offsets.empty()) offsets = record_offsets(text, separator);
    const char first = text[offsets.at(record_of_parsed(parsed))];
    return first == '\n' || first == '\r';
  };
  const std::vector<std::uint8_t> filled = filled_records();
  kept_.reserve(filled.size());
  for (std::uint32_t parsed = 0; parsed < filled.size(); ++parsed) {
    if (filled[parsed] != 0) {
      kept_.push_back(parsed);
      filled_size_ = kept_.size();
    } else if (parser_->num_cols() == 1 || !lacks_separators(parsed)) {
      ++empty_rows_;
      if (keep_empty_rows) kept_.push_back(parsed);
    }
  }
}

std::size_t CsvRows::records() const { return parser_->total_num_rows(); }

std::size_t CsvRows::record_of_parsed(std::size_t parsed) const {
  return parsed + (std::upper_bound(unparsed_.begin(), unparsed_.end(), parsed) - unparsed_.begin());
}

bool CsvRows::column_holds(std::size_t index, std::string_view part) const {
  bool found = false;
  check(parser_->VisitColumn(int(index), [&](const std::uint8_t* data, std::uint32_t size, bool) {
    if (std::string_view(reinterpret_cast<const char*>(data), size).find(part) != part.npos) found = true;
    return arrow::Status::OK();
  }));
  return found;
}

std::vector<Cell> CsvRows::column(std::size_t index) const {
  std::vector<Cell> cells(parser_->num_rows());
  Cell* cell = cells.data();
  check(parser_->VisitColumn(int(index), [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
    *cell++ = cell_of(data, size, quoted);
    return arrow::Status::OK();
  }));
  if (kept_.size() == cells.size()) return cells;
  for (std::size_t row = 0; row < kept_.size(); ++row) cells[row] = cells[kept_[row]];
  cells.resize(kept_.size());
  return cells;
}

}  // namespace sennit::app
