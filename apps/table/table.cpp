#include "table/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "common/parallel.hpp"
#include "table/sources/formats.hpp"

namespace sennit::app {
namespace {

/// Runs `action`, putting the file's name in front of whatever goes wrong.
template <class Action>
auto reading(const std::filesystem::path& path, Action&& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format(
        "cannot read {}: {}", path.empty() ? "the files" : "'" + path.string() + "'", error.what()));
  }
}

/// Decodes runs of pieces into batches, in memory that it keeps from one to the next.
class Decoder {
public:
  explicit Decoder(std::span<const Field> fields) {
    for (const Field& field : fields)
      columns_.push_back({.type = field.type, .has_dictionary = field.has_dictionary()});
  }

  using Preparation = std::function<void(std::span<Target> piece, std::size_t first_row)>;

  /// `prepare` may tell the targets of each piece what they can do without.
  Batch decode(std::span<const Piece> pieces, std::size_t rows, const Preparation& prepare = {}) {
    make_targets(pieces, rows);
    std::vector<std::pair<const Piece::Task*, std::span<Target>>> tasks;
    for (std::size_t piece = 0, first = 0; piece < pieces.size(); first += pieces[piece++].rows) {
      if (prepare) prepare(targets_[piece], first);
      for (const Piece::Task& task : pieces[piece].tasks) tasks.emplace_back(&task, targets_[piece]);
    }
    parallel_for(tasks.size(), [&](std::size_t i) { (*tasks[i].first)(tasks[i].second); });

    Batch batch{.rows = rows};
    for (std::size_t column = 0; column < columns_.size(); ++column)
      batch.columns.push_back(join(column, rows));
    return batch;
  }

private:
  struct Storage {
    ColumnType type;
    bool has_dictionary;
    Memory values;
    Memory present;
  };

  void make_targets(std::span<const Piece> pieces, std::size_t rows) {
    targets_.assign(pieces.size(), {});
    for (Storage& column : columns_) {
      const std::size_t width = width_of(column.type);
      if (column.present.size() < rows) {
        column.values = Memory(rows * width);
        column.present = Memory(rows);
      }
      for (std::size_t piece = 0, first = 0; piece < pieces.size(); first += pieces[piece++].rows)
        targets_[piece].emplace_back(column.values.slice(first * width, pieces[piece].rows * width),
                                     column.present.slice(first, pieces[piece].rows));
    }
  }

  Column join(std::size_t column, std::size_t rows) {
    const Storage& storage = columns_[column];
    const auto dictionary = std::make_shared<Dictionary>();
    Column result{storage.type, storage.values.slice(0, rows * width_of(storage.type))};
    std::vector<std::int32_t> first_codes;
    std::size_t codes = 0;  // entries of the dictionary, or rows of the arrays
    bool has_nulls = false;
    std::size_t bytes = 0;
    for (const auto& piece : targets_) bytes += piece[column].dictionary().bytes.size();
    dictionary->bytes.reserve(bytes);
    for (const auto& piece : targets_) {
      const Target& target = piece[column];
      const Dictionary& texts = target.dictionary();
      first_codes.push_back(std::int32_t(codes));
      codes += target.arrays().empty() ? texts.size() : target.values<std::int32_t>().size();
      dictionary->append(texts);
      result.arrays.insert(result.arrays.end(), target.arrays().begin(), target.arrays().end());
      has_nulls = has_nulls || target.has_nulls();
    }
    if (has_nulls || codes > 0)
      parallel_for(targets_.size(),
                   [&](std::size_t i) { targets_[i][column].join(has_nulls, first_codes[i]); });
    if (has_nulls) result.present = storage.present.slice(0, rows);
    if (storage.has_dictionary) result.dictionary = dictionary;
    return result;
  }

  std::vector<Storage> columns_;
  std::vector<std::vector<Target>> targets_;  ///< by piece, then by column
};

