#include "table/arrow/columns.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>

#include <cstring>

#include "table/arrow/carried.hpp"
#include "table/arrow/support.hpp"
#include "table/cells/wide_decimal.hpp"

namespace sennit::app {
namespace {

/// Types that have no parameters. Where several share a column type, the first is the one written.
const std::vector<std::pair<ArrowType, ColumnType>>& plain_types() {
  using enum ColumnType;
  static const std::vector<std::pair<ArrowType, ColumnType>> types = {
      {arrow::int8(), int8},       {arrow::int16(), int16},     {arrow::int32(), int32},
      {arrow::int64(), int64},     {arrow::uint8(), uint8},     {arrow::uint16(), uint16},
      {arrow::uint32(), uint32},   {arrow::uint64(), uint64},   {arrow::float32(), float32},
      {arrow::float16(), float32}, {arrow::float64(), float64}, {arrow::boolean(), boolean},
      {arrow::date32(), date},     {arrow::date64(), date},     {arrow::utf8(), text},
      {arrow::binary(), binary},   {arrow::null(), empty},      {arrow::extension::uuid(), uuid}};
  return types;
}

/// Arrow numbers its units from seconds, 0, to nanoseconds, 3.
int scale_of(arrow::TimeUnit::type unit) { return 3 * int(unit); }

/// The type of the values as a column holds them.
ArrowType type_to_arrow(const Field& field) {
  const auto unit = [&] { return arrow::TimeUnit::type(field.scale / 3); };
  if (field.type == ColumnType::timestamp) return arrow::timestamp(unit(), field.time_zone);
  if (field.type == ColumnType::time) return field.scale <= 3 ? arrow::time32(unit()) : arrow::time64(unit());
  if (field.is_decimal())
    return checked(
        arrow::DecimalType::Make(field.precision <= 38 ? arrow::Type::DECIMAL128 : arrow::Type::DECIMAL256,
                                 field.precision, field.scale));
  for (const auto& [type, column_type] : plain_types())
    if (column_type == field.type) return type;
  throw std::logic_error(describe(field) + ", which cannot be written");
}

ArrowType storage_of(const ArrowType& type) {
  const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get());
  return extension != nullptr ? extension->storage_type() : type;
}

std::shared_ptr<arrow::Array> storage_of(const arrow::Array& array) {
  const auto* extended = dynamic_cast<const arrow::ExtensionArray*>(&array);
  return extended != nullptr ? extended->storage() : arrow::MakeArray(array.data());
}

/// The column type that holds values of a plain type, as a field without a name.
Field holder_of(const arrow::DataType& type) {
  for (const auto& [plain, column_type] : plain_types())
    if (plain->Equals(type)) return {.type = column_type};
  if (type.id() == arrow::Type::FIXED_SIZE_BINARY) return {.type = ColumnType::binary};
  if (type.id() == arrow::Type::DURATION) return {.type = ColumnType::int64};
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(&type))
    if (extension->extension_name() == "arrow.json") return {.type = ColumnType::text};
  if (const auto* time = dynamic_cast<const arrow::TimeType*>(&type))
    return {.type = ColumnType::time, .scale = scale_of(time->unit())};
  if (const auto* stamp = dynamic_cast<const arrow::TimestampType*>(&type))
    return {.type = ColumnType::timestamp, .scale = scale_of(stamp->unit()), .time_zone = stamp->timezone()};
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type))
    if (decimal->scale() >= 0 && decimal->scale() <= max_decimal_digits)
      return {.type = ColumnType::decimal, .scale = decimal->scale(), .precision = decimal->precision()};
  return {.type = ColumnType::carried, .note = printable(type.ToString())};
}

template <class From, class To>
void copy_values(const arrow::Array& array, Target& target, std::size_t first) {
  std::copy_n(array.data()->GetValues<From>(1), array.length(), target.values<To>().begin() + first);
}

/// The 64-bit words of each decimal in an array of 128 or 256 bits, the lowest first.
class DecimalWords {
public:
  explicit DecimalWords(std::shared_ptr<arrow::Array> array)
      : array_(std::move(array)),
        words_(array_->type()->byte_width() / 8),
        bytes_(static_cast<const arrow::FixedSizeBinaryArray&>(*array_).raw_values()) {}

  /// Nothing if they do not fit.
  std::optional<std::int64_t> units(std::int64_t row) const {
    for (int i = 1; i < words_; ++i)
      if (word(row, i) != word(row, 0) >> 63)
        return array_->IsNull(row) ? std::optional<std::int64_t>(0) : std::nullopt;
    return word(row, 0);
  }

