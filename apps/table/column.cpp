#include "table/column.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "table/blocks.hpp"
#include "table/cells/text.hpp"
#include "table/sort_texts.hpp"

namespace sennit::app {
namespace {

template <class T>
Memory gather(const Memory& from, std::span<const std::int64_t> rows) {
  Memory result(rows.size() * sizeof(T));
  const T* values = from.as<T>().data();
  T* taken = result.as<T>().data();
  in_blocks(rows.size(), [&](std::size_t i) { taken[i] = values[rows[i]]; });
  return result;
}

/// `column` with another dictionary, and the code there of each of its own.
Column recoded(const Column& column, std::shared_ptr<const Dictionary> dictionary,
               std::span<const std::int32_t> new_codes) {
  Column result{column.type, Memory(column.values.size()), column.present, std::move(dictionary)};
  const auto from = column.values.as<const std::int32_t>();
  const auto to = result.values.as<std::int32_t>();
  in_blocks(from.size(), [&](std::size_t row) { to[row] = column.is_null(row) ? 0 : new_codes[from[row]]; });
  return result;
}

}  // namespace

std::string type_name(const Field& field) {
  constexpr std::array names = {"int8",    "int16",   "int32",   "int64",   "uint8",   "uint16",    "uint32",
                                "uint64",  "float32", "float64", "boolean", "date",    "timestamp", "time",
                                "decimal", "text",    "binary",  "empty",   "decimal", "UUID"};
  const char* name = field.type == ColumnType::carried ? field.note.c_str() : names[std::size_t(field.type)];
  if (field.is_decimal()) return fmt::format("{}({}, {})", name, field.precision, field.scale);
  return field.scale == 0 ? name : fmt::format("{}({})", name, field.scale);
}

std::string describe(const Field& field) {
  const std::string reason = field.is_text() && !field.note.empty() ? ", because " + field.note : "";
  return fmt::format("column {} is {}{}", in_quotes(field.name), type_name(field), reason);
}

std::int32_t Dictionary::add(std::string_view text) {
  bytes += text;
  offsets.push_back(std::int64_t(bytes.size()));
  return std::int32_t(size() - 1);
}

void Dictionary::append(const Dictionary& other) {
  const std::int64_t start = offsets.back();
  bytes += other.bytes;
  for (const std::int64_t end : std::span(other.offsets).subspan(1)) offsets.push_back(start + end);
}

Memory flags_to_bitmap(const Memory& flags) {
  Memory bitmap((flags.size() + 31) / 32 * 4);
  std::memset(bitmap.data(), 0, bitmap.size());
  const std::size_t whole_bytes = flags.size() / 8;
  for (std::size_t byte = 0; byte < whole_bytes; ++byte) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, flags.data() + 8 * byte, 8);
    bitmap.data()[byte] = std::byte(eight * gather_eight_flags >> 56);
  }
  for (std::size_t row = 8 * whole_bytes; row < flags.size(); ++row)
    bitmap.data()[row / 8] |= flags.data()[row] << row % 8;
  return bitmap;
}

Memory bitmap_to_flags(std::span<const std::uint32_t> bitmap, std::size_t rows) {
  Memory flags(rows);
  for (std::size_t row = 0; row < rows; ++row)
    flags.data()[row] = std::byte(bitmap[row / 32] >> row % 32 & 1);
  return flags;
}

Column concatenated(ColumnType type, std::span<const Column> parts) {
  std::size_t rows = 0;
  for (const Column& part : parts) rows += part.rows();
  const bool has_nulls = std::ranges::any_of(parts, [](const Column& part) { return !part.present.empty(); });
  Column whole{type, Memory(rows * width_of(type)), has_nulls ? Memory(rows) : Memory()};
  const auto texts = std::make_shared<Dictionary>();
  std::size_t first = 0;
  for (const Column& part : parts) {
    const Column place = whole.slice(std::exchange(first, first + part.rows()), part.rows());
    std::ranges::copy(part.values.as<std::byte>(), place.values.data());
    for (std::size_t row = 0; row < place.present.size(); ++row)
      place.present.data()[row] = std::byte(!part.is_null(row));
    if (!part.dictionary) continue;
    for (std::int32_t& code : place.values.as<std::int32_t>()) code += std::int32_t(texts->size());
    texts->append(*part.dictionary);
    whole.dictionary = texts;
  }
  return whole;
}

Column Column::slice(std::size_t first, std::size_t count) const {
  const std::size_t width = width_of(type);
  return {type, values.slice(first * width, count * width),
          present.empty() ? present : present.slice(first, count), dictionary, arrays};
}

Column Column::take(std::span<const std::int64_t> chosen) const {
  return {type, with_storage(type, [&]<class T>(T) { return gather<T>(values, chosen); }),
          present.empty() ? present : gather<std::uint8_t>(present, chosen), dictionary, arrays};
}

Column Column::with_sorted_dictionary() const {
  if (!dictionary || dictionary->size() == 0) return *this;
  const auto sorted = std::make_shared<Dictionary>();
  const std::vector<std::int32_t> new_codes = sort_texts(*dictionary, *sorted);
  return recoded(*this, sorted, new_codes);
}

Column Column::ranked_among(std::span<const std::string_view> marks) const {
  std::vector<std::optional<std::string_view>> examples(2 * marks.size() + 1);
  for (std::size_t i = 0; i < marks.size(); ++i) examples[2 * i + 1] = marks[i];
  std::vector<std::int32_t> new_codes(dictionary->size());
  in_blocks(new_codes.size(), [&](std::size_t code) {
    new_codes[code] = std::int32_t(rank_among(marks, (*dictionary)[code]));
  });
  for (std::size_t code = 0; code < new_codes.size(); ++code)
    if (!examples[new_codes[code]]) examples[new_codes[code]] = (*dictionary)[code];
  const auto sorted = std::make_shared<Dictionary>();
  std::vector<std::int32_t> code_of_rank(examples.size());
  for (std::size_t rank = 0; rank < examples.size(); ++rank)
    if (examples[rank]) code_of_rank[rank] = sorted->add(*examples[rank]);
  for (std::int32_t& code : new_codes) code = code_of_rank[code];
  return recoded(*this, sorted, new_codes);
}

Column Column::without_unused_texts() const {
  if (!dictionary) return *this;
  const auto used = std::make_shared<Dictionary>();
  std::vector<std::int32_t> new_codes(dictionary->size(), -1);
  const auto codes = values.as<const std::int32_t>();
  for (std::size_t row = 0; row < codes.size(); ++row)
    if (!is_null(row) && new_codes[codes[row]] < 0) new_codes[codes[row]] = used->add(entry(row));
  return recoded(*this, used, new_codes);
}

}  // namespace sennit::app