/// One piece, a Parquet row group for example, may be longer than a batch.
Batch slice_of(const Batch& whole, std::size_t first, std::size_t batch_rows) {
  Batch batch{.rows = std::min(batch_rows, whole.rows - first)};
  for (const Column& column : whole.columns) batch.columns.push_back(column.slice(first, batch.rows));
  return batch;
}

bool has_bits(std::span<const std::uint32_t> words) {
  return std::any_of(words.begin(), words.end(), [](std::uint32_t word) { return word != 0; });
}

/// Pieces with none of the rows in `bitmap` will give nulls, which costs less than their values.
void skip_unmatched(std::span<Piece> pieces, std::span<const std::uint32_t> bitmap) {
  const auto give_nulls = [](std::span<Target> targets) {
    for (Target& target : targets) {
      target.set_null(0);
      target.repeat_first_row();
    }
  };
  std::size_t first = 0;
  for (Piece& piece : pieces) {
    if (!has_bits(bitmap.first((first + piece.rows + 31) / 32).subspan(first / 32)))
      piece.tasks = {give_nulls};
    first += piece.rows;
  }
}

Pieces only_share(Pieces next, Share share) {
  return [next = std::move(next), share, number = std::size_t(0)]() mutable {
    std::optional<Piece> piece = next();
    while (piece && !share.has(number++)) piece = next();
    return piece;
  };
}

std::string list_of(std::span<const std::string> names) {
  constexpr std::size_t most = 200;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), most)))
    list += (list.empty() ? "" : ", ") + printable(name);
  return names.size() > most ? fmt::format("{} and {} more", list, names.size() - most) : list;
}

}  // namespace

std::size_t find_column(std::span<const std::string> names, std::string_view name) {
  for (const bool exactly : {true, false}) {
    const auto matches = [&](const std::string& other) {
      return exactly ? other == name : equal_ignoring_case(other, name);
    };
    const auto count = std::count_if(names.begin(), names.end(), matches);
    if (count == 1) return std::find_if(names.begin(), names.end(), matches) - names.begin();
    if (count > 1)
      throw std::runtime_error(fmt::format("{} columns are called {}; the columns are: {}", count,
                                           in_quotes(name), list_of(names)));
  }
  throw std::runtime_error(
      fmt::format("there is no column {}; the columns are: {}", in_quotes(name), list_of(names)));
}

bool is_among(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names,
                             [&](const std::string& other) { return equal_ignoring_case(other, name); });
}

std::vector<std::string_view> names_in(std::string_view list, std::span<const std::string> names) {
  if (is_among(names, list)) return {list};
  std::vector<std::string_view> parts;
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    parts.push_back(trimmed(list.substr(start, end - start)));
  }
  return parts;
}

std::vector<std::size_t> find_columns(std::span<const std::string> names,
                                      std::span<const std::string> lists) {
  std::vector<std::size_t> columns;
  for (const std::string_view list : lists)
    for (const std::string_view name : names_in(list, names)) columns.push_back(find_column(names, name));
  return columns;
}

CsvOptions with_exact_names(CsvOptions options, std::span<const std::string> names) {
  for (std::vector<std::string>* lists :
       {&options.texts, &options.numbers, &options.keys, &options.measured}) {
    const bool may_be_absent =
        options.has_other_tables || lists == &options.keys || lists == &options.measured;
    for (const std::string& list : std::exchange(*lists, {}))
      for (const std::string_view name : names_in(list, names))
        if (!may_be_absent || is_among(names, name)) lists->push_back(names[find_column(names, name)]);
  }
  for (const std::string& name : options.measured)
    if (std::find(options.keys.begin(), options.keys.end(), name) == options.keys.end())
      options.numbers.push_back(name);
  return options;
}

Table::Table(const std::filesystem::path& path, const CsvOptions& options)
    : Table(std::array{TableFile::open(path)}, options) {}