  std::string integer(std::int64_t row) const {
    if (words_ > 2) return arrow::Decimal256(bytes(row)).ToIntegerString();
    return format_decimal(Int128(word(row, 1)) << 64 | std::uint64_t(word(row, 0)), 0);
  }

private:
  const std::uint8_t* bytes(std::int64_t row) const { return bytes_ + 8 * words_ * row; }

  std::int64_t word(std::int64_t row, int index) const {
    std::int64_t value = 0;
    std::memcpy(&value, bytes(row) + 8 * index, sizeof value);
    return value;
  }

  std::shared_ptr<arrow::Array> array_;
  int words_;
  const std::uint8_t* bytes_;
};

void copy_decimals(const Field& field, const arrow::Array& array, Target& target, std::size_t first) {
  const DecimalWords decimals(cast_array(array, type_to_arrow(field)));
  for (std::int64_t row = 0; row < array.length(); ++row) {
    if (field.type == ColumnType::wide_decimal)
      target.values<std::int32_t>()[first + row] = target.code_of(decimal_key(decimals.integer(row)));
    else if (const auto units = decimals.units(row))
      target.values<std::int64_t>()[first + row] = *units;
    else
      throw std::runtime_error(fmt::format("{} and holds {}, which is more than the file says that it holds",
                                           describe(field),
                                           with_decimal_point(decimals.integer(row), field.scale)));
  }
}

void copy_uuids(const arrow::Array& array, Target& target, std::size_t first) {
  const auto storage = storage_of(array);
  const auto& uuids = static_cast<const arrow::FixedSizeBinaryArray&>(*storage);
  for (std::int64_t row = 0; row < array.length(); ++row)
    target.values<std::int32_t>()[first + row] = target.code_of(format_uuid(uuids.GetView(row)));
}

/// The code of each text, or -1 for a null.
void find_codes(const arrow::Array& array, Target& target, std::span<std::int32_t> codes) {
  const auto general = cast_array(*storage_of(array), arrow::large_binary());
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
  const auto indices = cast_array(*encoded.indices(), arrow::int32());
  const auto* entries = indices->data()->GetValues<std::uint32_t>(1);
  for (std::size_t row = 0; row < codes.size(); ++row) {
    const bool is_entry = entries[row] < entry_codes.size();  // Under a null there may be anything.
    if (!is_entry && indices->IsValid(std::int64_t(row)))
      throw std::runtime_error("it is damaged: a row refers to a text beyond the end of its dictionary");
    codes[row] = is_entry ? entry_codes[entries[row]] : -1;
    if (codes[row] < 0) target.set_null(first + row);
  }
}

