#include "reduce/groups.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "reduce/order.hpp"
#include "select/scan/kernel_support.hpp"

namespace sennit::app {
namespace {

/// Equal for equal values: both zeros are one key, and so are all NaNs.
template <class T>
Val<u64> key_bits(Val<T> value) {
  if constexpr (std::is_floating_point_v<T>) {
    const Val<double> wide = select(value == T(0), 0.0, cast<double>(value));
    return select(isnan(wide), std::bit_cast<u64>(std::numeric_limits<double>::quiet_NaN()),
                  bit_cast<u64>(wide));
  } else {
    return cast<u64>(value);
  }
}

template <class T>
T from_key_bits(u64 bits) {
  return std::is_floating_point_v<T> ? T(std::bit_cast<double>(bits)) : T(bits);
}

Buffer<u32> only_rows_with(bool bit, const Stream& stream, const Buffer<u32>& groups,
                           const Buffer<u32>& bitmap) {
  const auto body = [](Val<i64> row, In<u32> all, In<u32> bits, Val<bool> wanted, Out<u32> kept) {
    kept[row] = select(is_set(bits, row) == wanted, all[row], no_group);
  };
  Buffer<u32> result = stream.temporary<u32>(groups.size());
  launch_each(stream, "drop_rows", groups.size(), body, groups, bitmap, bit, result);
  return result;
}

}  // namespace

Val<u32> RowNumbers::operator[](Val<i64> row) const {
  Var<u32> number = codes[row] + first;
  when(table.size() > 0, [&] { number = table[min(number, cast<u32>(table.size() - 1))]; });
  when(present.size() > 0, [&] { number = select(is_set(present, row), number, 0U); });
  return number;
}

Groups::Groups(const Stream& stream, std::span<const Field> fields) : stream_(stream) {
  levels_.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].type == ColumnType::carried)
      throw std::runtime_error(describe(fields[i]) + ", which cannot be a key of --by");
    levels_.push_back({fields[i], KeyIndex(stream), KeyIndex(stream)});
  }
}

i64 Groups::count() const {
  if (levels_.empty()) return 1;
  return levels_.size() == 1 ? levels_.front().width() : levels_.back().pairs.size();
}

Groups::Numbers Groups::numbers_of(Level& level, const Segment::Coded& coded) const {
  const PlainColumn& column = coded.values;
  if (const auto& dictionary = coded.dictionary) {
    std::vector<u32> table = level.texts.insert(*dictionary);
    for (u32& number : table) ++number;
    const auto has_gap = [](u32 number, u32 next) { return next != number + 1; };
    if (!table.empty() && std::ranges::adjacent_find(table, has_gap) == table.end())
      return {column.bytes.as<u32>(), column.present, {}, table.front()};
    return {column.bytes.as<u32>(), column.present, Buffer(stream_.device(), table), 0};
  }
  const Buffer<u64> keys = stream_.temporary<u64>(column.rows());
  with_storage(column.type, [&]<class T>(T) {
    const auto body = [](Val<i64> row, In<T> values, Out<u64> bits) { bits[row] = key_bits<T>(values[row]); };
    launch_each(stream_, "widen_keys", column.rows(), body, column.bytes.as<T>(), keys);
  });
  return {level.values.insert(keys), column.present, {}, 1};
}

Buffer<u32> Groups::paired(Level& level, const Numbers& groups, i64 group_count,
                           const Numbers& numbers) const {
  // So few pairs are all numbered, whether they occur or not. Rows then need a table, and no hashing.
  constexpr i64 few_pairs = 256;
  const i64 width = level.width(), rows = numbers.codes.size();
  if (group_count * width <= few_pairs) {
    if (std::exchange(level.paired_so_far, {group_count, width}) != std::pair(group_count, width)) {
      std::vector<u64> all(group_count * width);
      for (u64 pair = 0; pair < all.size(); ++pair) all[pair] = pair / width << 32 | pair % width;
      level.all_pairs = level.pairs.insert(Buffer(stream_.device(), all));
    }
    const auto body = [](Val<i64> row, const RowNumbers& high, const RowNumbers& low, Val<u32> lows,
                         In<u32> table, Out<u32> pairs) { pairs[row] = table[high[row] * lows + low[row]]; };
    Buffer<u32> result = stream_.temporary<u32>(rows);
    launch_each(stream_, "look_up_pairs", rows, body, groups, numbers, width, level.all_pairs, result);
    return result;
  }
  const auto body = [](Val<i64> row, const RowNumbers& high, const RowNumbers& low, Out<u64> pairs) {
    pairs[row] = cast<u64>(high[row]) << 32 | cast<u64>(low[row]);
  };
  const Buffer<u64> keys = stream_.temporary<u64>(rows);
  launch_each(stream_, "pair_keys", rows, body, groups, numbers, keys);
  return level.pairs.insert(keys);
}

