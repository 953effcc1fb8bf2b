#include <arrow/array/util.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "table/arrow/parquet_file.hpp"
#include "table/arrow/parquet_folder.hpp"
#include "table/arrow/support.hpp"
#include "table/csv/types.hpp"
#include "table/table.hpp"

// One Parquet file or a folder of them, as one table. Each column of each row group is a task of its own.
namespace sennit::app {
namespace {

struct Member {
  FolderEntry entry;
  ParquetFile file;
  std::map<std::size_t, int> places;  ///< in the file, of the table's columns that it has

  /// As it would be in a CSV file. Quotes keep an empty text from being a null, and 1,5 from being a number.
  Cell partition(const std::string& key) const {
    const auto found = entry.partitions.find(key);
    return found != entry.partitions.end() && found->second ? Cell{*found->second, true} : Cell{};
  }
};

/// A field that holds the values of both. Casts to it are checked, so one that would change a value fails.
arrow::Result<std::shared_ptr<arrow::Field>> merged(const arrow::Field& first,
                                                    std::shared_ptr<arrow::Field> other) {
  const auto* stamp = dynamic_cast<const arrow::TimestampType*>(first.type().get());
  const auto* other_stamp = dynamic_cast<const arrow::TimestampType*>(other->type().get());
  if (stamp != nullptr && other_stamp != nullptr)  // Whatever their zones, both count from UTC.
    other = other->WithType(arrow::timestamp(other_stamp->unit(), stamp->timezone()));
  auto options = arrow::Field::MergeOptions::Permissive();
  options.promote_decimal_to_float = false;
  return first.MergeWith(other->WithName(first.name()), options);
}

/// Whether `column` reads two of `cells`, which are distinct, as one value: 1.1 and 1.10, for example.
bool confuses(const CsvColumn& column, std::span<const Cell> cells) {
  const std::size_t width = width_of(column.field.type);
  const Memory values(cells.size() * width), present(cells.size());
  Target target(values, present);
  column.decode(cells, target);
  std::set<std::string_view> distinct;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const bool is_null = target.has_nulls() && present.text()[i] == 0;
    distinct.insert(values.text().substr(i * width, is_null ? 0 : width));
  }
  return distinct.size() < cells.size();
}

class ParquetSource final : public Source {
public:
  ParquetSource(std::vector<Member> members, const CsvOptions& options) : members_(std::move(members)) {
    std::set<std::string> keys;
    for (Member& member : members_) {
      add_columns_of(member);
      for (const auto& partition : member.entry.partitions) keys.insert(partition.first);
    }
    const std::size_t stored = names_.size();
    for (const std::string& key : keys)
      if (std::find(names_.begin(), names_.end(), key) == names_.end()) names_.push_back(key);
    if (names_.size() == stored) return;
    CsvOptions spelling = with_exact_names(options, names_);
    spelling.verbatim = true;
    for (std::size_t column = stored; column < names_.size(); ++column)
      partitions_[column] = survey_partition(names_[column], spelling);
  }

  std::vector<std::string> names() const override { return names_; }

  std::vector<Field> fields(std::span<const std::size_t> columns) override {
    std::vector<Field> result;
    for (const std::size_t column : columns) {
      if (!partitions_.contains(column) && !stored_.contains(column)) stored_[column] = survey_stored(column);
      result.push_back(stored_.contains(column) ? stored_.at(column).field : partitions_.at(column).field);
    }
    return result;
  }

  Pieces read(std::span<const std::size_t> columns) override {
    return [this, chosen = std::vector(columns.begin(), columns.end()), member = members_.cbegin(),
            group = 0]() mutable -> std::optional<Piece> {
      for (; member != members_.end(); ++member, group = 0)
        if (group < member->file.groups()) return piece_of(*member, group++, chosen);
      return std::nullopt;
    };
  }

  bool has_summaries() const override { return true; }

private:
  struct Stored {
    ArrowType type;
    Field field;
  };

  /// Files may order their columns differently, lack some, and spell their names in another letter case.
  void add_columns_of(Member& member) {
    const std::vector<std::string> own = member.file.names();
    for (std::size_t place = 0; place < own.size(); ++place) {
      const auto is_it = [&](std::size_t column) {
        const std::string& name = names_[column];
        return !member.places.contains(column) && equal_ignoring_case(name, own[place]) &&
               (name == own[place] || std::find(own.begin(), own.end(), name) == own.end());
      };
      std::size_t column =
          &member == &members_.front() || (place < names_.size() && is_it(place)) ? place : 0;
      while (column < names_.size() && !is_it(column)) ++column;
      if (column == names_.size()) names_.push_back(own[place]);
      member.places[column] = int(place);
    }
  }

  CsvColumn survey_partition(const std::string& key, CsvOptions options) const {
    std::map<std::pair<std::string_view, bool>, Cell> distinct;
    for (const Member& member : members_) {
      const Cell cell = member.partition(key);
      distinct[{cell.text, cell.quoted}] = cell;
    }
    std::vector<Cell> cells;
    TypeEvidence evidence;
    for (const auto& entry : distinct)
      evidence.observe(cells.emplace_back(entry.second), TypeEvidence::in_folder_name);
    const bool wants_number = std::count(options.numbers.begin(), options.numbers.end(), key) > 0;
    if (!wants_number && confuses(evidence.conclude(key, options, '.'), cells)) options.texts.push_back(key);
    return evidence.conclude(key, options, '.');
  }

