#include <arrow/array/array_base.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>

#include <algorithm>
#include <array>

#include "table/arrow_columns.hpp"
#include "table/arrow_support.hpp"

namespace sennit::app {
namespace {

/// A file's bytes, for Arrow to read without copying them.
class FileBuffer final : public arrow::Buffer {
public:
  explicit FileBuffer(const Memory& bytes) : arrow::Buffer(bytes.text()), bytes_(bytes) {}

private:
  Memory bytes_;
};

std::shared_ptr<arrow::io::BufferReader> reader_of(const Memory& bytes) {
  return std::make_shared<arrow::io::BufferReader>(std::make_shared<FileBuffer>(bytes));
}

/// Arrow's file and stream formats.
class IpcSource final : public TypedSource {
public:
  explicit IpcSource(Memory bytes) : bytes_(std::move(bytes)) {
    const Reader reader = open({});
    for (const auto& field : reader.schema->fields()) fields_.push_back(field_from_arrow(*field));
  }

  Pieces read(std::span<const std::size_t> columns) override {
    // Arrow returns columns in the file's order, and takes "none" to mean "all".
    std::vector<int> included(columns.begin(), columns.end());
    std::sort(included.begin(), included.end());
    if (included.empty() && !fields_.empty()) included.push_back(0);
    return [this, chosen = std::vector(columns.begin(), columns.end()), included,
            next_batch = open(included).next_batch,
            rest = std::shared_ptr<arrow::RecordBatch>()]() mutable -> std::optional<Piece> {
      while (!rest || rest->num_rows() == 0) {
        rest = next_batch();
        if (!rest) return std::nullopt;
        check(rest->ValidateFull());  // Nothing has yet checked that offsets stay inside the file.
      }
      Piece piece{std::min<std::size_t>(rest->num_rows(), piece_rows)};
      for (std::size_t i = 0; i < chosen.size(); ++i) {
        const auto place =
            std::lower_bound(included.begin(), included.end(), int(chosen[i])) - included.begin();
        piece.tasks.emplace_back(
            [&field = fields_[chosen[i]], i, array = rest->column(int(place))->Slice(0, piece.rows)](
                std::span<Target> targets) { copy_from_arrow(field, *array, targets[i], 0); });
      }
      rest = rest->Slice(piece.rows);
      return piece;
    };
  }

private:
  struct Reader {
    std::shared_ptr<arrow::Schema> schema;
    std::function<std::shared_ptr<arrow::RecordBatch>()> next_batch;  ///< null at the end
  };

  Reader open(const std::vector<int>& included) const {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.included_fields = included;
    if (!bytes_.text().starts_with("ARROW1")) {
      const auto stream = checked(arrow::ipc::RecordBatchStreamReader::Open(reader_of(bytes_), options));
      return {stream->schema(), [stream] { return checked(stream->Next()); }};
    }
    if (!bytes_.text().ends_with("ARROW1"))
      throw std::runtime_error("it is an Arrow file that is truncated or damaged");
    const auto file = checked(arrow::ipc::RecordBatchFileReader::Open(reader_of(bytes_), options));
    return {file->schema(), [file, next = 0]() mutable {
              return next < file->num_record_batches() ? checked(file->ReadRecordBatch(next++)) : nullptr;
            }};
  }

  Memory bytes_;
};

/// Whether a column holds texts that Arrow can hand over as a dictionary, which saves spelling out every row.
bool has_text_dictionary(const parquet::FileMetaData& metadata, int leaf) {
  if (metadata.schema()->Column(leaf)->physical_type() != parquet::Type::BYTE_ARRAY) return false;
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
  if (field.is_text() || width_of(field.type) != std::size_t(parquet::GetTypeByteSize(stored)))
    return nullptr;
  switch (stored) {
    case parquet::Type::INT32: return decode_in_place<parquet::Int32Type>;
    case parquet::Type::INT64: return decode_in_place<parquet::Int64Type>;
    case parquet::Type::FLOAT: return decode_in_place<parquet::FloatType>;
    case parquet::Type::DOUBLE: return decode_in_place<parquet::DoubleType>;
    default: return nullptr;
  }
}

/// Each column of each row group is a task of its own.
class ParquetSource final : public TypedSource {
public:
  explicit ParquetSource(const Memory& bytes) {
    if (!bytes.text().ends_with("PAR1"))
      throw std::runtime_error("it is a Parquet file that is truncated or damaged");
    parquet::ReaderProperties file_properties;
    file_properties.set_page_checksum_verification(true);
    auto file = parquet::ParquetFileReader::Open(reader_of(bytes), file_properties);
    metadata_ = file->metadata();

    parquet::ArrowReaderProperties properties(false);
    properties.set_pre_buffer(false);
    properties.set_batch_size(1 << 15);  // so that values are still in the cache when they are copied
    for (int leaf = 0; leaf < metadata_->num_columns(); ++leaf)
      properties.set_read_dictionary(leaf, has_text_dictionary(*metadata_, leaf));
    reader_ =
        checked(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(file), properties));
    for (const auto& column : reader_->manifest().schema_fields)
      fields_.push_back(field_from_arrow(*column.field));
  }

  Pieces read(std::span<const std::size_t> columns) override {
    return [this, chosen = std::vector(columns.begin(), columns.end()),
            next = 0]() mutable -> std::optional<Piece> {
      if (next == metadata_->num_row_groups()) return std::nullopt;
      const int group = next++;
      const std::int64_t rows = metadata_->RowGroup(group)->num_rows();
      if (rows < 0 || rows > INT32_MAX)
        throw std::runtime_error(
            fmt::format("row group {} has {} rows; up to 2^31 can be read", group, rows));
      Piece piece{std::size_t(rows)};
      for (std::size_t i = 0; i < chosen.size() && rows > 0; ++i)
        piece.tasks.emplace_back([this, group, rows, i, column = chosen[i]](std::span<Target> targets) {
          if (decode(group, column, targets[i]) != rows)
            throw std::runtime_error(fmt::format("column {} lacks some rows of row group {}",
                                                 in_quotes(fields_[column].name), group));
        });
      return piece;
    };
  }

private:
  /// Returns the number of rows.
  std::int64_t decode(int group, std::size_t column, Target& target) const {
    const std::vector leaf = {reader_->manifest().schema_fields[column].column_index};
    const Field& field = fields_[column];
    if (const auto in_place = in_place_decoder(field, metadata_->schema()->Column(leaf[0])->physical_type()))
      return in_place(*reader_->parquet_reader()->RowGroup(group)->Column(leaf[0]), target);

    std::int64_t rows = 0;
    const auto append = [&](const arrow::Array& array) {
      copy_from_arrow(field, array, target, rows);
      rows += array.length();
    };
    if (field.is_text()) {  // in one go, since every part would bring the dictionary again
      const auto table = checked(reader_->ReadRowGroup(group, leaf));
      for (const auto& array : table->column(0)->chunks()) append(*array);
    } else {
      const auto parts = checked(reader_->GetRecordBatchReader({group}, leaf));
      while (const auto part = checked(parts->Next())) append(*part->column(0));
    }
    return rows;
  }

  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
};

}  // namespace

std::unique_ptr<Source> open_arrow_ipc(Memory bytes) { return std::make_unique<IpcSource>(std::move(bytes)); }
std::unique_ptr<Source> open_parquet(const Memory& bytes) { return std::make_unique<ParquetSource>(bytes); }

}  // namespace sennit::app
