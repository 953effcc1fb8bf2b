#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

#include "table/csv_types.hpp"
#include "table/source.hpp"

// A folder of Parquet files as one table. Folders named KEY=VALUE, as Hive and Spark write them, add columns.
namespace sennit::app {
namespace {

namespace fs = std::filesystem;

/// In the order of their names, without what tools leave beside them: _SUCCESS, .crc files, a README.
std::vector<fs::path> list_parquet_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const std::string name = lower_case(entry->path().filename().string());
    if (name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos))
      entry.disable_recursion_pending();
    else if (entry->is_regular_file() && !name.ends_with(".partial") &&
             (name.ends_with(".parquet") || Memory::of_file(*entry).text().starts_with("PAR1")))
      files.push_back(entry->path().lexically_relative(folder));
  }
  if (files.empty()) throw std::runtime_error("the folder holds no Parquet files");
  std::sort(files.begin(), files.end());
  return files;
}

std::string without_percent_escapes(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char* digits = text.data() + i + 1;
    unsigned char byte = 0;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    result += escaped ? char(byte) : text[i];
    if (escaped) i += 2;
  }
  return result;
}

/// One file of the folder.
struct Member {
  fs::path path;
  std::unique_ptr<Source> source;
  std::map<std::string, std::string> partitions;  ///< from the names of its folders; empty text for a null

  template <class Action>
  auto naming_it(Action&& action) const {
    try {
      return action();
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("in '{}': {}", path.string(), error.what()));
    }
  }
};

Member open_member(const fs::path& folder, const fs::path& path) {
  Member member{path};
  member.source = member.naming_it([&] { return open_parquet(Memory::of_file(folder / path)); });
  for (const fs::path& part : path.parent_path()) {
    const std::string name = part.string();
    const std::size_t equals = name.find('=');
    if (equals == std::string::npos) continue;
    const std::string value = without_percent_escapes(name.substr(equals + 1));
    member.partitions[name.substr(0, equals)] = value == "__HIVE_DEFAULT_PARTITION__" ? "" : value;
  }
  return member;
}

class FolderSource final : public Source {
public:
  explicit FolderSource(const fs::path& folder) {
    for (const fs::path& path : list_parquet_files(folder)) members_.push_back(open_member(folder, path));
    names_ = members_.front().source->names();
    for (const auto& partition : members_.front().partitions)
      if (std::find(names_.begin(), names_.end(), partition.first) == names_.end())
        add_partition(partition.first);
  }

  std::vector<std::string> names() const override { return names_; }

  std::vector<Field> fields(std::span<const std::size_t> columns) override {
    std::vector<Field> result;
    for (const std::size_t column : columns)
      result.push_back(partitions_.contains(column) ? partitions_.at(column).field : common_field(column));
    return result;
  }

  Pieces read(std::span<const std::size_t> columns) override {
    std::vector<Pieces> by_member;
    by_member.reserve(members_.size());
    for (const Member& member : members_) by_member.push_back(read_member(member, columns));
    return [by_member, current = std::size_t(0)]() mutable -> std::optional<Piece> {
      for (; current < by_member.size(); ++current)
        if (auto piece = by_member[current]()) return piece;
      return std::nullopt;
    };
  }

private:
  void add_partition(const std::string& name) {
    TypeEvidence evidence;
    for (Member& member : members_) evidence.observe(member.partitions[name], 0);
    CsvColumn column = evidence.conclude(name, {.numbers = {name}}, false);
    column.field.note.clear();
    partitions_[names_.size()] = column;
    names_.push_back(name);
  }

  /// Files may order their columns differently.
  std::size_t place_in(const Member& member, std::size_t column) const {
    const std::vector<std::string> names = member.source->names();
    const auto found = std::find(names.begin(), names.end(), names_[column]);
    if (found == names.end())
      throw std::runtime_error(fmt::format("'{}' has a column {} and '{}' has not",
                                           members_.front().path.string(), in_quotes(names_[column]),
                                           member.path.string()));
    return found - names.begin();
  }

  Field common_field(std::size_t column) const {
    const auto field_in = [&](const Member& member) {
      return member.source->fields(std::array{place_in(member, column)})[0];
    };
    Field common = field_in(members_.front());
    for (const Member& member : members_)
      if (const Field field = field_in(member); field.type != common.type || field.scale != common.scale)
        throw std::runtime_error(fmt::format("{} in '{}' but {} in '{}'", describe(common),
                                             members_.front().path.string(), type_name(field),
                                             member.path.string()));
    return common;
  }

  /// Each column is read on its own, so that its task can be pointed at its target.
  Pieces read_member(const Member& member, std::span<const std::size_t> columns) const {
    std::vector<Pieces> stored(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i)
      if (!partitions_.contains(columns[i]))
        stored[i] = member.source->read(std::array{place_in(member, columns[i])});
    return [this, &member, stored, chosen = std::vector(columns.begin(), columns.end()),
            outline = member.source->read({})] {
      std::optional<Piece> piece = member.naming_it(outline);
      for (std::size_t i = 0; piece && i < chosen.size(); ++i) {
        const std::vector<Piece::Task> tasks =
            stored[i] ? stored[i]().value().tasks
                      : std::vector{fill_partition(member, chosen[i], piece->rows)};
        for (const Piece::Task& task : tasks)
          piece->tasks.emplace_back([&member, task, i](std::span<Target> targets) {
            member.naming_it([&] { task(targets.subspan(i, 1)); });
          });
      }
      return piece;
    };
  }

  Piece::Task fill_partition(const Member& member, std::size_t column, std::size_t rows) const {
    return [this, &member, column, rows](std::span<Target> targets) {
      const std::vector<std::string_view> cells(rows, member.partitions.at(names_[column]));
      partitions_.at(column).decode(cells, targets.front());
    };
  }

  std::vector<Member> members_;
  std::vector<std::string> names_;
  std::map<std::size_t, CsvColumn> partitions_;  ///< by column
};

}  // namespace

std::unique_ptr<Source> open_parquet_folder(const fs::path& folder) {
  return std::make_unique<FolderSource>(folder);
}

}  // namespace sennit::app
