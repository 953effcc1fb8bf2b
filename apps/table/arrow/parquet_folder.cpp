#include "table/arrow/parquet_folder.hpp"

#include <arrow/dataset/discovery.h>
#include <arrow/dataset/file_parquet.h>
#include <arrow/dataset/partition.h>
#include <arrow/filesystem/localfs.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "table/arrow/support.hpp"
#include "table/cells/text.hpp"

namespace sennit::app {
namespace {

namespace fs = std::filesystem;

bool is_partition(const fs::path& name) { return name.string().find('=') != std::string::npos; }

/// Such tables keep the files of deleted and replaced rows beside those that count.
void refuse_table_with_log(const fs::path& folder) {
  const auto refuse = [](std::string_view kind, const fs::path& log) {
    throw std::runtime_error(fmt::format(
        "it is in the format of {}, where '{}' decides which files count; export the table as plain "
        "Parquet files",
        kind, log.string()));
  };
  constexpr std::pair<std::string_view, std::string_view> logs[] = {
      {"_delta_log", "Delta Lake"}, {".hoodie", "Hudi"}, {"_spark_metadata", "a Spark stream"}};
  for (const auto& [log, kind] : logs)
    if (is_directory(folder / log)) refuse(kind, folder / log);
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder / "metadata", absent))
    if (entry.path().string().ends_with(".metadata.json")) refuse("Iceberg", entry.path());
}

/// The log may be below `root`, or above it if `root` is a part of a table.
void refuse_tables_with_logs(const fs::path& root, const std::vector<FolderEntry>& entries) {
  std::set<fs::path> folders = {root};
  for (fs::path part = root; is_partition(part.filename()) || part.filename() == "data";)
    folders.insert(part = part.parent_path());
  for (const FolderEntry& entry : entries)
    for (fs::path folder = entry.path.parent_path(); !folder.empty(); folder = folder.parent_path())
      folders.insert(root / folder);
  for (const fs::path& folder : folders) refuse_table_with_log(folder);
}

std::vector<std::string> discover_files(const fs::path& root) {
  arrow::fs::FileSelector selector;
  selector.base_dir = root;
  selector.recursive = true;
  // Arrow would also pass over partitions whose key starts with _ and, if asked, over files that are damaged.
  arrow::dataset::FileSystemFactoryOptions options;
  options.selector_ignore_prefixes = {"."};
  const auto factory = checked(arrow::dataset::FileSystemDatasetFactory::Make(
      std::make_shared<arrow::fs::LocalFileSystem>(), selector,
      std::make_shared<arrow::dataset::ParquetFileFormat>(), options));
  const auto dataset = checked(factory->Finish(arrow::schema(arrow::FieldVector())));
  return static_cast<const arrow::dataset::FileSystemDataset&>(*dataset).files();
}

bool holds_rows(const fs::path& root, const fs::path& path) {
  const auto is_private = [](const fs::path& name) {
    return name.string().starts_with('_') && !is_partition(name);
  };
  const std::string extension = lower_case(path.extension().string());
  return std::none_of(path.begin(), path.end(), is_private) && extension != ".partial" &&
         (extension == ".parquet" || Memory::of_file(root / path).text().starts_with("PAR1"));
}

}  // namespace

std::vector<FolderEntry> list_parquet_files(const fs::path& folder) {
  const fs::path root = canonical(folder);
  std::vector<FolderEntry> entries;
  for (const std::string& file : discover_files(root)) {
    FolderEntry entry{fs::path(file).lexically_relative(root)};
    if (!holds_rows(root, entry.path)) continue;
    // The values are taken as text, since Arrow's own types would turn 007 into 7.
    for (const fs::path& name : entry.path.parent_path())
      if (const auto key = checked(arrow::dataset::HivePartitioning::ParseKey(name, {})))
        entry.partitions[key->name] = key->value;
    entries.push_back(std::move(entry));
  }
  refuse_tables_with_logs(root, entries);
  if (entries.empty()) throw std::runtime_error("the folder holds no Parquet files");
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.path < b.path; });
  return entries;
}

}  // namespace sennit::app
