#pragma once

#include <arrow/type_fwd.h>

#include "table/sources/source.hpp"

// Columns to and from Arrow's types and arrays.
namespace sennit::app {

using ArrowType = std::shared_ptr<arrow::DataType>;

/// `type`, less what only says how its values are laid out: dictionaries, views and wide offsets.
ArrowType plain_type(const ArrowType& type);
/// Throws if a value would change.
std::shared_ptr<arrow::Array> cast_array(const arrow::Array& array, const ArrowType& type);
/// Whether each value, as a decimal of `type`, has units that fit 64 bits.
bool fits_64_bits(const arrow::Array& array, const ArrowType& type);

/// Of a decimal that may be wide, `all_fit` is asked whether all of the column `fits_64_bits`.
Field field_from_arrow(const arrow::Field& field, const std::function<bool(const ArrowType&)>& all_fit);
std::shared_ptr<arrow::Field> field_to_arrow(const Field& field);

/// Copies an array of type `field` into `target`, from row `first` on.
void copy_from_arrow(const Field& field, const arrow::Array& array, Target& target, std::size_t first);
/// An array of the type of `field_to_arrow`. It may point into `column`, which must have rows.
std::shared_ptr<arrow::Array> column_to_arrow(const Field& field, const Column& column);

}  // namespace sennit::app
