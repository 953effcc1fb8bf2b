#include "table/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "common/output_file.hpp"
#include "table/arrow_writer.hpp"
#include "table/parallel.hpp"
#include "table/text.hpp"

namespace sennit::app {
namespace {

class CsvWriter final : public Writer {
public:
  CsvWriter(std::ostream& out, std::vector<Field> fields, char separator)
      : out_(out), fields_(std::move(fields)), separator_(separator) {
    for (const Field& field : fields_) {
      append_csv_cell(header_, field.name);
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
      run_in_parallel(blocks.size(), [&](std::size_t block) {
        const std::size_t start = first + block * block_rows;
        std::string text;
        for (std::size_t row = start; row < std::min(start + block_rows, batch.rows); ++row)
          append_row(text, batch, row);
        blocks[block] = std::move(text);
      });
      for (const std::string& block : blocks) put(block);
    }
  }

  void finish() override {
    put(header_);
    if (!out_.flush()) cannot_write();
  }

private:
  [[noreturn]] static void cannot_write() {
    throw std::system_error(errno, std::generic_category(), "cannot write the rows");
  }

  void put(const std::string& text) {
    if (!(out_ << text)) cannot_write();
  }

  void append_row(std::string& text, const Batch& batch, std::size_t row) const {
    // Readers pass over empty rows, so a row of nulls needs something to show.
    if (std::all_of(batch.columns.begin(), batch.columns.end(),
                    [&](const Column& c) { return c.is_null(row); }))
      text += "\"\"";
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const Column& column = batch.columns[i];
      if (i > 0) text += separator_;
      if (column.is_null(row)) continue;
      if (column.dictionary)
        append_csv_cell(text, (*column.dictionary)[column.values.as<std::int32_t>()[row]]);
      else
        append_value(text, fields_[i], column, row);
    }
    text += '\n';
  }

  std::ostream& out_;
  std::vector<Field> fields_;
  char separator_;
  std::string header_;  ///< held back, so that a command that fails early prints nothing
};

class FileWriter final : public Writer {
public:
  FileWriter(const std::filesystem::path& path, const std::vector<Field>& fields) : file_(path) {
    const std::string extension = lower_case(path.extension().string());
    if (extension == ".csv" || extension == ".tsv") {
      text_.open(file_.path(), std::ios::binary);
      format_ = csv_writer(text_, fields, extension == ".csv" ? ',' : '\t');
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
    file_.commit();
  }

private:
  OutputFile file_;
  std::ofstream text_;
  std::unique_ptr<Writer> format_;
};

}  // namespace

void append_csv_cell(std::string& out, std::string_view text) {
  // Quoting every likely separator keeps readers that guess it, this one included, from guessing wrong.
  const auto is_special = [](char c) {
    return c == ',' || c == ';' || c == '|' || c == '"' || c == '\t' || c == '\r' || c == '\n';
  };
  if (!text.empty() && trimmed(text).size() == text.size() &&
      std::none_of(text.begin(), text.end(), is_special)) {
    out += text;
    return;
  }
  out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

std::unique_ptr<Writer> csv_writer(std::ostream& out, std::vector<Field> fields, char separator) {
  return std::make_unique<CsvWriter>(out, std::move(fields), separator);
}

std::unique_ptr<Writer> file_writer(const std::filesystem::path& path, const std::vector<Field>& fields) {
  return std::make_unique<FileWriter>(path, fields);
}

}  // namespace sennit::app
