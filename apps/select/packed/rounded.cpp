#include "select/packed/rounded.hpp"

#include <atomic>
#include <cmath>

#include "select/scan/kernel_support.hpp"
#include "sennit/kernels/ordering.hpp"
#include "table/blocks.hpp"
#include "table/cells/text.hpp"

namespace sennit::app {
namespace {

/// Up to here, different counts stand for different floats.
template <class T>
constexpr i64 most_counts = i64{1} << (sizeof(T) == 4 ? 21 : 40);

template <class T>
T float_of_count(i64 count, double unit) {
  return count < 0 ? -T(double(~count) / unit) : T(double(count) / unit);
}

/// Whether every value has a count.
template <class T>
bool find_counts(std::span<const T> values, double unit, std::span<i64> counts) {
  std::atomic<bool> all_fit = true;
  const auto find = [&](std::size_t row) {
    const double size = std::abs(double(values[row])) * unit;
    const i64 count = size < double(most_counts<T> - 1) ? std::llrint(size) : 0;
    counts[row] = std::signbit(values[row]) ? ~count : count;
    if (ordering::key_of(float_of_count<T>(counts[row], unit)) != ordering::key_of(values[row]))
      all_fit.store(false, std::memory_order_relaxed);
  };
  in_blocks(std::min<std::size_t>(values.size(), 100), find);  // Most attempts fail at once.
  if (all_fit) in_blocks(values.size(), find);
  return all_fit;
}

template <class T>
std::optional<RoundedColumn> counts_of(const Column& column) {
  const Column counts{ColumnType::int64, Memory(column.rows() * sizeof(i64)), column.present};
  for (int digits = 0; digits <= max_rounded_digits; ++digits)
    if (find_counts(column.values.as<const T>(), double(power_of_ten(digits)), counts.values.as<i64>()))
      return RoundedColumn{counts, digits};
  return std::nullopt;
}

template <class T>
Buffer<u8> floats_on_device(const Stream& stream, double unit, const Buffer<i64>& counts) {
  const auto body = [](Val<i64> row, In<i64> from, Val<double> divisor, Out<T> to) {
    const Val<i64> count = from[row];
    const Val<T> size = cast<T>(cast<double>(count ^ count >> 63) / divisor);
    to[row] = select(count < 0, -size, size);
  };
  const Buffer<T> floats = stream.temporary<T>(counts.size());
  launch_each(stream, "floats_of_counts", counts.size(), body, counts, unit, floats);
  return floats.template as<u8>();
}

/// The first count whose float is above `limit`, or if `or_at` not below it.
template <class T>
i64 first_count_above(double limit, bool or_at, double unit) {
  i64 first = -most_counts<T>;
  for (i64 end = most_counts<T>; first < end;) {
    const i64 middle = first + (end - first) / 2;
    const T value = float_of_count<T>(middle, unit);
    if (value > limit || (or_at && value == limit))
      end = middle;
    else
      first = middle + 1;
  }
  return first;
}

}  // namespace

std::optional<RoundedColumn> as_rounded(const Column& column) {
  if (column.type == ColumnType::float32) return counts_of<float>(column);
  return column.type == ColumnType::float64 ? counts_of<double>(column) : std::nullopt;
}

Buffer<u8> floats_of_counts(const Stream& stream, ColumnType type, int digits, const Buffer<u8>& counts) {
  const auto convert = type == ColumnType::float32 ? floats_on_device<float> : floats_on_device<double>;
  return convert(stream, double(power_of_ten(digits)), counts.as<i64>());
}

void test_counts_instead(Predicate& predicate, int column, ColumnType type, int digits) {
  for (Predicate& part : predicate.parts) test_counts_instead(part, column, type, digits);
  if (predicate.column != column || predicate.constants.empty()) return;
  const auto first_above = [&](const Predicate::Constant& limit, bool or_at) {
    const auto search = type == ColumnType::float32 ? first_count_above<float> : first_count_above<double>;
    return search(std::get<double>(limit), or_at, double(power_of_ten(digits)));
  };
  std::vector<Predicate::Constant> counts;
  if (predicate.kind == Predicate::Kind::between) {
    counts = {first_above(predicate.constants[0], true), first_above(predicate.constants[1], false) - 1};
  } else {
    for (const Predicate::Constant& value : predicate.constants)
      for (i64 count = first_above(value, true); count < first_above(value, false); ++count)
        counts.emplace_back(count);
  }
  predicate.constants = counts;
}

}  // namespace sennit::app
