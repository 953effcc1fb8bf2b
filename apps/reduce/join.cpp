#include "reduce/join.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "reduce/order.hpp"
#include "select/scan/bitmaps.hpp"
#include "select/scan/kernel_support.hpp"
#include "sennit/kernels/ordering.hpp"

namespace sennit::app {
namespace {

/// Options on how cells are spelled hold for all tables, and those on a file's layout for the large one.
InputOptions input_of_join(const JoinOptions& options, InputOptions input) {
  input.file = options.file;
  input.more_files.clear();
  input.ranks = {};
  input.csv.separator.reset();
  input.csv.header_row.reset();
  return input;
}

/// Whether equal stored numbers, or equal entries of dictionaries, are equal values.
bool can_match(const Field& a, const Field& b) {
  if (a.type == ColumnType::carried || b.type == ColumnType::carried) return false;
  if (a.type == ColumnType::empty || b.type == ColumnType::empty) return true;
  const auto is_stored_number = [](const Field& field) {
    return field.is_number() && !field.has_dictionary();
  };
  return a.scale == b.scale && (a.type == b.type || (is_stored_number(a) && is_stored_number(b)) ||
                                (is_compared_as_written(a) && is_compared_as_written(b)));
}

/// Nothing if no T has that value.
template <class T>
std::optional<u64> key_for(long double value) {
  using Limits = std::numeric_limits<T>;
  if (Limits::is_integer && !(value >= Limits::lowest() && value <= Limits::max())) return std::nullopt;
  return T(value) == value ? std::optional<u64>(ordering::key_of(value == 0 ? T{} : T(value))) : std::nullopt;
}

/// The rows whose values are neither null nor NaN, by their values.
std::vector<i32> rows_in_order(const Column& keys) {
  std::vector<i32> rows;
  rows.reserve(keys.rows());
  with_storage(keys.type, [&]<class T>(T) {
    const auto values = keys.values.as<const T>();
    for (std::size_t row = 0; row < values.size(); ++row)
      if (!keys.is_null(row) && !std::isnan(values[row])) rows.push_back(i32(row));
  });
  const bool is_in_order = with_storage(keys.type, [&]<class T>(T) {
    return std::ranges::is_sorted(rows, {},
                                  [values = keys.values.as<const T>()](i32 row) { return values[row]; });
  });
  if (is_in_order) return rows;
  std::vector<i64> sorted(rows.begin(), rows.end());
  sort_rows(sorted, {&keys, 1}, std::array{OrderKey{0}});
  return {sorted.begin(), sorted.end()};
}

/// The first and the last of integer keys that count up by one, and are of `our_type`.
std::optional<std::vector<u64>> ends_of_sequence(const Column& keys, ColumnType our_type) {
  return with_storage(keys.type, [&]<class T>(T) -> std::optional<std::vector<u64>> {
    const auto values = keys.values.as<const T>();
    const auto has_gap = [](T a, T b) { return b <= a || b - 1 != a; };
    if (!std::is_integral_v<T> || keys.type != our_type || values.empty() || !keys.present.empty() ||
        std::ranges::adjacent_find(values, has_gap) != values.end())
      return std::nullopt;
    return std::vector<u64>{ordering::key_of(values.front()), ordering::key_of(values.back())};
  });
}

void store_row(Val<i64> row, Val<i32> theirs, In<u32> present, Out<i64> rows, Out<u8> found) {
  rows[row] = max(theirs, 0);
  found[row] = cast<u8>((theirs >= 0) & is_set(present, row));
}

}  // namespace

std::array<std::string_view, 2> key_names(const JoinOptions& options) {
  const std::string_view on = options.on;
  const std::size_t sign = on.find('=');
  return {trimmed(on.substr(0, sign)), trimmed(on.substr(sign == std::string::npos ? 0 : sign + 1))};
}

Join::Join(const JoinOptions& options, const InputOptions& input, std::vector<std::string>& names)
    : path_(options.file),
      dataset_(input_of_join(options, input), Dataset::Work::one_query),
      first_(names.size()) {
  const auto [ours, theirs] = key_names(options);
  try {
    our_key_ = find_column(names, ours);
    their_key_ = find_column(dataset_.names(), theirs);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("--on {} needs a column of the table, then = and one of '{}': {}",
                                         in_quotes(options.on), path_.string(), error.what()));
  }
  for (std::string name : dataset_.names()) {
    while (is_among(std::span(names).first(first_), name))
      name = fmt::format("{}.{}", path_.stem().string(), name);
    names.push_back(name);
  }
}

