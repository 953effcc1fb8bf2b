#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <stdexcept>

#include "common/parallel.hpp"
#include "table/cells/formulas.hpp"
#include "table/csv/layout.hpp"
#include "table/csv/records.hpp"
#include "table/csv/types.hpp"
#include "table/sources/source.hpp"
#include "table/table.hpp"

// A column's type follows from all of its rows, so the file is read twice: once to survey, once to convert.
namespace sennit::app {
namespace {

/// What the survey finds in one chunk. Rows are numbered as records, from the chunk's start.
struct ChunkSurvey {
  std::size_t records = 0;
  std::size_t rows = 0;
  std::size_t empty_rows = 0;
  std::vector<TypeEvidence> evidence;
  std::optional<BadRecord> bad;
};

bool is_total_label(Cell label) {
  std::string_view cell = trimmed(label.text);
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return equal_ignoring_case(cell, "total") || equal_ignoring_case(cell, "totals") ||
         equal_ignoring_case(cell, "grand total");
}

/// Whether the last row, and no other, has such a label in its first filled cell.
bool ends_with_totals(const CsvRows& rows, std::size_t width) {
  for (std::size_t column = 0; column < width && rows.filled_size() > 1; ++column) {
    const std::vector<Cell> cells = rows.column(column);
    const auto last = cells.begin() + std::ptrdiff_t(rows.filled_size() - 1);
    if (!last->text.empty()) return std::find_if(cells.begin(), cells.end(), is_total_label) == last;
  }
  return false;
}

/// The first row that has the header's `names`, as files that were joined have.
std::optional<std::size_t> repeated_header(const CsvRows& rows, std::span<const std::string> names) {
  const auto longest = std::ranges::max_element(names, {}, &std::string::size);
  if (longest->empty() || !rows.column_holds(longest - names.begin(), *longest)) return std::nullopt;
  std::vector<std::size_t> suspects;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const std::vector<Cell> cells = rows.column(column);
    const auto is_name = [&](std::size_t row) {
      // A byte-order mark starts a file, and keeps the quotes after it from being taken off.
      return without_added_apostrophe(cells[row].text) == names[column] ||
             (column == 0 && cells[row].text.starts_with("\xef\xbb\xbf"));
    };
    if (column == 0) {
      for (std::size_t row = 0; row < cells.size(); ++row)
        if (is_name(row)) suspects.push_back(row);
    } else {
      std::erase_if(suspects, std::not_fn(is_name));
    }
    if (suspects.empty()) return std::nullopt;
  }
  return suspects.front();
}

class CsvSource final : public Source {
public:
  CsvSource(Memory bytes, const CsvOptions& options)
      : bytes_(std::move(bytes)),
        layout_(find_layout(bytes_.text(), options)),
        texts_(split_into_chunks(layout_.body, layout_.separator)),
        chunks_(texts_.size()),
        names_(layout_.names) {
    for (std::size_t column = 0; column < names_.size(); ++column)
      if (names_[column].empty()) names_[column] = fmt::format("column{}", column + 1);
    options_ = with_exact_names(options, names_);
  }

  std::vector<std::string> names() const override { return names_; }

  std::vector<Field> fields(std::span<const std::size_t> columns) override {
    std::vector<std::size_t> unknown;
    for (const std::size_t column : columns)
      if (!columns_.contains(column)) unknown.push_back(column);
    if (!unknown.empty() || chunk_rows_.size() < chunks_.size()) survey(unknown);
    std::vector<Field> result;
    for (const std::size_t column : columns) result.push_back(columns_.at(column).field);
    return result;
  }

  Pieces read(std::span<const std::size_t> columns) override {
    return [this, chosen = std::vector(columns.begin(), columns.end()), next = std::size_t(0)]() mutable {
      if (next == chunks_.size()) return std::optional<Piece>();
      const std::size_t chunk = next++;
      Piece piece{.rows = chunk_rows_[chunk], .bytes = texts_[chunk].size()};
      if (!chosen.empty())
        piece.tasks.emplace_back([this, chosen, chunk](std::span<Target> targets) {
          const CsvRows rows = parse(chunk);
          for (std::size_t i = 0; i < chosen.size(); ++i)
            columns_.at(chosen[i]).decode(rows.column(chosen[i]), targets[i]);
        });
      return std::optional(piece);
    };
  }

private:
  CsvRows parse(std::size_t chunk) const {
    return {chunks_[chunk].value(), names_.size(), options_.empty_rows == EmptyRows::keep};
  }

