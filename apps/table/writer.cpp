#include "table/writer.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

#include "common/output_file.hpp"
#include "common/parallel.hpp"
#include "table/arrow/carried.hpp"
#include "table/arrow/writer.hpp"
#include "table/cells/formulas.hpp"
#include "table/cells/text.hpp"
#include "table/csv/quotes.hpp"

namespace sennit::app {
namespace {

/// Quoting every likely separator keeps readers that guess it, this one included, from guessing wrong.
void append_csv_cell(std::string& out, std::string_view text) {
  const auto is_special = [](char c) {
    return c == ',' || c == ';' || c == '|' || c == '"' || c == '\t' || c == '\r' || c == '\n';
  };
  if (!text.empty() && trimmed(text).size() == text.size() &&
      std::none_of(text.begin(), text.end(), is_special))
    out += text;
  else
    append_in_double_quotes(out, text);
}

class CsvWriter final : public Writer {
public:
  CsvWriter(std::ostream& out, std::vector<Field> fields, char separator, bool verbatim)
      : out_(out),
        fields_(std::move(fields)),
        separator_(separator),
        verbatim_(verbatim),
        on_terminal_(&out == &std::cout && isatty(STDOUT_FILENO) != 0) {
    for (const Field& field : fields_) {
      append_text(header_, field.name);
      header_ += &field == &fields_.back() ? '\n' : separator_;
    }
  }

  void write(const Batch& batch) override {
    constexpr std::size_t block_rows = 1 << 13;
    constexpr std::size_t blocks_at_once = 64;
    put(std::exchange(header_, {}));
    for (std::size_t first = 0; first < batch.rows; first += block_rows * blocks_at_once) {
      std::vector<std::string> blocks(
          std::min(blocks_at_once, (batch.rows - first + block_rows - 1) / block_rows));
      parallel_for(blocks.size(), [&](std::size_t block) {
        const std::size_t start = first + block * block_rows;
        blocks[block] = rows_as_text(batch, start, std::min(block_rows, batch.rows - start));
      });
      for (const std::string& block : blocks) put(block);
    }
  }

  void finish() override {
    put(header_);
    if (!out_.flush()) cannot_write();
    if (added_apostrophe_)
      fmt::print(stderr,
                 "note: text that a spreadsheet would evaluate has a leading apostrophe; --verbatim leaves "
                 "it as it is\n");
  }

private:
  [[noreturn]] static void cannot_write() {
    throw std::system_error(errno, std::generic_category(), "cannot write the rows");
  }

  void put(const std::string& text) {
    if (!(out_ << text)) cannot_write();
  }

  std::string rows_as_text(const Batch& batch, std::size_t first, std::size_t count) {
    std::vector<Column> columns;
    columns.reserve(batch.columns.size());
    for (const Column& column : batch.columns) {
      const Column part = column.slice(first, count);
      columns.push_back(part.type == ColumnType::carried ? carried_as_json(part) : part);
    }
    std::string text;
    for (std::size_t row = 0; row < count; ++row) append_row(text, columns, row);
    return text;
  }

  void append_row(std::string& text, std::span<const Column> columns, std::size_t row) {
    // Readers pass over empty rows, so a row of nulls shows "" in a column where that cannot be a text.
    bool is_empty =
        std::all_of(columns.begin(), columns.end(), [&](const Column& c) { return c.is_null(row); });
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const Column& column = columns[i];
      const bool is_text = column.type == ColumnType::text || column.type == ColumnType::binary;
      if (i > 0) text += separator_;
      if (column.is_null(row)) {
        if (!column.dictionary && std::exchange(is_empty, false)) text += "\"\"";
      } else if (!is_text) {
        append_value(text, fields_[i], column, row);
      } else if (column.type == ColumnType::binary && !verbatim_ && !is_plain_text(column.entry(row))) {
        append_text(text, printable(column.entry(row)));
      } else {
        append_text(text, column.entry(row));
      }
    }
    text += '\n';
  }

  void append_text(std::string& out, std::string_view text) {
    const bool is_formula = !verbatim_ && needs_apostrophe(text);
    if (!is_formula && !on_terminal_) return append_csv_cell(out, text);
    if (is_formula) added_apostrophe_.store(true, std::memory_order_relaxed);
    append_csv_cell(out, (is_formula ? "'" : "") + (on_terminal_ ? printable(text) : std::string(text)));
  }

  std::ostream& out_;
  std::vector<Field> fields_;
  char separator_;
  bool verbatim_;
  bool on_terminal_;
  std::atomic<bool> added_apostrophe_ = false;
  std::string header_;  ///< held back, so that a command that fails early prints nothing
};

class FileWriter final : public Writer {
public:
  FileWriter(const std::filesystem::path& path, const std::vector<Field>& fields, bool verbatim)
      : file_(path) {
    const std::string extension = lower_case(path.extension().string());
    if (extension == ".csv" || extension == ".tsv" || (extension.empty() && file_.is_stream())) {
      text_.open(file_.path(), std::ios::binary);
      format_ = std::make_unique<CsvWriter>(text_, fields, extension == ".tsv" ? '\t' : ',', verbatim);
    } else if (extension == ".parquet") {
      format_ = parquet_writer(file_.path(), fields);
    } else if (extension == ".arrow" || extension == ".feather") {
      format_ = arrow_ipc_writer(file_.path(), fields);
    } else {
      throw std::runtime_error(
          fmt::format("cannot tell which format to write '{}' in; end its name with .csv, .tsv, .parquet, "
                      ".arrow or .feather",
                      path.string()));
    }
  }

  void write(const Batch& batch) override { format_->write(batch); }

  void finish() override {
    format_->finish();
    if (text_.is_open()) text_.close();  // Network file systems report a full disk only now.
    if (!text_) throw std::system_error(errno, std::generic_category(), "cannot write the rows");
    file_.commit();
  }

private:
  OutputFile file_;
  std::ofstream text_;
  std::unique_ptr<Writer> format_;
};

}  // namespace

std::unique_ptr<Writer> csv_writer(std::ostream& out, std::vector<Field> fields, bool verbatim) {
  return std::make_unique<CsvWriter>(out, std::move(fields), ',', verbatim);
}

std::unique_ptr<Writer> file_writer(const std::filesystem::path& path, const std::vector<Field>& fields,
                                    bool verbatim) {
  return std::make_unique<FileWriter>(path, fields, verbatim);
}

}  // namespace sennit::app