Field Join::field(std::size_t column) { return dataset_.schema().field(column - first_); }

std::vector<Column> Join::read(const std::vector<std::size_t>& own_columns) {
  const std::vector<Field> fields = dataset_.fields(own_columns);
  for (const Field& field : fields)
    if (field.type == ColumnType::carried)
      throw std::runtime_error(describe(field) + ", which cannot be joined");
  std::vector<std::vector<Column>> parts(fields.size());
  dataset_.read(own_columns, [&](Segment& segment) {
    if (segment.first_row() + segment.rows() >= INT32_MAX)
      throw std::runtime_error(
          fmt::format("'{}' has 2^31 rows or more, which is too many for --join", path_.string()));
    const Batch batch = segment.fetch(own_columns, std::nullopt);
    for (std::size_t i = 0; i < parts.size(); ++i)  // A batch's own memory does not last.
      parts[i].push_back(concatenated(fields[i].type, {&batch.columns[i], 1}));
  });
  std::vector<Column> columns(fields.size());
  for (std::size_t i = 0; i < parts.size(); ++i)
    columns[i] = parts[i].size() == 1 ? parts[i].front() : concatenated(fields[i].type, parts[i]);
  return columns;
}

void Join::load(std::span<const std::size_t> columns, const Field& our_field) {
  if (!is_indexed_) index_keys(our_field);
  std::vector<std::size_t> missing;
  for (const std::size_t column : columns)
    if (has(column) && !held_.contains(column)) missing.push_back(column - first_);
  if (missing.empty()) return;
  const Device device = dataset_.stream().device();
  const std::vector<Column> loaded = read(missing);
  for (std::size_t i = 0; i < missing.size(); ++i) {
    const Column column = loaded[i].with_sorted_dictionary();
    held_[first_ + missing[i]] = {field(first_ + missing[i]),
                                  {column.type, Buffer<u8>(device, column.values.as<const u8>()),
                                   Buffer<u32>(device, flags_to_bitmap(column.present).as<const u32>())},
                                  column.dictionary};
  }
}

void Join::refuse_repeat(const Field& field, const Column& keys, std::size_t row) const {
  std::string value;
  append_value(value, field, keys, row);
  throw std::runtime_error(
      fmt::format("--join needs a unique key, but in '{}', column {} has the duplicate {}", path_.string(),
                  in_quotes(field.name), in_quotes(value)));
}

void Join::index_keys(const Field& our_field) {
  const Field key = field(first_ + their_key_);
  if (!can_match(our_field, key))
    throw std::runtime_error(fmt::format("--on needs keys of one type, but {}, and in '{}', {}",
                                         describe(our_field), path_.string(), describe(key)));
  const Column keys = read({their_key_}).front();
  key_texts_ = keys.dictionary;
  rows_of_texts_.clear();
  for (std::size_t row = 0; key_texts_ && row < keys.rows(); ++row)
    if (!keys.is_null(row) && !rows_of_texts_.emplace(keys.entry(row), i32(row)).second)
      refuse_repeat(key, keys, row);
  if (our_field.type == ColumnType::empty) rows_of_texts_.clear();
  if (!key.has_dictionary()) index_numbers(our_field, key, keys);
  is_indexed_ = true;
}