Buffer<u32> Groups::assign(Segment& segment, std::span<const std::size_t> columns) {
  if (levels_.empty()) return {};
  Numbers groups = numbers_of(levels_[0], segment.in_any_order(columns[0]));
  for (std::size_t i = 1; i < levels_.size(); ++i) {
    const Numbers numbers = numbers_of(levels_[i], segment.in_any_order(columns[i]));
    groups = {paired(levels_[i], groups, i == 1 ? levels_[0].width() : levels_[i - 1].pairs.size(), numbers),
              {},
              {},
              0};
  }
  if (levels_.size() > 1) return groups.codes;
  const auto body = [](Val<i64> row, const RowNumbers& numbers, Out<u32> to) { to[row] = numbers[row]; };
  Buffer<u32> result = stream_.temporary<u32>(segment.rows());
  launch_each(stream_, "number_rows", segment.rows(), body, groups, result);
  return result;
}

std::vector<u32> Groups::assign(std::span<const Column> keys) {
  if (keys.empty()) return {0};
  Segment segment(stream_, 0, i64(keys[0].rows()));
  std::vector<std::size_t> columns(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) segment.add(columns[i] = i, levels_[i].field, keys[i]);
  return assign(segment, columns).read();
}

Column Groups::decode(const Level& level, std::span<const u32> numbers) {
  std::vector<u64> bits = level.values.keys().read();
  for (u64 code = 0; code < level.texts.texts().size(); ++code) bits.push_back(code);
  const ColumnType type = level.field.type;
  Column column{type, Memory(numbers.size() * width_of(type)), Memory(numbers.size())};
  if (level.field.has_dictionary()) column.dictionary = std::make_shared<Dictionary>(level.texts.texts());
  with_storage(type, [&]<class T>(T) {
    for (std::size_t group = 0; group < numbers.size(); ++group) {
      column.present.as<u8>()[group] = numbers[group] != 0;
      column.values.as<T>()[group] = numbers[group] != 0 ? from_key_bits<T>(bits[numbers[group] - 1]) : T(0);
    }
  });
  return column;
}

std::vector<Column> Groups::keys() const {
  std::vector<Column> columns(levels_.size());
  std::vector<u32> groups(count());
  std::iota(groups.begin(), groups.end(), 0);
  for (std::size_t i = levels_.size(); i-- > 1;) {
    const std::vector<u64> pairs = levels_[i].pairs.keys().read();
    std::vector<u32> numbers;
    numbers.reserve(groups.size());
    for (u32& group : groups) {
      numbers.push_back(u32(pairs[group]));
      group = u32(pairs[group] >> 32);
    }
    columns[i] = decode(levels_[i], numbers);
  }
  if (!levels_.empty()) columns.front() = decode(levels_.front(), groups);
  return columns;
}

Buffer<u32> only_rows_in(const Stream& stream, const Buffer<u32>& groups, const Buffer<u32>& bitmap) {
  return bitmap.empty() ? groups : only_rows_with(true, stream, groups, bitmap);
}

Buffer<u32> only_rows_outside(const Stream& stream, const Buffer<u32>& groups, const Buffer<u32>& bitmap) {
  return only_rows_with(false, stream, groups, bitmap);
}

std::vector<i64> in_key_order(std::span<const Column> keys, std::span<const u64> rows) {
  std::vector<i64> order;
  for (i64 group = 0; group < std::ssize(rows); ++group)
    if (rows[group] > 0 || keys.empty()) order.push_back(group);
  std::vector<OrderKey> all(keys.size());
  for (std::size_t column = 0; column < keys.size(); ++column) all[column] = {column};
  sort_rows(order, keys, all);
  return order;
}

}  // namespace sennit::app
