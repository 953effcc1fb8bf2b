#pragma once

#include "table/arrow/columns.hpp"

namespace parquet::arrow {
class FileReader;
}

namespace sennit::app {

/// One Parquet file. Columns of row groups may be decoded at the same time.
class ParquetFile {
public:
  explicit ParquetFile(const Memory& bytes);

  std::vector<std::string> names() const;
  int groups() const;
  std::size_t rows_in(int group) const;
  /// Before compression.
  std::size_t bytes_in(int group, int column) const;
  /// With a `plain_type`. For INT96, whose unit follows from its values, this reads the column.
  std::shared_ptr<arrow::Field> field(int column) const;
  /// Whether all of a column's values fit 64 bits, as decimals of `type`.
  bool all_fit_64_bits(int column, const ArrowType& type) const;
  /// `type` is the one that the column has in the whole table, and `field` follows from it.
  void decode(int group, int column, const ArrowType& type, const Field& field, Target& target) const;
  /// From the row group's statistics, as far as it has any that can be trusted.
  Summary summary(int group, int column, const ArrowType& type, const Field& field) const;

private:
  std::int64_t decode_arrays(int group, int column, const ArrowType& type, const Field& field,
                             Target& target) const;

  std::shared_ptr<parquet::arrow::FileReader> reader_;
};

}  // namespace sennit::app
