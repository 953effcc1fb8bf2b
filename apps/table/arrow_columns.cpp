#include "table/arrow_columns.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <cstring>

#include "table/arrow_support.hpp"

namespace sennit::app {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;

/// Types that have no parameters. Where several share a column type, the first is the one written.
const std::vector<std::pair<ArrowType, ColumnType>>& plain_types() {
  using enum ColumnType;
  static const std::vector<std::pair<ArrowType, ColumnType>> types = {
      {arrow::int8(), int8},           {arrow::int16(), int16},        {arrow::int32(), int32},
      {arrow::int64(), int64},         {arrow::uint8(), uint8},        {arrow::uint16(), uint16},
      {arrow::uint32(), uint32},       {arrow::uint64(), uint64},      {arrow::float32(), float32},
      {arrow::float16(), float32},     {arrow::float64(), float64},    {arrow::boolean(), boolean},
      {arrow::date32(), date},         {arrow::date64(), date},        {arrow::utf8(), text},
      {arrow::large_utf8(), text},     {arrow::utf8_view(), text},     {arrow::binary(), binary},
      {arrow::large_binary(), binary}, {arrow::binary_view(), binary}, {arrow::null(), empty}};
  return types;
}

/// Arrow numbers its units from seconds, 0, to nanoseconds, 3.
int scale_of(arrow::TimeUnit::type unit) { return 3 * int(unit); }

ArrowType type_to_arrow(const Field& field) {
  const auto unit = [&] { return arrow::TimeUnit::type(field.scale / 3); };
  if (field.type == ColumnType::timestamp) return arrow::timestamp(unit(), field.time_zone);
  if (field.type == ColumnType::time) return field.scale <= 3 ? arrow::time32(unit()) : arrow::time64(unit());
  if (field.type == ColumnType::decimal)
    return checked(arrow::Decimal128Type::Make(field.precision, field.scale));
  for (const auto& [type, column_type] : plain_types())
    if (column_type == field.type) return type;
  throw std::logic_error(describe(field) + ", which cannot be written");
}

std::shared_ptr<arrow::Array> cast(const arrow::Array& array, const ArrowType& type) {
  if (array.type()->Equals(*type)) return arrow::MakeArray(array.data());
  return checked(arrow::compute::Cast(array, type));
}

template <class From, class To>
void copy_values(const arrow::Array& array, Target& target, std::size_t first) {
  std::copy_n(array.data()->GetValues<From>(1), array.length(), target.values<To>().begin() + first);
}

void copy_decimals(const Field& field, const arrow::Array& array, Target& target, std::size_t first) {
  const auto wide = cast(array, type_to_arrow(field));
  const auto& decimals = static_cast<const arrow::Decimal128Array&>(*wide);
  for (std::int64_t row = 0; row < array.length(); ++row) {
    Int128 units = 0;
    if (decimals.IsValid(row)) std::memcpy(&units, decimals.GetValue(row), sizeof units);
    if (units != std::int64_t(units))
      throw std::runtime_error(
          fmt::format("{} and holds {}, but only decimals of up to 18 digits can be read", describe(field),
                      format_decimal(units, field.scale)));
    target.values<std::int64_t>()[first + row] = std::int64_t(units);
  }
}

/// The code of each text, or -1 for a null.
void find_codes(const arrow::Array& array, Target& target, std::span<std::int32_t> codes) {
  const auto general = cast(array, arrow::large_binary());
  const auto& texts = static_cast<const arrow::LargeBinaryArray&>(*general);
  for (std::int64_t row = 0; row < texts.length(); ++row)
    codes[row] = texts.IsNull(row) ? -1 : target.code_of(texts.GetView(row));
}

void copy_texts(const arrow::Array& array, Target& target, std::size_t first) {
  const auto codes = target.values<std::int32_t>().subspan(first, array.length());
  if (array.type_id() != arrow::Type::DICTIONARY) return find_codes(array, target, codes);

  const auto& encoded = static_cast<const arrow::DictionaryArray&>(array);
  std::vector<std::int32_t> entry_codes(encoded.dictionary()->length());
  find_codes(*encoded.dictionary(), target, entry_codes);
  const auto indices = cast(*encoded.indices(), arrow::int32());
  const auto* entries = indices->data()->GetValues<std::uint32_t>(1);
  for (std::size_t row = 0; row < codes.size(); ++row) {
    codes[row] =
        entries[row] < entry_codes.size() ? entry_codes[entries[row]] : -1;  // under a null, anything
    if (codes[row] < 0) target.set_null(first + row);
  }
}

void copy_fixed_width(const Field& field, const arrow::Array& array, Target& target, std::size_t first) {
  const bool is_flag = field.type == ColumnType::boolean;
  const bool as_stored =
      array.type_id() == arrow::Type::DURATION || array.type_id() == arrow::Type::TIMESTAMP;
  const auto plain = cast(array, is_flag ? arrow::uint8() : as_stored ? array.type() : type_to_arrow(field));
  if (plain->type_id() == arrow::Type::TIME32)
    return copy_values<std::int32_t, std::int64_t>(*plain, target, first);
  with_storage(field.type, [&]<class T>(T) { copy_values<T, T>(*plain, target, first); });
}

std::shared_ptr<arrow::Buffer> view_of(const Memory& memory) {
  return std::make_shared<arrow::Buffer>(memory.text());
}

std::shared_ptr<arrow::Buffer> bits_of(const Memory& flags) {
  return arrow::Buffer::FromString(std::string(flags_to_bitmap(flags).text()));
}

template <class To>
std::shared_ptr<arrow::Buffer> converted(const Column& column) {
  const auto values = column.values.as<std::int64_t>();
  return arrow::Buffer::FromVector(std::vector<To>(values.begin(), values.end()));
}

arrow::BufferVector text_buffers(const Field& field, const Column& column) {
  std::string bytes;
  std::vector<std::int32_t> offsets = {0};
  for (std::size_t row = 0; row < column.rows(); ++row) {
    if (!column.is_null(row)) append_value(bytes, field, column, row);
    if (bytes.size() > std::size_t(INT32_MAX))
      throw std::runtime_error(
          fmt::format("column {} has over 2 GB of text in one batch; pass a smaller --batch-rows",
                      in_quotes(field.name)));
    offsets.push_back(std::int32_t(bytes.size()));
  }
  return {arrow::Buffer::FromVector(std::move(offsets)), arrow::Buffer::FromString(std::move(bytes))};
}

arrow::BufferVector value_buffers(const Field& field, const Column& column) {
  if (field.is_text()) return text_buffers(field, column);
  if (field.type == ColumnType::boolean) return {bits_of(column.values)};
  if (field.type == ColumnType::decimal) return {converted<Int128>(column)};
  if (field.type == ColumnType::time && field.scale <= 3) return {converted<std::int32_t>(column)};
  return {view_of(column.values)};
}

}  // namespace

