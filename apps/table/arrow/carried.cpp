#include "table/arrow/carried.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/extension/uuid.h>
#include <arrow/scalar.h>
#include <fmt/core.h>

#include "table/arrow/columns.hpp"
#include "table/arrow/support.hpp"
#include "table/cells/text.hpp"

namespace sennit::app {
namespace {

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    if (static_cast<unsigned char>(c) < ' ')
      out += fmt::format("\\u{:04x}", int(c));
    else
      out += c;
  }
  out += '"';
}

/// Arrow spells only the years that have four digits.
std::string spelled_scalar(const arrow::Scalar& value) {
  std::string text;
  if (const auto* date = dynamic_cast<const arrow::Date32Scalar*>(&value)) {
    append_date(text, date->value);
  } else if (const auto* stamp = dynamic_cast<const arrow::TimestampScalar*>(&value)) {
    append_timestamp(text, stamp->value, field_from_arrow(arrow::Field("", value.type), {}));
  } else {
    text = value.ToString();
  }
  return text;
}

void append_json(std::string& out, const arrow::Scalar& value);

/// A map is a list of structures, each with a key and a value.
void append_json_list(std::string& out, const arrow::Array& items) {
  out += '[';
  for (std::int64_t i = 0; i < items.length(); ++i) {
    if (i > 0) out += ',';
    append_json(out, *checked(items.GetScalar(i)));
  }
  out += ']';
}

void append_json_object(std::string& out, const arrow::StructScalar& members) {
  out += '{';
  for (int i = 0; i < members.type->num_fields(); ++i) {
    if (i > 0) out += ',';
    append_json_string(out, members.type->field(i)->name());
    out += ':';
    append_json(out, *members.value[i]);
  }
  out += '}';
}

void append_json(std::string& out, const arrow::Scalar& value) {
  const arrow::Type::type type = value.type->id();
  if (!value.is_valid) {
    out += "null";
  } else if (const auto* list = dynamic_cast<const arrow::BaseListScalar*>(&value)) {
    append_json_list(out, *list->value);
  } else if (const auto* members = dynamic_cast<const arrow::StructScalar*>(&value)) {
    append_json_object(out, *members);
  } else if (const auto* encoded = dynamic_cast<const arrow::DictionaryScalar*>(&value)) {
    append_json(out, *checked(encoded->GetEncodedValue()));
  } else if (const auto* run = dynamic_cast<const arrow::RunEndEncodedScalar*>(&value)) {
    append_json(out, *run->value);
  } else if (const auto* choice = dynamic_cast<const arrow::UnionScalar*>(&value)) {
    append_json(out, *choice->child_value());
  } else if (const auto* extended = dynamic_cast<const arrow::ExtensionScalar*>(&value)) {
    if (value.type->Equals(arrow::extension::uuid()))
      append_json_string(out,
                         format_uuid(static_cast<const arrow::BaseBinaryScalar&>(*extended->value).view()));
    else
      append_json(out, *extended->value);
  } else if (const auto* bytes = dynamic_cast<const arrow::BaseBinaryScalar*>(&value)) {
    append_json_string(out, is_plain_text(bytes->view()) ? bytes->view() : printable(bytes->view()));
  } else {
    const std::string text = spelled_scalar(value);
    const bool is_number = arrow::is_numeric(type) || arrow::is_decimal(type);
    if (type == arrow::Type::BOOL || (is_number && text.find('n') == std::string::npos))  // not nan or inf
      out += text;
    else
      append_json_string(out, text);
  }
}

}  // namespace

// Arrow's Take has no kernel for some types, string views among them, so runs of rows are joined instead.
std::shared_ptr<arrow::Array> gather_carried(const Column& column) {
  const auto rows = column.values.as<std::int32_t>();
  arrow::ArrayVector runs;
  std::size_t array = 0;
  std::int64_t start = 0;  // of that array
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    if (rows[first] < start) array = start = 0;
    while (rows[first] >= start + column.arrays[array]->length()) start += column.arrays[array++]->length();
    const std::int64_t limit = start + column.arrays[array]->length();
    end = first + 1;
    while (end < rows.size() && rows[end] == rows[end - 1] + 1 && rows[end] < limit) ++end;
    runs.push_back(column.arrays[array]->Slice(rows[first] - start, std::int64_t(end - first)));
  }
  return runs.size() == 1 ? runs.front() : checked(arrow::Concatenate(runs));
}

Column carried_as_json(const Column& column) {
  const auto array = gather_carried(column);
  const auto texts = std::make_shared<Dictionary>();
  Column result{ColumnType::text, Memory(column.values.size()), column.present, texts};
  for (std::int64_t row = 0; row < array->length(); ++row) {
    std::string json;
    append_json(json, *checked(array->GetScalar(row)));
    result.values.as<std::int32_t>()[row] = texts->add(json);
  }
  return result;
}

}  // namespace sennit::app