Table::Table(std::span<const TableFile> files, const CsvOptions& options)
    : path_(files.size() == 1 ? files[0].path : ""),
      source_(reading(path_, [&] { return open_source(files, options); })),
      names_(source_->names()) {}

Table::Table(Table&&) noexcept = default;
Table::~Table() = default;

std::vector<Field> Table::fields(std::span<const std::size_t> columns) {
  return reading(path_, [&] { return source_->fields(columns); });
}

void Table::read(std::span<const std::size_t> columns, std::size_t batch_rows,
                 const std::function<void(const Batch&)>& use) {
  const std::vector<Field> chosen = fields(columns);
  Decoder decoder(chosen);
  const Pieces next_piece = reading(path_, [&] { return only_share(source_->read(columns), share_); });
  for (std::optional<Piece> waiting = reading(path_, next_piece); waiting;) {
    std::vector<Piece> pieces;
    std::size_t rows = 0, bytes = 0;
    do {
      rows += waiting->rows;
      bytes += waiting->bytes;
      pieces.push_back(std::move(*waiting));
      waiting = reading(path_, next_piece);
    } while (waiting && rows + waiting->rows <= batch_rows && bytes + waiting->bytes <= batch_bytes_);
    const Batch whole = reading(path_, [&] { return decoder.decode(pieces, rows); });
    for (std::size_t first = 0; first < rows; first += batch_rows) use(slice_of(whole, first, batch_rows));
  }
}

bool Table::can_sift() const { return source_->has_summaries(); }

void Table::sift(const Sieve& sieve, std::span<const std::size_t> others, std::size_t batch_rows,
                 const std::function<void(const Batch&)>& use) {
  Decoder tested_decoder(fields(sieve.tested)), other_decoder(fields(others));
  std::vector<Piece> tested_pieces, other_pieces;
  std::size_t rows = 0;
  std::int64_t first_row = 0, next_row = 0;
  const auto merge_texts = [&](std::span<Target> piece, std::size_t) {
    for (const std::size_t i : sieve.only_compared) piece[i].merge_texts_between(sieve.marks);
  };
  const auto finish_batch = [&] {
    if (rows == 0) return;
    const Batch tested =
        reading(path_, [&] { return tested_decoder.decode(tested_pieces, rows, merge_texts); });
    std::optional<Batch> rest;
    for (std::size_t first = 0; first < rows; first += batch_rows) {
      const auto bitmap = sieve.matches(slice_of(tested, first, batch_rows), first_row + std::int64_t(first));
      if (!has_bits(bitmap)) continue;
      const auto wanted = std::span(bitmap).first(rows <= batch_rows ? bitmap.size() : 0);
      if (!wanted.empty()) skip_unmatched(other_pieces, wanted);
      const auto want_only = [&](std::span<Target> piece, std::size_t start) {
        for (Target& target : piece) target.want_only(wanted, start);
      };
      if (!rest) rest = reading(path_, [&] { return other_decoder.decode(other_pieces, rows, want_only); });
      use(slice_of(*rest, first, batch_rows));
    }
    tested_pieces.clear();
    other_pieces.clear();
    rows = 0;
  };

  const Pieces next_tested = only_share(source_->read(sieve.tested), share_),
               next_others = only_share(source_->read(others), share_);
  while (std::optional<Piece> piece = reading(path_, next_tested)) {
    Piece rest = reading(path_, next_others).value();
    const std::int64_t start = std::exchange(next_row, next_row + std::int64_t(piece->rows));
    if (piece->rows == 0 || !sieve.may_match(reading(path_, piece->summaries))) continue;
    const bool follows = start == first_row + std::int64_t(rows);
    if (rows + piece->rows > batch_rows || (sieve.is_consecutive && !follows)) finish_batch();
    if (rows == 0) first_row = start;
    rows += piece->rows;
    tested_pieces.push_back(std::move(*piece));
    other_pieces.push_back(std::move(rest));
  }
  finish_batch();
}

}  // namespace sennit::app