  /// In a single column, the name may well be one of the values too.
  void check_header_is_not_repeated(const CsvRows& rows) const {
    const bool is_single = names_.size() == 1;
    if (is_single && options_.header_row) return;
    if (const auto row = repeated_header(rows, layout_.names)) {
      throw BadRecord{rows.record_of(*row), fmt::format("repeats the header, as where files were joined; "
                                                        "remove it or, if it is data, pass --header-row {}",
                                                        is_single ? layout_.first_row - 1 : 0)};
    }
  }

  ChunkSurvey survey_chunk(std::size_t chunk, std::span<const std::size_t> columns) {
    if (!chunks_[chunk]) chunks_[chunk].emplace(texts_[chunk], layout_.separator);
    const CsvRows rows = parse(chunk);
    if (chunk_rows_.empty()) check_header_is_not_repeated(rows);
    ChunkSurvey result{rows.records(), rows.size(), rows.empty_rows()};
    if (chunk + 1 == chunks_.size() && options_.totals != Totals::keep &&
        ends_with_totals(rows, names_.size())) {
      if (options_.totals == Totals::refuse)
        throw BadRecord{
            rows.record_of(rows.filled_size() - 1),
            "looks like a row of totals, which would be counted twice; pass --totals skip or --totals keep"};
      result.rows = rows.filled_size() - 1;
    }
    for (const std::size_t column : columns) {
      const std::vector<Cell> cells = rows.column(column);
      TypeEvidence& evidence = result.evidence.emplace_back();
      for (std::size_t row = 0; row < result.rows && !evidence.is_settled(); ++row)
        evidence.observe(cells[row], row);
      evidence.renumber([&](std::size_t row) { return rows.record_of(row); });
    }
    return result;
  }

  void survey(std::span<const std::size_t> columns) {
    std::vector<ChunkSurvey> surveys(chunks_.size());
    parallel_for(chunks_.size(), [&](std::size_t chunk) {
      try {
        surveys[chunk] = survey_chunk(chunk, columns);
      } catch (const BadRecord& bad) {
        // Its row number is known only when the chunks before it have been counted.
        surveys[chunk].bad = bad;
      }
    });

    std::vector<TypeEvidence> evidence(columns.size());
    std::size_t first_row = layout_.first_row, empty_rows = 0;
    const bool is_first_survey = chunk_rows_.empty();
    chunk_rows_.clear();
    for (ChunkSurvey& chunk : surveys) {
      if (chunk.bad)
        throw std::runtime_error(fmt::format("row {} {}", first_row + chunk.bad->record, chunk.bad->problem));
      for (std::size_t i = 0; i < columns.size(); ++i) {
        chunk.evidence[i].renumber([&](std::size_t record) { return first_row + record; });
        evidence[i].append(chunk.evidence[i]);
      }
      first_row += chunk.records;
      empty_rows += chunk.empty_rows;
      chunk_rows_.push_back(chunk.rows);
    }
    if (is_first_survey && empty_rows > 0 && options_.empty_rows == EmptyRows::skip_with_note)
      fmt::print(stderr,
                 "note: {} empty {} passed over; --empty-rows keep takes such rows for rows of nulls\n",
                 empty_rows, empty_rows == 1 ? "row is" : "rows are");
    for (std::size_t i = 0; i < columns.size(); ++i) conclude(columns[i], evidence[i]);
  }

  void conclude(std::size_t column, const TypeEvidence& evidence) {
    CsvColumn& result = columns_[column] =
        evidence.conclude(names_[column], options_, layout_.decimal_mark, layout_.separator == ';');
    // A separator at the end of every row makes no column that anyone wants to see.
    if (evidence.is_all_empty() && layout_.names[column].empty() && column > 0)
      result.field = {.name = names_[column], .type = ColumnType::empty, .note = "unnamed and empty"};
  }

  Memory bytes_;
  CsvOptions options_;
  CsvLayout layout_;
  std::vector<std::string_view> texts_;          ///< of the chunks
  std::vector<std::optional<CsvChunk>> chunks_;  ///< checked by the first survey
  std::vector<std::string> names_;
  std::vector<std::size_t> chunk_rows_;
  std::map<std::size_t, CsvColumn> columns_;  ///< those surveyed so far
};

}  // namespace

std::unique_ptr<Source> open_csv(Memory bytes, const CsvOptions& options) {
  return std::make_unique<CsvSource>(std::move(bytes), options);
}

}  // namespace sennit::app
