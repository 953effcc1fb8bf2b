#pragma once

#include <arrow/type_fwd.h>

#include "table/source.hpp"

// Columns to and from Arrow's types and arrays.
namespace sennit::app {

Field field_from_arrow(const arrow::Field& field);
std::shared_ptr<arrow::Field> field_to_arrow(const Field& field);

/// Copies an array of type `field` into `target`, from row `first` on.
void copy_from_arrow(const Field& field, const arrow::Array& array, Target& target, std::size_t first);
/// The array may point into `column`.
std::shared_ptr<arrow::Array> column_to_arrow(const Field& field, const Column& column);

}  // namespace sennit::app