void Join::index_numbers(const Field& our_field, const Field& field, const Column& keys) {
  const Device device = dataset_.stream().device();
  if (const auto ends = ends_of_sequence(keys, our_field.type)) {
    index_ = {Buffer(device, *ends)};
    return;
  }
  std::vector<i32> rows = rows_in_order(keys);
  std::vector<u64> ours;
  ours.reserve(rows.size());
  const auto our_key = with_storage(our_field.type, []<class T>(T) { return &key_for<T>; });
  with_storage(keys.type, [&]<class T>(T) {
    const auto values = keys.values.as<const T>();
    const auto repeat = std::ranges::adjacent_find(rows, {}, [&](i32 row) { return values[row]; });
    if (repeat != rows.end()) refuse_repeat(field, keys, repeat[1]);
    for (const i32 row : rows) {
      const T value = values[row] == 0 ? T{} : values[row];
      if (const auto key =
              keys.type == our_field.type ? std::optional<u64>(ordering::key_of(value)) : our_key(value)) {
        rows[ours.size()] = row;
        ours.push_back(*key);
      }
    }
  });
  rows.resize(ours.size());
  if (ours.empty()) return;
  const int shift =
      std::max(int(std::bit_width(ours.back() - ours.front())) - int(std::bit_width(ours.size())), 0);
  std::vector<i32> starts(((ours.back() - ours.front()) >> shift) + 2);
  for (const u64 key : ours) ++starts[((key - ours.front()) >> shift) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  index_ = {Buffer(device, ours), Buffer(device, rows), Buffer(device, starts), shift};
}

void Join::find_rows(Segment& segment, const Buffer<i64>& rows, const Buffer<u8>& found) const {
  const Stream& stream = segment.stream();
  const Segment::Coded ours = segment.in_any_order(our_key_);
  if (ours.dictionary) {
    std::vector<i32> theirs(ours.dictionary->size(), -1);
    for (std::size_t code = 0; code < theirs.size(); ++code)
      if (const auto entry = rows_of_texts_.find((*ours.dictionary)[code]); entry != rows_of_texts_.end())
        theirs[code] = entry->second;
    const auto body = [](Val<i64> row, In<i32> codes, In<u32> present, In<i32> table, Out<i64> places,
                         Out<u8> flags) {
      store_row(row, table.load_or(codes[row], -1), present, places, flags);
    };
    return launch_each(stream, "join_texts", segment.rows(), body, ours.values.bytes.as<i32>(),
                       ours.values.present, Buffer(stream.device(), theirs), rows, found);
  }
  with_storage(ours.values.type, [&]<class T>(T) {
    const auto body = [](Val<i64> row, In<T> values, In<u32> present, In<u64> keys, In<i32> theirs,
                         In<i32> starts, Val<i32> shift, Out<i64> places, Out<u8> flags) {
      const Val<T> value = values[row];
      const Val<u64> key = ordering::key_of<T>(select(value == T{}, T{}, value));
      Var<i32> their_row;
      const auto count_from_first = [&] {
        their_row = select((key >= keys[0]) & (key <= keys[1]), cast<i32>(key - keys[0]), -1);
      };
      const auto search = [&] {
        const Val<i64> bucket = cast<i64>(min((key - keys[0]) >> shift, cast<u64>(starts.size() - 2)));
        const Val<i32> first = starts[bucket];  // The last bucket is never empty.
        const Val<i32> place = first + ordering::last_that(starts[bucket + 1] - first, [&](Val<i32> i) {
                                 return keys[first + i] <= key;
                               });
        their_row = select(keys[place] == key, theirs[place], -1);
      };
      when(starts.size() == 0, count_from_first, search);
      store_row(row, their_row, present, places, flags);
    };
    launch_each(stream, "join_numbers", segment.rows(), body, ours.values.bytes.as<T>(), ours.values.present,
                index_.keys, index_.rows, index_.starts, index_.shift, rows, found);
  });
}

Buffer<u32> Join::apply(Segment& segment, std::span<const std::size_t> columns) const {
  const Stream& stream = segment.stream();
  const Buffer<i64> rows = stream.temporary<i64>(segment.rows());
  const Buffer<u8> found = new_flags(stream, segment.rows());
  find_rows(segment, rows, found);
  for (const std::size_t column : columns) {
    if (!has(column)) continue;
    const Held& held = held_.at(column);
    segment.add(column, held.field, gather(stream, held.values, rows), held.dictionary);
  }
  return bitmap_of_flags(stream, found);
}

void Join::note_lost_rows(const Segment& segment, const Buffer<u32>& before, const Buffer<u32>& after) {
  const auto count = [&](const Buffer<u32>& rows) {
    return rows.empty() ? segment.rows() : count_bits(segment.stream(), rows);
  };
  if (has_noted_ || count(after) == count(before)) return;
  has_noted_ = true;
  fmt::print(stderr, "note: some rows are left out, because their {} is null or is not in '{}'\n",
             in_quotes(segment.field(our_key_).name), path_.string());
}

}  // namespace sennit::app