Field field_from_arrow(const arrow::Field& field) {
  const arrow::DataType* type = field.type().get();
  if (const auto* encoded = dynamic_cast<const arrow::DictionaryType*>(type))
    type = encoded->value_type().get();
  const std::string& name = field.name();
  for (const auto& [plain, column_type] : plain_types())
    if (plain->id() == type->id()) return {name, column_type};
  if (type->id() == arrow::Type::FIXED_SIZE_BINARY) return {name, ColumnType::binary};
  if (type->id() == arrow::Type::DURATION) return {name, ColumnType::int64};
  if (const auto* time = dynamic_cast<const arrow::TimeType*>(type))
    return {name, ColumnType::time, scale_of(time->unit())};
  if (const auto* stamp = dynamic_cast<const arrow::TimestampType*>(type))
    return {.name = name,
            .type = ColumnType::timestamp,
            .scale = scale_of(stamp->unit()),
            .time_zone = stamp->timezone()};
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(type))
    if (decimal->scale() >= 0 && decimal->scale() <= 38)
      return {name, ColumnType::decimal, decimal->scale(), std::min(decimal->precision(), 38)};
  return {.name = name, .type = ColumnType::unsupported, .note = printable(type->ToString())};
}

std::shared_ptr<arrow::Field> field_to_arrow(const Field& field) {
  return arrow::field(field.name, type_to_arrow(field));
}

void copy_from_arrow(const Field& field, const arrow::Array& array, Target& target, std::size_t first) {
  if ((first + array.length()) * width_of(field.type) > target.values<std::byte>().size())
    throw std::runtime_error(
        fmt::format("column {} has more rows than the file says", in_quotes(field.name)));
  if (field.is_text()) {
    copy_texts(array, target, first);
  } else if (const auto* encoded = dynamic_cast<const arrow::DictionaryType*>(array.type().get())) {
    return copy_from_arrow(field, *cast(array, encoded->value_type()), target, first);
  } else if (field.type == ColumnType::decimal) {
    copy_decimals(field, array, target, first);
  } else if (field.type != ColumnType::empty) {
    copy_fixed_width(field, array, target, first);
  }
  if (array.null_count() == 0) return;
  for (std::int64_t row = 0; row < array.length(); ++row)
    if (array.IsNull(row)) target.set_null(first + row);
}

std::shared_ptr<arrow::Array> column_to_arrow(const Field& field, const Column& column) {
  const auto rows = std::int64_t(column.rows());
  if (field.type == ColumnType::empty) return std::make_shared<arrow::NullArray>(rows);
  arrow::BufferVector buffers = value_buffers(field, column);
  buffers.insert(buffers.begin(), column.present.empty() ? nullptr : bits_of(column.present));
  auto array = arrow::MakeArray(arrow::ArrayData::Make(type_to_arrow(field), rows, std::move(buffers)));
  if (field.type == ColumnType::text && !array->ValidateFull().ok())
    throw std::runtime_error(
        fmt::format("column {} holds text that is not UTF-8; save the input as UTF-8, or write CSV",
                    in_quotes(field.name)));
  return array;
}

}  // namespace sennit::app
