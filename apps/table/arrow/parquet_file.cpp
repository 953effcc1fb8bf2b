#include "table/arrow/parquet_file.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "common/parallel.hpp"
#include "table/arrow/parquet_statistics.hpp"
#include "table/arrow/support.hpp"

namespace sennit::app {
namespace {

using ParquetReader = parquet::arrow::FileReader;

const parquet::FileMetaData& metadata_of(const ParquetReader& reader) {
  return *reader.parquet_reader()->metadata();
}

/// Null for a nested column.
const parquet::ColumnDescriptor* leaf_of(const ParquetReader& reader, int column) {
  const parquet::arrow::SchemaField& field = reader.manifest().schema_fields[column];
  return field.is_leaf() ? metadata_of(reader).schema()->Column(field.column_index) : nullptr;
}

std::vector<int> leaves_of(const parquet::arrow::SchemaField& field) {
  if (field.is_leaf()) return {field.column_index};
  std::vector<int> leaves;
  for (const auto& child : field.children)
    for (const int leaf : leaves_of(child)) leaves.push_back(leaf);
  return leaves;
}

std::shared_ptr<parquet::ColumnReader> leaf_reader(const ParquetReader& reader, int group, int column) {
  return reader.parquet_reader()->RowGroup(group)->Column(
      reader.manifest().schema_fields[column].column_index);
}

/// Whether a column holds texts that Arrow can hand over as a dictionary, which saves spelling out every row.
bool has_text_dictionary(const parquet::FileMetaData& metadata, int leaf) {
  const parquet::ColumnDescriptor& column = *metadata.schema()->Column(leaf);
  const bool is_text = column.logical_type()->is_string() || column.logical_type()->is_none();
  const bool is_nested =
      !metadata.schema()->GetColumnRoot(leaf)->is_primitive() || column.max_repetition_level() > 0;
  if (column.physical_type() != parquet::Type::BYTE_ARRAY || !is_text || is_nested) return false;
  for (int group = 0; group < metadata.num_row_groups(); ++group) {
    const auto chunk = metadata.RowGroup(group)->ColumnChunk(leaf);
    const auto is_delta = [](auto encoding) {
      return encoding == parquet::Encoding::DELTA_BYTE_ARRAY ||
             encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
    };
    if (!chunk->has_dictionary_page() ||
        std::any_of(chunk->encodings().begin(), chunk->encodings().end(), is_delta))
      return false;
  }
  return true;
}

/// Decodes values that need no conversion straight into place, which saves a third of the time that going
/// through Arrow's arrays takes. Returns the number of rows.
template <class Stored>
std::int64_t decode_in_place(parquet::ColumnReader& column, Target& target) {
  auto& reader = static_cast<parquet::TypedColumnReader<Stored>&>(column);
  const auto values = target.values<typename Stored::c_type>();
  std::array<std::int16_t, 8192> defined{};
  std::size_t first = 0;
  while (first < values.size()) {
    std::int64_t found = 0;
    const std::int64_t rows = reader.ReadBatch(std::int64_t(std::min(defined.size(), values.size() - first)),
                                               defined.data(), nullptr, &values[first], &found);
    if (rows == 0) break;
    // The values arrive without gaps for the nulls, so spread them out, from the back.
    for (std::int64_t row = rows; row > found;) {
      if (defined[--row] == 0)
        target.set_null(first + row);
      else if (found > 0)
        values[first + row] = values[first + --found];
    }
    first += rows;
  }
  return std::int64_t(first);
}

using InPlaceDecoder = std::int64_t (*)(parquet::ColumnReader&, Target&);

/// Null if the column is not stored as it is used.
InPlaceDecoder in_place_decoder(const Field& field, parquet::Type::type stored) {
  if (field.has_dictionary() || field.type == ColumnType::carried ||
      width_of(field.type) != std::size_t(parquet::GetTypeByteSize(stored)))
    return nullptr;
  switch (stored) {
    case parquet::Type::INT32: return decode_in_place<parquet::Int32Type>;
    case parquet::Type::INT64: return decode_in_place<parquet::Int64Type>;
    case parquet::Type::FLOAT: return decode_in_place<parquet::FloatType>;
    case parquet::Type::DOUBLE: return decode_in_place<parquet::DoubleType>;
    default: return nullptr;
  }
}

/// A timestamp as Spark, Hive and Impala write it. 64 bits hold either its nanoseconds or its years.
struct Int96Time {
  explicit Int96Time(const parquet::Int96& stored)
      : days(std::int32_t(stored.value[2]) - parquet::kJulianToUnixEpochDays) {
    std::memcpy(&nanoseconds, stored.value.data(), sizeof nanoseconds);
  }