  Stored survey_stored(std::size_t column) const {
    std::shared_ptr<arrow::Field> common;
    const Member* origin = nullptr;  // of that type
    for (const Member& member : members_) {
      if (!member.places.contains(column)) {
        if (member.entry.partitions.contains(names_[column]))
          throw std::runtime_error(
              fmt::format("column {} is stored in some files, but '{}' has it only in the name of its folder",
                          in_quotes(names_[column]), member.entry.path.string()));
        continue;
      }
      const auto own =
          in_member(member.entry.path, [&] { return member.file.field(member.places.at(column)); });
      const auto both = common ? merged(*common, own) : own;
      if (!both.ok())
        throw std::runtime_error(fmt::format(
            "column {} is {} in '{}' but {} in '{}'", in_quotes(names_[column]), common->type()->ToString(),
            origin->entry.path.string(), own->type()->ToString(), member.entry.path.string()));
      if (!common || !common->type()->Equals((*both)->type())) origin = &member;
      common = *both;
    }
    const auto fits = [&](const ArrowType& type) {
      return std::all_of(members_.begin(), members_.end(), [&](const Member& member) {
        return !member.places.contains(column) || in_member(member.entry.path, [&] {
          return member.file.all_fit_64_bits(member.places.at(column), type);
        });
      });
    };
    return {common->type(), field_from_arrow(*common, fits)};
  }

  Piece piece_of(const Member& member, int group, std::span<const std::size_t> columns) const {
    Piece piece{in_member(member.entry.path, [&] { return member.file.rows_in(group); })};
    for (const std::size_t column : columns)
      if (member.places.contains(column) && stored_.at(column).field.has_dictionary())
        piece.bytes += in_member(member.entry.path,
                                 [&] { return member.file.bytes_in(group, member.places.at(column)); });
    for (std::size_t i = 0; i < columns.size() && piece.rows > 0; ++i)
      piece.tasks.emplace_back([this, &member, group, i, column = columns[i]](std::span<Target> targets) {
        in_member(member.entry.path, [&] { decode(member, group, column, targets[i]); });
      });
    piece.summaries = [this, &member, group, chosen = std::vector(columns.begin(), columns.end())] {
      std::vector<Summary> summaries;
      summaries.reserve(chosen.size());
      for (const std::size_t column : chosen) summaries.push_back(summary_of(member, group, column));
      return summaries;
    };
    return piece;
  }

  Summary summary_of(const Member& member, int group, std::size_t column) const {
    if (partitions_.contains(column)) {
      const ColumnType type = partitions_.at(column).field.type;
      Target ends(Memory(2 * width_of(type)), Memory(2));
      decode_partition(member, column, ends);
      if (ends.has_nulls()) return {.may_have_values = false};
      return {.may_have_nulls = false, .ends = ends.as_column(type)};
    }
    if (!member.places.contains(column)) return {.may_have_values = false};
    const Stored& stored = stored_.at(column);
    return member.file.summary(group, member.places.at(column), stored.type, stored.field);
  }

  void decode_partition(const Member& member, std::size_t column, Target& target) const {
    const Cell cell = member.partition(names_[column]);
    partitions_.at(column).decode({&cell, 1}, target);
    target.repeat_first_row();
  }

  void decode(const Member& member, int group, std::size_t column, Target& target) const {
    const std::size_t rows = member.file.rows_in(group);
    if (partitions_.contains(column)) return decode_partition(member, column, target);
    const Stored& stored = stored_.at(column);
    if (member.places.contains(column))
      return member.file.decode(group, member.places.at(column), stored.type, stored.field, target);
    copy_from_arrow(stored.field, *checked(arrow::MakeArrayOfNull(stored.type, std::int64_t(rows))), target,
                    0);
  }

  std::vector<Member> members_;
  std::vector<std::string> names_;
  std::map<std::size_t, Stored> stored_;  ///< the columns asked for so far
  std::map<std::size_t, CsvColumn> partitions_;
};

}  // namespace

std::unique_ptr<Source> open_parquet(const Memory& bytes) {
  return std::make_unique<ParquetSource>(std::vector{Member{{}, ParquetFile(bytes)}}, CsvOptions());
}

std::unique_ptr<Source> open_parquet_files(std::span<const TableFile> files) {
  std::vector<Member> members;
  for (const TableFile& file : files)
    members.push_back({{file.path}, in_member(file.path, [&] { return ParquetFile(file.bytes); })});
  return std::make_unique<ParquetSource>(std::move(members), CsvOptions());
}

std::unique_ptr<Source> open_parquet_folder(const std::filesystem::path& folder, const CsvOptions& options) {
  std::vector<Member> members;
  for (const FolderEntry& entry : list_parquet_files(folder))
    members.push_back(
        {entry, in_member(entry.path, [&] { return ParquetFile(Memory::of_file(folder / entry.path)); })});
  return std::make_unique<ParquetSource>(std::move(members), options);
}

}  // namespace sennit::app