void copy_fixed_width(const Field& field, const arrow::Array& array, Target& target, std::size_t first) {
  const bool is_flag = field.type == ColumnType::boolean;
  const bool as_stored =
      array.type_id() == arrow::Type::DURATION || array.type_id() == arrow::Type::TIMESTAMP;
  const auto plain = cast_array(array, is_flag     ? arrow::uint8()
                                       : as_stored ? array.type()
                                                   : type_to_arrow(field));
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

std::shared_ptr<arrow::Buffer> narrowed(const Column& column) {
  const auto values = column.values.as<std::int64_t>();
  return arrow::Buffer::FromVector(std::vector<std::int32_t>(values.begin(), values.end()));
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

std::shared_ptr<arrow::Buffer> uuid_buffer(const Column& column) {
  std::string bytes;
  for (std::size_t row = 0; row < column.rows(); ++row)
    bytes += column.is_null(row) ? std::string(16, '\0') : parse_uuid(column.entry(row)).value();
  return arrow::Buffer::FromString(std::move(bytes));
}

template <class Decimal>
std::shared_ptr<arrow::Buffer> decimal_buffer(const Column& column) {
  std::string bytes(column.rows() * sizeof(Decimal), '\0');
  for (std::size_t row = 0; row < column.rows(); ++row) {
    if (column.is_null(row)) continue;
    const Decimal value = column.dictionary ? checked(Decimal::FromString(integer_of_key(column.entry(row))))
                                            : Decimal(column.values.as<std::int64_t>()[row]);
    std::memcpy(&bytes[row * sizeof value], value.native_endian_bytes(), sizeof value);
  }
  return arrow::Buffer::FromString(std::move(bytes));
}

arrow::BufferVector value_buffers(const Field& field, const Column& column) {
  if (field.type == ColumnType::uuid) return {uuid_buffer(column)};
  if (field.is_text()) return text_buffers(field, column);
  if (field.type == ColumnType::boolean) return {bits_of(column.values)};
  if (field.is_decimal())
    return {field.precision <= 38 ? decimal_buffer<arrow::Decimal128>(column)
                                  : decimal_buffer<arrow::Decimal256>(column)};
  if (field.type == ColumnType::time && field.scale <= 3) return {narrowed(column)};
  return {view_of(column.values)};
}

}  // namespace

ArrowType plain_type(const ArrowType& type) {
  switch (type->id()) {
    case arrow::Type::DICTIONARY:
      return plain_type(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case arrow::Type::LARGE_STRING:
    case arrow::Type::STRING_VIEW: return arrow::utf8();
    case arrow::Type::LARGE_BINARY:
    case arrow::Type::BINARY_VIEW: return arrow::binary();
    default: return type;
  }
}

std::shared_ptr<arrow::Array> cast_array(const arrow::Array& array, const ArrowType& type) {
  if (array.type()->Equals(*type)) return arrow::MakeArray(array.data());
  if (array.type_id() == arrow::Type::NA) return checked(arrow::MakeArrayOfNull(type, array.length()));
  return checked(arrow::compute::Cast(array, type));
}

bool fits_64_bits(const arrow::Array& array, const ArrowType& type) {
  const DecimalWords decimals(cast_array(array, type));
  for (std::int64_t row = 0; row < array.length(); ++row)
    if (!decimals.units(row)) return false;
  return true;
}

Field field_from_arrow(const arrow::Field& field, const std::function<bool(const ArrowType&)>& all_fit) {
  const ArrowType type = plain_type(field.type());
  Field result = holder_of(*type);
  result.name = field.name();
  if (result.is_decimal() &&
      (result.scale > 38 || (result.precision > 18 && !all_fit(type_to_arrow(result)))))
    result.type = ColumnType::wide_decimal;

  // An extension that Arrow does not know, such as pandas' periods, is named in the metadata.
  const bool is_extension = field.HasMetadata() && field.metadata()->Contains("ARROW:extension:name");
  if (is_extension || result.type == ColumnType::carried || !type->Equals(type_to_arrow(result))) {
    const auto original = arrow::field("", type, is_extension ? field.metadata() : nullptr);
    result.arrow_type = checked(arrow::ipc::SerializeSchema(arrow::Schema({original})))->ToString();
  }
  return result;
}

std::shared_ptr<arrow::Field> field_to_arrow(const Field& field) {
  if (field.arrow_type.empty()) return arrow::field(field.name, type_to_arrow(field));
  arrow::io::BufferReader bytes(arrow::Buffer::FromString(field.arrow_type));
  arrow::ipc::DictionaryMemo dictionaries;
  return checked(arrow::ipc::ReadSchema(&bytes, &dictionaries))->fields().at(0)->WithName(field.name);
}

void copy_from_arrow(const Field& field, const arrow::Array& array, Target& target, std::size_t first) {
  if ((first + array.length()) * width_of(field.type) > target.values<std::byte>().size())
    throw std::runtime_error(
        fmt::format("column {} has more rows than the file says", in_quotes(field.name)));
  if (field.is_text() && field.type != ColumnType::uuid) {
    copy_texts(array, target, first);
  } else if (const auto* encoded = dynamic_cast<const arrow::DictionaryType*>(array.type().get())) {
    return copy_from_arrow(field, *cast_array(array, encoded->value_type()), target, first);
  } else if (field.type == ColumnType::uuid) {
    copy_uuids(array, target, first);
  } else if (field.is_decimal()) {
    copy_decimals(field, array, target, first);
  } else if (field.type != ColumnType::empty && field.type != ColumnType::carried) {
    copy_fixed_width(field, array, target, first);
  }
  if (array.data()->MayHaveLogicalNulls())
    for (std::int64_t row = 0; row < array.length(); ++row)
      if (array.IsNull(row)) target.set_null(first + row);
  // This comes last because a null, whose value has just been zeroed, has a place in the array too.
  if (field.type == ColumnType::carried) target.carry(arrow::MakeArray(array.data()), first, array.length());
}

std::shared_ptr<arrow::Array> column_to_arrow(const Field& field, const Column& column) {
  const auto rows = std::int64_t(column.rows());
  if (field.type == ColumnType::carried) return gather_carried(column);
  if (field.type == ColumnType::empty) return std::make_shared<arrow::NullArray>(rows);
  arrow::BufferVector buffers = value_buffers(field, column);
  buffers.insert(buffers.begin(), column.present.empty() ? nullptr : bits_of(column.present));
  auto array = arrow::MakeArray(arrow::ArrayData::Make(type_to_arrow(field), rows, std::move(buffers)));
  if (field.type == ColumnType::text && !array->ValidateFull().ok())
    throw std::runtime_error(
        fmt::format("column {} holds text that is not UTF-8; write CSV, or leave it out with --columns",
                    in_quotes(field.name)));
  if (field.arrow_type.empty()) return array;
  const ArrowType original = field_to_arrow(field)->type();
  const auto data = cast_array(*storage_of(*array), storage_of(original))->data()->Copy();
  data->type = original;
  return arrow::MakeArray(data);
}

}  // namespace sennit::app
