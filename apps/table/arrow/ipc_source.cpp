#include <arrow/array/array_base.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <map>

#include "table/arrow/columns.hpp"
#include "table/arrow/support.hpp"

namespace sennit::app {
namespace {

/// Arrow's file and stream formats.
class IpcSource final : public Source {
public:
  explicit IpcSource(Memory bytes) : bytes_(std::move(bytes)), schema_(open({}).schema) {}

  std::vector<std::string> names() const override { return schema_->field_names(); }

  std::vector<Field> fields(std::span<const std::size_t> columns) override {
    std::vector<Field> result;
    for (const std::size_t column : columns) {
      const auto fits = [&](const ArrowType& type) { return all_fit_64_bits(int(column), type); };
      if (!fields_.contains(column)) fields_[column] = field_from_arrow(*schema_->field(int(column)), fits);
      result.push_back(fields_.at(column));
    }
    return result;
  }

  Pieces read(std::span<const std::size_t> columns) override {
    // Arrow returns columns in the file's order, and takes "none" to mean "all".
    std::vector<int> included(columns.begin(), columns.end());
    std::sort(included.begin(), included.end());
    if (included.empty() && schema_->num_fields() > 0) included.push_back(0);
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
        const Field& field = fields_.at(chosen[i]);
        const auto array = rest->column(int(place))->Slice(0, piece.rows);
        if (field.has_dictionary())  // A slice has the buffers of the whole batch.
          piece.bytes +=
              arrow::util::TotalBufferSize(*array) * piece.rows / (array->offset() + rest->num_rows());
        piece.tasks.emplace_back(
            [&field, i, array](std::span<Target> targets) { copy_from_arrow(field, *array, targets[i], 0); });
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

  bool all_fit_64_bits(int column, const ArrowType& type) const {
    const Reader reader = open({column});
    while (const auto batch = reader.next_batch()) {
      check(batch->ValidateFull());
      if (!fits_64_bits(*batch->column(0), type)) return false;
    }
    return true;
  }

  Memory bytes_;
  std::shared_ptr<arrow::Schema> schema_;
  std::map<std::size_t, Field> fields_;  ///< those asked for so far
};

}  // namespace

std::unique_ptr<Source> open_arrow_ipc(Memory bytes) { return std::make_unique<IpcSource>(std::move(bytes)); }

}  // namespace sennit::app
