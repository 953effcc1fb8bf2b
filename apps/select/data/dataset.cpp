#include "select/data/dataset.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <ostream>
#include <set>

#include "common/devices.hpp"
#include "common/parallel.hpp"
#include "select/scan/screen.hpp"
#include "sennit/error.hpp"

namespace sennit::app {
namespace {

/// A table with two columns of one name could be written, but neither could be named again.
std::vector<std::size_t> refuse_repeats(std::vector<std::size_t> columns,
                                        std::span<const std::string> names) {
  std::set<std::size_t> seen;
  for (const std::size_t column : columns) {
    if (!seen.insert(column).second)
      throw std::runtime_error("--columns names " + in_quotes(names[column]) + " twice; name it once");
  }
  return columns;
}

std::vector<std::size_t> distinct(std::vector<std::size_t> columns) {
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

std::vector<TableFile> files_of(const InputOptions& options) {
  std::vector<std::filesystem::path> paths = options.more_files;
  paths.insert(paths.begin(), options.file);
  std::vector<TableFile> files;
  files.reserve(paths.size());
  for (const std::filesystem::path& path : paths)
    files.push_back(TableFile::open(path == "-" ? "/dev/stdin" : path));
  return files;
}

/// A note only says why a column has its type.
bool have_same_columns(std::span<const Field> first, std::span<const Field> second) {
  return std::ranges::equal(first, second, [](const Field& a, Field b) {
    b.note = a.note;
    return a == b;
  });
}

std::uintmax_t size_of(const TableFile& file) {
  if (!is_directory(file.path)) return file.bytes.size();
  namespace fs = std::filesystem;
  std::uintmax_t bytes = 0;
  for (const auto& entry :
       fs::recursive_directory_iterator(file.path, fs::directory_options::skip_permission_denied))
    if (std::error_code ignored; entry.is_regular_file(ignored)) bytes += entry.file_size();
  return bytes;
}

/// About how long one core works on a query that a GPU would spare it, in units of the time that a GPU takes
/// to start. Most of the work on a file that is not packed is decoding, which stays with the cores.
double work_in(const TableFile& file) {
  return double(size_of(file)) / (PackReader::recognises(file.bytes) ? 0x1p28 : 0x1p31);
}

Device device_for(const InputOptions& options, Dataset::Work work, std::span<const TableFile> files) {
  const std::string& name = options.device;
  const int ranks = int(options.ranks.share.count);
  double gpu_starts = 0;
  for (const TableFile& file : files) gpu_starts += work_in(file) / ranks;
  const char* preset = std::getenv("SENNIT_DEVICE");
  const bool is_open = name == "auto" && (preset == nullptr || *preset == '\0');
  if (is_open && work == Dataset::Work::one_query && gpu_starts <= omp_get_max_threads()) {
    try {
      return Device::open("cpu");
    } catch (const DeviceUnavailable&) {  // It needs a compiler, which a GPU does not.
    }
  }
  const std::vector<std::string> devices =
      devices_for_ranks(Device::open(name, {.doubles = true, .atomics_of_64_bits = true}), name, ranks);
  return Device::open(devices[options.ranks.local_index % devices.size()]);
}

}  // namespace

Dataset::Dataset(const InputOptions& options, Work work) : Dataset(options, work, files_of(options)) {}

Dataset::Dataset(const InputOptions& options, Work work, std::span<const TableFile> files)
    : stream_(device_for(options, work, files).stream()),
      batch_rows_(options.batch_rows),
      share_(options.ranks.share) {
  for (const TableFile& file : files)
    identity_ += fmt::format("{} {}\n", file.path.filename().string(), size_of(file));
  const auto is_packed_file = [](const TableFile& file) { return PackReader::recognises(file.bytes); };
  if (std::ranges::none_of(files, is_packed_file)) {
    names_ = table_.emplace(files, options.csv).names();
    table_->read_only(share_);
    return;
  }
  for (const TableFile& file : files) {
    if (!is_packed_file(file))
      throw std::runtime_error(
          fmt::format("'{}' is not packed, and another of the files is; pack them all", file.path.string()));
    packed_.emplace_back(file.path, file.bytes);
    if (!have_same_columns(packed_.back().fields(), packed_.front().fields()))
      throw std::runtime_error(fmt::format(
          "'{}' and '{}' differ in their columns' names, order or types; pack their tables in one command",
          files[0].path.string(), file.path.string()));
  }
  for (const Field& field : packed_.front().fields()) names_.push_back(field.name);
}

std::vector<std::size_t> Dataset::find(std::span<const std::string> lists) const {
  return find_columns(names_, lists);
}

std::vector<std::size_t> Dataset::find_or_all(std::span<const std::string> lists, std::ostream& log) {
  if (!lists.empty()) return refuse_repeats(find(lists), names_);
  std::vector<std::size_t> all(names_.size()), wanted;
  std::iota(all.begin(), all.end(), 0);
  const std::vector<Field> types = fields(all);
  for (const std::size_t column : all) {
    if (types[column].type == ColumnType::empty && !types[column].note.empty())
      log << "note: column " << in_quotes(names_[column]) << " is " << types[column].note
          << ", and is left out\n";
    else
      wanted.push_back(column);
  }
  if (wanted.empty()) throw std::runtime_error("the table has no columns");
  return wanted;
}

std::vector<Field> Dataset::fields(std::span<const std::size_t> columns) {
  std::vector<Field> result = table_ ? table_->fields(columns) : std::vector<Field>();
  if (is_packed())
    for (const std::size_t column : columns) result.push_back(packed_.front().fields()[column]);
  return result;
}

Schema Dataset::schema() {
  return {names_, [this](std::size_t column) { return fields({&column, 1}).front(); }};
}

void Dataset::prefer_long_segments(std::span<const Field> fields) {
  // Text takes this much several times over while it is sorted.
  constexpr std::size_t text_bytes = 256 << 20;
  prefer_segments_of(rows_that_fit(fields));
  if (table_ && std::ranges::any_of(fields, &Field::has_dictionary)) table_->limit_batches_to(text_bytes);
}

std::size_t Dataset::rows_that_fit(std::span<const Field> fields) const {
  std::size_t row_bytes = 1;
  for (const Field& field : fields) row_bytes += width_of(field.type) + 1;
  const std::size_t room = std::min<i64>(stream_.device().traits().memory_bytes / 4, i64(1) << 30);
  return std::clamp<std::size_t>(room / row_bytes / 1024 * 1024, 1024, max_batch_rows);
}

void Dataset::read(std::vector<std::size_t> columns, const std::function<void(Segment&)>& use,
                   i64 device_budget) {
  columns = distinct(std::move(columns));
  table_ ? read_plain(columns, use) : read_packed(columns, use, device_budget);
  require_unchanged_files();
}

void Dataset::read_matching(std::vector<std::size_t> columns, const Expression& where, bool is_numbered,
                            const MatchVisitor& use) {
  const std::vector<std::size_t> tested = columns_of(where, names_);
  std::vector<std::size_t> all = columns;
  all.insert(all.end(), tested.begin(), tested.end());
  if (!table_ || !table_->can_sift())
    return read(all, [&](Segment& segment) { use(segment, segment.matches(where, tested)); });

  const std::size_t batch_rows = batch_rows_for(fields(distinct(all)));
  std::vector<std::size_t> only_compared;
  for (std::size_t i = 0; i < tested.size(); ++i)
    if (is_compared_as_written(schema().field(tested[i])) && std::ranges::count(columns, tested[i]) == 0)
      only_compared.push_back(i);
  columns = distinct(std::move(columns));
  std::erase_if(columns, [&](std::size_t column) { return std::ranges::count(tested, column) > 0; });
  const std::vector<Field> tested_types = fields(tested), other_types = fields(columns);
  const Screen screen(where, tested_types);
  std::optional<Segment> segment;
  Buffer<u32> bitmap;
  const auto may_match = [&](std::span<const Summary> summaries) { return screen.may_match(summaries); };
  const auto matches = [&](const Batch& batch, i64 first_row) {
    segment.emplace(stream_, first_row, i64(batch.rows));
    for (std::size_t i = 0; i < tested.size(); ++i)
      segment->add(tested[i], tested_types[i], batch.columns[i]);
    bitmap = segment->matches(where, tested);
    return bitmap.read();
  };
  table_->sift({tested, may_match, matches, is_numbered, only_compared, texts_of(where)}, columns, batch_rows,
               [&](const Batch& batch) {
                 for (std::size_t i = 0; i < columns.size(); ++i)
                   segment->add(columns[i], other_types[i], batch.columns[i]);
                 use(*segment, bitmap);
                 stream_.synchronize();  // Kernels may be reading the batch's own memory.
               });
  require_unchanged_files();
}

std::size_t Dataset::batch_rows_for(std::span<const Field> fields) const {
  // A usual Parquet row group for each thread: more would only cost memory and page faults.
  return batch_rows_ != 0 ? batch_rows_
                          : std::min(std::size_t(omp_get_max_threads()) << 20, rows_that_fit(fields));
}

void Dataset::read_plain(std::span<const std::size_t> columns, const std::function<void(Segment&)>& use) {
  const std::vector<Field> types = fields(columns);
  i64 first_row = 0;
  table_->read(columns, batch_rows_for(types), [&](const Batch& batch) {
    Segment segment(stream_, first_row, i64(batch.rows));
    for (std::size_t i = 0; i < columns.size(); ++i) segment.add(columns[i], types[i], batch.columns[i]);
    use(segment);
    stream_.synchronize();  // Kernels may be reading the batch's own memory.
    first_row += segment.rows();
  });
}

void Dataset::read_packed(std::span<const std::size_t> columns, const std::function<void(Segment&)>& use,
                          i64 device_budget) const {
  struct Place {
    const PackReader* file;
    std::size_t segment;
  };
  std::vector<Place> places;
  std::size_t number = 0;
  for (const PackReader& file : packed_)
    for (std::size_t segment = 0; segment < file.segments().size(); ++segment)
      if (share_.has(number++)) places.push_back({&file, segment});

  // Checksums are the main cost, so those of several segments are checked side by side.
  constexpr std::size_t window = 16;
  const std::size_t width = columns.size();
  std::vector<Memory> blocks;
  i64 first_row = 0;
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (index % window == 0) {
      blocks.resize(std::min(window, places.size() - index) * width);
      parallel_for(blocks.size(), [&](std::size_t i) {
        const Place& place = places[index + i / width];
        blocks[i] = place.file->column(place.segment, columns[i % width]);
      });
    }
    const PackReader& file = *places[index].file;
    const SegmentEntry& entry = file.segments()[places[index].segment];
    Segment segment(stream_, first_row, i64(entry.rows));
    for (std::size_t i = 0; i < width; ++i) {
      const Field& field = file.fields()[columns[i]];
      const PackedColumn column =
          view_column(stream_, blocks[index % window * width + i].as<const std::byte>(), device_budget);
      const std::optional<int> digits = entry.digits[columns[i]];
      if (column.rows() != segment.rows() ||
          column.type() != (digits ? ValueType::i64 : value_type(field.type)))
        file.damaged("column " + in_quotes(field.name));
      segment.add(columns[i], field, column, file.dictionary(places[index].segment, columns[i]), digits);
    }
    use(segment);
    first_row += segment.rows();
  }
}

}  // namespace sennit::app
