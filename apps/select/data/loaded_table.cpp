#include "select/data/loaded_table.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <sstream>

namespace sennit::app {

LoadedTable::LoadedTable(Dataset& dataset, i64 budget, Packer pack)
    : dataset_(dataset), budget_(budget), pack_(std::move(pack)) {
  dataset.prefer_segments_of(max_batch_rows);
  dataset.read({}, [&](const Segment& segment) { segments_.push_back(segment); });
}

i64 LoadedTable::plain_bytes(std::span<const std::size_t> columns) {
  const i64 rows = segments_.empty() ? 0 : segments_.back().first_row() + segments_.back().rows();
  i64 bytes = 0;
  for (const Field& field : dataset_.fields(columns)) bytes += rows * i64(width_of(field.type));
  return bytes;
}

void LoadedTable::load(std::vector<std::size_t> columns, Explanation& explanation) {
  std::erase_if(columns, [&](std::size_t column) { return loaded_.contains(column); });
  if (columns.empty() || segments_.empty()) return;
  // Decided for whole columns, or the first segments' residuals would take the room of the last ones' planes.
  const i64 column_budget = plain_bytes(columns) <= budget_ ? no_budget : 0;

  auto kept = segments_.begin();
  const auto keep = [&](Segment& segment) {
    explanation.finish(Explanation::load);
    for (const std::size_t column : columns) {
      const PackedColumn& packed = pack_(segment, column, column_budget);
      budget_ -= packed.device_bytes();
      kept->add(column, segment.field(column), packed, segment.dictionary(column), segment.digits(column));
    }
    ++kept;
    explanation.finish(Explanation::pack);
  };
  dataset_.read(columns, keep, column_budget);
  loaded_.insert(columns.begin(), columns.end());
}

void LoadedTable::unpack(std::span<const std::size_t> columns, Form form) {
  for (const std::size_t column : columns) {
    const i64 most_bytes = plain_bytes({&column, 1}) * (form == Form::bounds ? 2 : 1);
    if (most_bytes > budget_ || !unpacked_.emplace(column, form).second) continue;
    for (Segment& segment : segments_) {
      budget_ += segment.unpacked_bytes(column);
      if (form == Form::plain)
        segment.plain(column);
      else
        segment.operand(column, form == Form::bounds);
      budget_ -= segment.unpacked_bytes(column);
    }
  }
}

void LoadedTable::read(const std::function<void(Segment&)>& use) const {
  for (const Segment& kept : segments_) {
    Segment segment = kept;
    use(segment);
  }
  require_unchanged_files();
}

QueryLines::QueryLines(const std::filesystem::path& file, const InputOptions& input) {
  if (file != "-")
    text_ = Memory::of_file(file).text();
  else if (input.file == "-" || std::ranges::count(input.more_files, "-") > 0)
    throw std::runtime_error("the table and --queries cannot both be standard input; put one in a file");
}

void QueryLines::answer_each(std::ostream& log, const std::function<void(const Expression&)>& answer) const {
  std::istringstream stored(text_.value_or(""));
  std::istream& queries = text_ ? stored : std::cin;
  const bool is_typed = !text_ && isatty(STDIN_FILENO) != 0;
  std::string line;
  for (int number = 1; std::getline(queries, line); ++number) {
    const std::string_view text = trimmed(without_byte_order_mark(line));
    if (text.empty() || text.starts_with('#') || text.starts_with("--")) continue;
    require_unchanged_files();
    try {
      answer(Expression(std::string(text)));
    } catch (const std::runtime_error& error) {
      if (!is_typed)
        throw std::runtime_error(fmt::format("in the query on line {}: {}", number, error.what()));
      log << error.what() << '\n';
    }
  }
}

}  // namespace sennit::app