  /// Nothing if it overflows. A finer part is dropped.
  template <std::int64_t unit>
  std::optional<std::int64_t> in_units() const {
    const Int128 units = Int128(days) * (nanoseconds_a_day / unit) + nanoseconds / unit;
    return units == std::int64_t(units) ? std::optional(std::int64_t(units)) : std::nullopt;
  }
  /// The last nanosecond of 9999 stands for "never", and does not count.
  bool needs_nanoseconds() const { return nanoseconds % 1000 != 0 && in_units<1>(); }

  std::int64_t days;
  std::int64_t nanoseconds = 0;
};

/// Calls `visit(row, value)`, with a null pointer for a null. Returns the number of rows.
template <class Stored, class Visit>
std::int64_t visit_values(parquet::ColumnReader& column, std::int64_t most_rows, Visit visit) {
  auto& reader = static_cast<parquet::TypedColumnReader<Stored>&>(column);
  const bool is_required = column.descr()->max_definition_level() == 0;
  std::array<std::int16_t, 4096> defined{};
  std::array<typename Stored::c_type, 4096> values{};
  std::int64_t row = 0, found = 0;
  while (const std::int64_t count = reader.ReadBatch(std::min<std::int64_t>(values.size(), most_rows - row),
                                                     defined.data(), nullptr, values.data(), &found)) {
    const auto* value = values.data();
    for (std::int64_t i = 0; i < count; ++i) visit(row++, is_required || defined[i] != 0 ? value++ : nullptr);
    if (row == most_rows) break;
  }
  return row;
}

std::int64_t decode_int96(parquet::ColumnReader& column, const Field& field, Target& target) {
  const auto values = target.values<std::int64_t>();
  return visit_values<parquet::Int96Type>(
      column, std::int64_t(values.size()), [&](std::int64_t row, const parquet::Int96* stored) {
        if (stored == nullptr) return target.set_null(row);
        const Int96Time time(*stored);
        const auto units = field.scale == 9 ? time.in_units<1>() : time.in_units<1000>();
        if (!units)
          throw std::runtime_error(fmt::format(
              "column {} has times in {}, and also one in about the year {}, which these do not reach",
              in_quotes(field.name), field.scale == 9 ? "nanoseconds" : "microseconds",
              1970 + time.days * 400 / 146'097));
        values[row] = *units;
      });
}

/// Whether Arrow has kept a column's dictionary of texts as it is stored. If one is there twice, as in
/// DuckDB's ENUM with values that are not in use, it drops the repeat and keeps the indices, which then point
/// at other texts.
bool is_as_stored(const arrow::DictionaryArray& array, parquet::PageReader& pages) {
  const auto page = pages.NextPage();
  if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE) return true;
  const auto general = cast_array(*array.dictionary(), arrow::large_binary());
  const auto& texts = static_cast<const arrow::LargeBinaryArray&>(*general);
  std::string_view rest(*page->buffer());
  std::uint32_t length = 0;
  for (std::int64_t entry = 0; rest.size() >= sizeof length; ++entry) {
    std::memcpy(&length, rest.data(), sizeof length);
    const std::string_view text = rest.substr(sizeof length, length);
    if (entry == texts.length() || texts.GetView(entry) != text) return false;
    rest.remove_prefix(sizeof length + text.size());
  }
  return true;
}

/// Whether some of a column's texts in a row group are in no dictionary, as when that has grown too large.
/// Arrow would hash them all into one.
bool has_spelled_texts(const ParquetReader& reader, int group, int column) {
  const parquet::ColumnDescriptor* leaf = leaf_of(reader, column);
  if (leaf == nullptr || leaf->physical_type() != parquet::Type::BYTE_ARRAY) return false;
  const auto row_group = metadata_of(reader).RowGroup(group);
  const auto chunk = row_group->ColumnChunk(reader.manifest().schema_fields[column].column_index);
  return !chunk->has_dictionary_page() ||
         std::ranges::any_of(chunk->encoding_stats(), [](const parquet::PageEncodingStats& pages) {
           return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
                  pages.encoding == parquet::Encoding::PLAIN;
         });
}

std::int64_t decode_each_text(parquet::ColumnReader& column, Target& target) {
  const auto codes = target.values<std::int32_t>();
  std::int32_t latest = -1;
  return visit_values<parquet::ByteArrayType>(column, std::int64_t(codes.size()),
                                              [&](std::int64_t row, const parquet::ByteArray* text) {
                                                if (text == nullptr) return target.set_null(row);
                                                if (latest < 0 || target.wants(row))
                                                  latest = target.code_of(std::string_view(*text));
                                                codes[row] = latest;
                                              });
}

/// Whether the least and the greatest value that a row group states show that all `fits_64_bits`.
bool bounds_fit_64_bits(const parquet::ColumnChunkMetaData& chunk, const ArrowType& type) {
  const auto statistics = chunk.is_stats_set() ? chunk.statistics() : nullptr;
  std::shared_ptr<arrow::Scalar> least, greatest;
  const auto fits = [&](const auto& value) {
    return fits_64_bits(*checked(arrow::MakeArrayFromScalar(*value, 1)), type);
  };
  return statistics && statistics->HasMinMax() &&
         parquet::arrow::StatisticsAsScalars(*statistics, &least, &greatest).ok() && fits(least) &&
         fits(greatest);
}

}  // namespace

ParquetFile::ParquetFile(const Memory& bytes) {
  if (!bytes.text().ends_with("PAR1"))
    throw std::runtime_error("it is a Parquet file that is truncated or damaged");
  parquet::ReaderProperties file_properties;
  file_properties.set_page_checksum_verification(true);
  auto file = parquet::ParquetFileReader::Open(reader_of(bytes), file_properties);

  parquet::ArrowReaderProperties properties(false);
  properties.set_pre_buffer(false);
  properties.set_batch_size(1 << 15);  // so that values are still in the cache when they are copied
  properties.set_arrow_extensions_enabled(true);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  for (int leaf = 0; leaf < file->metadata()->num_columns(); ++leaf)
    properties.set_read_dictionary(leaf, has_text_dictionary(*file->metadata(), leaf));
  reader_ = checked(ParquetReader::Make(arrow::default_memory_pool(), std::move(file), properties));
}

std::vector<std::string> ParquetFile::names() const {
  std::vector<std::string> result;
  for (const auto& column : reader_->manifest().schema_fields) result.push_back(column.field->name());
  return result;
}

int ParquetFile::groups() const { return reader_->num_row_groups(); }

std::size_t ParquetFile::rows_in(int group) const {
  const std::int64_t rows = metadata_of(*reader_).RowGroup(group)->num_rows();
  if (rows < 0 || rows > INT32_MAX)
    throw std::runtime_error(fmt::format("row group {} has {} rows; up to 2^31 can be read", group, rows));
  return std::size_t(rows);
}

std::size_t ParquetFile::bytes_in(int group, int column) const {
  const auto row_group = metadata_of(*reader_).RowGroup(group);
  std::size_t bytes = 0;
  for (const int leaf : leaves_of(reader_->manifest().schema_fields[column]))
    bytes += std::size_t(std::max<std::int64_t>(row_group->ColumnChunk(leaf)->total_uncompressed_size(), 0));
  return bytes;
}

std::shared_ptr<arrow::Field> ParquetFile::field(int column) const {
  const auto& stored = reader_->manifest().schema_fields[column];
  for (const int leaf : leaves_of(stored))
    if (metadata_of(*reader_).schema()->Column(leaf)->logical_type()->is_interval())
      throw std::runtime_error(fmt::format(
          "column {} holds Parquet's INTERVAL, which Arrow cannot read; leave it out with --columns",
          in_quotes(stored.field->name())));
  const auto* leaf = leaf_of(*reader_, column);
  if (leaf == nullptr || leaf->physical_type() != parquet::Type::INT96)
    return stored.field->WithType(plain_type(stored.field->type()));

  std::atomic<bool> needs_nanoseconds = false;
  parallel_for(groups(), [&](std::size_t group) {
    if (needs_nanoseconds) return;
    visit_values<parquet::Int96Type>(*leaf_reader(*reader_, int(group), column),
                                     std::int64_t(rows_in(int(group))),
                                     [&](std::int64_t, const parquet::Int96* value) {
                                       if (value != nullptr && Int96Time(*value).needs_nanoseconds())
                                         needs_nanoseconds.store(true, std::memory_order_relaxed);
                                     });
  });
  const auto* stamp = dynamic_cast<const arrow::TimestampType*>(stored.field->type().get());
  return stored.field->WithType(
      arrow::timestamp(needs_nanoseconds ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO,
                       stamp != nullptr ? stamp->timezone() : ""));
}

bool ParquetFile::all_fit_64_bits(int column, const ArrowType& type) const {
  const int leaf = reader_->manifest().schema_fields[column].column_index;
  std::atomic<bool> all_fit = true;
  parallel_for(groups(), [&](std::size_t group) {
    if (!all_fit || bounds_fit_64_bits(*metadata_of(*reader_).RowGroup(int(group))->ColumnChunk(leaf), type))
      return;
    const auto parts = checked(reader_->GetRecordBatchReader({int(group)}, {leaf}));
    while (const auto part = all_fit ? checked(parts->Next()) : nullptr)
      if (!fits_64_bits(*part->column(0), type)) all_fit = false;
  });
  return all_fit;
}

void ParquetFile::decode(int group, int column, const ArrowType& type, const Field& field,
                         Target& target) const {
  const auto* leaf = leaf_of(*reader_, column);
  const bool has_type =
      leaf != nullptr && reader_->manifest().schema_fields[column].field->type()->Equals(type);
  std::int64_t rows = 0;
  if (leaf != nullptr && leaf->physical_type() == parquet::Type::INT96)
    rows = decode_int96(*leaf_reader(*reader_, group, column), field, target);
  else if (const auto in_place = has_type ? in_place_decoder(field, leaf->physical_type()) : nullptr)
    rows = in_place(*leaf_reader(*reader_, group, column), target);
  else if (field.is_text() && has_spelled_texts(*reader_, group, column))
    rows = decode_each_text(*leaf_reader(*reader_, group, column), target);
  else
    rows = decode_arrays(group, column, type, field, target);
  if (std::size_t(rows) != rows_in(group))
    throw std::runtime_error(
        fmt::format("column {} lacks some rows of row group {}", in_quotes(field.name), group));
}

Summary ParquetFile::summary(int group, int column, const ArrowType& type, const Field& field) const {
  const parquet::arrow::SchemaField& stored = reader_->manifest().schema_fields[column];
  if (!stored.is_leaf()) return {};
  return summary_of_chunk(metadata_of(*reader_), group, stored.column_index, plain_type(stored.field->type()),
                          type, field);
}

std::int64_t ParquetFile::decode_arrays(int group, int column, const ArrowType& type, const Field& field,
                                        Target& target) const {
  const std::vector<int> leaves = leaves_of(reader_->manifest().schema_fields[column]);
  std::int64_t rows = 0;
  const auto append = [&](const std::shared_ptr<arrow::Array>& array) {
    const auto widened = [&] {
      try {
        return cast_array(*array, type);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(fmt::format("column {} must be {} to match the other files, but: {}",
                                             in_quotes(field.name), type->ToString(), error.what()));
      }
    };
    copy_from_arrow(field, plain_type(array->type())->Equals(type) ? *array : *widened(), target, rows);
    rows += array->length();
  };
  if (field.is_text()) {  // in one go, since every part would bring the dictionary again
    const auto table = checked(reader_->ReadRowGroup(group, leaves));
    const arrow::ArrayVector& arrays = table->column(0)->chunks();
    const auto* encoded =
        arrays.empty() ? nullptr : dynamic_cast<const arrow::DictionaryArray*>(arrays[0].get());
    if (encoded != nullptr &&
        !is_as_stored(*encoded, *reader_->parquet_reader()->RowGroup(group)->GetColumnPageReader(leaves[0])))
      return decode_each_text(*leaf_reader(*reader_, group, column), target);
    for (const auto& array : arrays) append(array);
  } else {
    const auto parts = checked(reader_->GetRecordBatchReader({group}, leaves));
    while (const auto part = checked(parts->Next())) append(part->column(0));
  }
  return rows;
}

}  // namespace sennit::app
