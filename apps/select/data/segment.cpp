#include "select/data/segment.hpp"

#include <algorithm>

#include "common/parallel.hpp"
#include "select/packed/rounded.hpp"
#include "select/scan/bitmaps.hpp"
#include "select/scan/condition.hpp"

namespace sennit::app {

void Segment::add(std::size_t column, const Field& field, const Column& host) {
  entries_[column] = {field, host};
}

void Segment::add(std::size_t column, const Field& field, PackedColumn packed,
                  std::shared_ptr<const Dictionary> dictionary, std::optional<int> digits) {
  entries_[column] = {
      .field = field, .packed = std::move(packed), .dictionary = std::move(dictionary), .digits = digits};
}

void Segment::add(std::size_t column, const Field& field, PlainColumn plain,
                  std::shared_ptr<const Dictionary> dictionary) {
  entries_[column] = {.field = field, .plain = std::move(plain), .dictionary = std::move(dictionary)};
}

const std::shared_ptr<const Dictionary>& Segment::dictionary(std::size_t column) {
  Entry& entry = entries_.at(column);
  if (entry.field.has_dictionary() && !entry.dictionary) {
    entry.host = entry.host->with_sorted_dictionary();
    entry.dictionary = entry.host->dictionary;
  }
  return entry.dictionary;
}

const PlainColumn& Segment::plain(std::size_t column) {
  Entry& entry = entries_.at(column);
  if (entry.plain) return *entry.plain;
  if (entry.all_rows) return entry.plain.emplace(gather(stream_, *entry.all_rows, chosen_));
  if (!entry.host) {
    const ColumnValues values =
        chosen_.empty() ? unpack(stream_, *entry.packed) : unpack(stream_, *entry.packed, chosen_);
    return entry.plain.emplace(as_plain(entry, values));
  }
  dictionary(column);
  return entry.plain.emplace(upload(*entry.host));
}

PlainColumn Segment::as_plain(const Entry& entry, const ColumnValues& values) const {
  const ColumnType type = entry.field.type;
  return {type, entry.digits ? floats_of_counts(stream_, type, *entry.digits, values.bytes) : values.bytes,
          values.present};
}

PlainColumn Segment::upload(const Column& host) {
  const Device device = stream_.device();
  const Memory present = flags_to_bitmap(host.present);
  return {host.type, Buffer<u8>::view(device, host.values.as<const u8>()),
          Buffer<u32>(device, present.as<const u32>())};
}

Segment::Coded Segment::in_any_order(std::size_t column) {
  const Entry& entry = entries_.at(column);
  if (!entry.field.has_dictionary()) return {plain(column), nullptr};
  if (entry.dictionary && i64(entry.dictionary->size()) <= rows_) return {plain(column), entry.dictionary};
  const Column host = entry.dictionary ? on_host(column).without_unused_texts() : *entry.host;
  viewed_.push_back(host.values);
  return {upload(host), host.dictionary};
}

const PackedColumn& Segment::pack(std::size_t column, const PackOptions& options) {
  Entry& entry = entries_.at(column);
  if (entry.packed && options.bits == 0) return *entry.packed;
  const PlainColumn& values = plain(column);
  entry.packed =
      sennit::pack(stream_, ColumnValues{value_type(values.type), values.bytes, values.present}, options);
  entry.plain.reset();
  entry.digits.reset();
  return *entry.packed;
}

const PackedColumn& Segment::pack_tightly(std::size_t column, const PackOptions& options) {
  Entry& entry = entries_.at(column);
  const auto rounded =
      entry.field.is_floating() ? as_rounded(entry.host ? *entry.host : on_host(column)) : std::nullopt;
  if (!rounded) return pack(column, options);
  const PlainColumn counts = upload(rounded->counts);
  entry.digits = rounded->digits;
  return entry.packed.emplace(
      sennit::pack(stream_, ColumnValues{ValueType::i64, counts.bytes, counts.present}, options));
}

const PackedColumn& Segment::pack_nested(std::size_t column, const PackOptions& options) {
  const PackedColumn& usual = pack(column, {0, options.device_budget});
  return options.bits == 0 ? usual : *(entries_.at(column).packed = repack(stream_, usual, options.bits));
}

/// Each form is another kernel to compile, which few rows do not repay.
bool Segment::prefers_compact_operands() const { return chosen_.empty() && rows_ >= 1 << 16; }

std::optional<IntegerRange> Segment::Entry::range() const {
  return packed && !digits && !field.has_dictionary() ? packed->integer_range() : std::nullopt;
}

std::optional<ColumnType> Segment::Entry::narrower_type() const {
  const std::optional<IntegerRange> ends = range();
  if (!ends) return std::nullopt;
  const auto holds = [&]<class T>(T) {
    return i64(T(ends->low)) == ends->low && i64(T(ends->high)) == ends->high;
  };
  using enum ColumnType;
  for (const ColumnType type : {uint8, int8, uint16, int16, uint32, int32})
    if (width_of(type) < width_of(field.type) && with_storage(type, holds)) return type;
  return std::nullopt;
}

std::optional<Operand> Segment::narrowed(const Entry& entry) const {
  const std::optional<ColumnType> type = entry.narrower_type();
  if (!type || !prefers_compact_operands() || entry.host || entry.plain) return std::nullopt;
  const ColumnValues values = unpack_as(stream_, *entry.packed, value_type(*type));
  return Operand{Operand::Form::exact, {*type, values.bytes, values.present}, {}, entry.range()};
}

Operand Segment::estimated(const Entry& entry) const {
  const PackedColumn& packed = *entry.packed;
  if (prefers_compact_operands() && packed.bits() <= CodedBounds::max_bits) {
    const std::optional<ColumnType> type = entry.narrower_type();  // The ends should fit the first cache.
    const auto [codes, ends] = unpack_codes(stream_, packed, type ? value_type(*type) : packed.type());
    return {Operand::Form::codes,
            {ColumnType::uint16, codes.bytes, codes.present},
            type ? PlainColumn{*type, ends} : as_plain(entry, {packed.type(), ends}),
            entry.range()};
  }
  const ValueBounds found =
      chosen_.empty() ? unpack_bounds(stream_, packed) : unpack_bounds(stream_, packed, chosen_);
  return {Operand::Form::ends, as_plain(entry, found.low), as_plain(entry, found.high)};
}

Operand Segment::operand(std::size_t column, bool for_bounds) {
  Entry& entry = entries_.at(column);
  const bool is_rough = for_bounds && is_estimated(column);
  std::optional<Operand>& kept = entry.operands[is_rough];
  if (kept) return *kept;
  if ((kept = entry.all_operands[is_rough])) {
    kept->values = gather(stream_, kept->values, chosen_);
    if (kept->form == Operand::Form::ends) kept->more = gather(stream_, kept->more, chosen_);
  } else {
    kept = is_rough ? estimated(entry) : narrowed(entry);
  }
  return kept ? *kept : Operand{Operand::Form::exact, plain(column)};
}

i64 Segment::unpacked_bytes(std::size_t column) const {
  const Entry& entry = entries_.at(column);
  i64 bytes = entry.plain ? entry.plain->bytes.size() : 0;
  for (const std::optional<Operand>& kept : entry.operands)
    if (kept) bytes += kept->values.bytes.size() + kept->more.bytes.size();
  return bytes;
}

bool Segment::is_estimated(std::size_t column) const {
  const Entry& entry = entries_.at(column);
  return entry.packed && entry.packed->residual_bits() > 0 && !entry.field.has_dictionary();
}

bool Segment::is_unpacked(std::size_t column) const {
  const Entry& entry = entries_.at(column);
  return !entry.packed || entry.plain || entry.operands[0] || entry.operands[1];
}

bool Segment::are_packed(std::span<const std::size_t> columns) const {
  return std::ranges::all_of(columns, [&](std::size_t column) { return is_packed(column); });
}

Approximation Segment::approximate(const Expression& expression, std::span<const std::size_t> columns) {
  if (!are_packed(columns)) {
    const Matches exact = counted_matches(expression, columns);
    return {{exact.count, exact.count}, exact.bitmap, exact.bitmap};
  }
  Approximation all = query(expression, columns).approximate();
  if (chosen_.empty()) return all;
  return {{}, gather_bits(stream_, all.certain, chosen_), gather_bits(stream_, all.candidates, chosen_)};
}

Query Segment::query(const Expression& expression, std::span<const std::size_t> columns) {
  std::vector<PackedColumn> packed;
  std::vector<Field> fields;
  std::vector<std::shared_ptr<const Dictionary>> dictionaries;
  for (const std::size_t column : columns) {
    packed.push_back(entries_.at(column).packed.value());
    fields.push_back(field(column));
    dictionaries.push_back(dictionary(column));
  }
  Predicate predicate = bind_literals(expression, fields, dictionaries);
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (const auto rounded_to = digits(columns[i]))
      test_counts_instead(predicate, int(i), fields[i].type, *rounded_to);
  return {stream_, packed, predicate};
}

Buffer<u32> Segment::matches(const Expression& expression, std::span<const std::size_t> columns) {
  if (chosen_.empty() && are_packed(columns)) return query(expression, columns).matches().bitmap;
  std::vector<PlainColumn> values;
  std::vector<Field> fields;
  std::vector<std::shared_ptr<const Dictionary>> dictionaries;
  for (const std::size_t column : columns) {
    fields.push_back(field(column));
    if (is_compared_as_written(fields.back()) && !entries_.at(column).dictionary) {
      const Column ranked = entries_.at(column).host->ranked_among(texts_of(expression));
      viewed_.push_back(ranked.values);
      values.push_back(upload(ranked));
      dictionaries.push_back(ranked.dictionary);
    } else {
      values.push_back(plain(column));
      dictionaries.push_back(dictionary(column));
    }
  }
  return scan_plain(stream_, bind_literals(expression, fields, dictionaries), values);
}

Matches Segment::counted_matches(const Expression& expression, std::span<const std::size_t> columns) {
  if (chosen_.empty() && are_packed(columns)) return query(expression, columns).matches();
  const Buffer<u32> bitmap = matches(expression, columns);
  return {count_bits(stream_, bitmap), bitmap};
}

Segment Segment::only(const Buffer<i64>& rows) const {
  Segment result(stream_, first_row_, rows.size());
  result.chosen_ = rows;
  std::vector<i64> numbers;
  for (const auto& [column, entry] : entries_) {
    if (entry.packed || !entry.host) {
      result.entries_[column] = {.field = entry.field,
                                 .packed = entry.packed,
                                 .dictionary = entry.dictionary,
                                 .all_rows = entry.plain,
                                 .digits = entry.digits,
                                 .all_operands = entry.operands};
      continue;
    }
    if (numbers.empty()) numbers = rows.read();
    result.add(column, entry.field, entry.host->take(numbers).without_unused_texts());
  }
  return result;
}

Column Segment::on_host(std::size_t column) { return download(entries_.at(column), plain(column)); }

Column Segment::download(const Entry& entry, const PlainColumn& values) {
  Column result{entry.field.type, Memory(values.bytes.size()), {}, entry.dictionary};
  values.bytes.read(result.values.as<u8>());
  if (!values.present.empty()) result.present = bitmap_to_flags(values.present.read(), result.rows());
  return result;
}

Batch Segment::fetch(std::span<const std::size_t> columns, const std::optional<Buffer<i64>>& rows) {
  Batch batch{std::size_t(rows ? rows->size() : rows_), std::vector<Column>(columns.size())};
  if (entries_.at(columns.front()).host) {
    const std::vector<i64> numbers = rows ? rows->read() : std::vector<i64>();
    parallel_for(columns.size(), [&](std::size_t i) {
      const Column& all = entries_.at(columns[i]).host.value();
      batch.columns[i] = rows ? all.take(numbers) : all;
    });
    return batch;
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Entry& entry = entries_.at(columns[i]);
    const ColumnValues values = rows ? unpack(stream_, *entry.packed, *rows) : unpack(stream_, *entry.packed);
    batch.columns[i] = download(entry, as_plain(entry, values));
  }
  return batch;
}

}  // namespace sennit::app
