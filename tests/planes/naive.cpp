#include "planes/naive.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace sennit::test {
namespace {

using Constant = Predicate::Constant;
using Kind = Predicate::Kind;

static_assert(std::numeric_limits<long double>::digits >= 64, "comparisons rely on long double being exact");

long double exact(const Constant& constant) {
  return std::visit([](auto value) { return static_cast<long double>(value); }, constant);
}

/// What a constant means beside a column of `type`.
long double meaning(ValueType type, const Constant& constant) {
  const long double value = exact(constant);
  if (type == ValueType::f64) return static_cast<double>(value);
  return type == ValueType::f32 && std::isfinite(static_cast<float>(value)) ? static_cast<float>(value)
                                                                            : value;
}

/// Nothing stands for SQL's "unknown".
using Truth = std::optional<bool>;

Truth compare(const HostColumn& column, const Predicate& predicate, i64 row) {
  if (predicate.kind == Kind::is_null) return column.is_null(row);
  if (column.is_null(row)) return std::nullopt;
  const long double value = exact(column.at(row));
  const long double first = meaning(column.type, predicate.constants.front());
  switch (predicate.kind) {
    case Kind::less: return value < first;
    case Kind::less_equal: return value <= first;
    case Kind::not_equal: return value != first;
    case Kind::greater_equal: return value >= first;
    case Kind::greater: return value > first;
    case Kind::between: return value >= first && value <= meaning(column.type, predicate.constants.back());
    default:
      return std::ranges::any_of(predicate.constants,
                                 [&](const Constant& each) { return value == meaning(column.type, each); });
  }
}

Truth evaluate(const std::vector<HostColumn>& columns, const Predicate& predicate, i64 row) {
  if (predicate.kind == Kind::negation) {
    const Truth inner = evaluate(columns, predicate.parts.front(), row);
    return inner ? Truth(!*inner) : inner;
  }
  if (predicate.kind != Kind::all_of && predicate.kind != Kind::any_of)
    return compare(columns[predicate.column], predicate, row);
  const bool decisive = predicate.kind == Kind::any_of;
  Truth result = !decisive;
  for (const Predicate& part : predicate.parts) {
    const Truth next = evaluate(columns, part, row);
    if (next == decisive) return decisive;
    if (!next) result = std::nullopt;
  }
  return result;
}

u64 bits_of(ValueType type, double number) {
  if (type == ValueType::f32) return std::bit_cast<u32>(static_cast<float>(number));
  return type == ValueType::f64 ? std::bit_cast<u64>(number) : static_cast<u64>(static_cast<i64>(number));
}

u64 random_value(std::mt19937_64& random, ValueType type, Spread spread) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const bool is_float = type == ValueType::f32 || type == ValueType::f64;
  if (spread == Spread::any_bits || spread == Spread::sorted) return random();
  if (spread == Spread::narrow)
    return bits_of(type, static_cast<double>(random() % 400) / 4 - (is_float ? 20 : 0));
  if (spread == Spread::few_values) {
    constexpr std::array specials{
        0.0, -0.0, 3.0, -1.5, infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};
    return is_float ? bits_of(type, specials.at(random() % specials.size()))
                    : random() % 7 * 0x2492492492492492;
  }
  if (random() % 3 == 0) return 0;
  if (random() % 500 == 0) return random();
  return bits_of(type, std::exp(std::normal_distribution(2.0, 2.0)(random)) * (random() % 4 == 0 ? -1 : 1));
}

}  // namespace

int HostColumn::width() const {
  constexpr std::array widths{8, 8, 16, 16, 32, 32, 64, 64, 32, 64};
  return widths.at(static_cast<int>(type));
}

Constant HostColumn::at(i64 row) const {
  const u64 bits = values[row];
  switch (type) {
    case ValueType::i8: return static_cast<i8>(bits) * i64{1};
    case ValueType::i16: return i64{static_cast<i16>(bits)};
    case ValueType::i32: return i64{static_cast<i32>(bits)};
    case ValueType::i64: return static_cast<i64>(bits);
    case ValueType::f32: return double{std::bit_cast<float>(static_cast<u32>(bits))};
    case ValueType::f64: return std::bit_cast<double>(bits);
    default: return bits;
  }
}

HostColumn HostColumn::take(const std::vector<i64>& wanted) const {
  HostColumn taken{type, {}};
  for (const i64 row : wanted) {
    taken.values.push_back(values[row]);
    if (!present.empty()) taken.present.push_back(present[row]);
  }
  return taken;
}

HostColumn HostColumn::read(const ColumnValues& values) {
  HostColumn column{values.type, {}};
  const std::vector<u8> bytes = values.bytes.read();
  const std::size_t size = column.width() / 8;
  column.values.resize(bytes.size() / size);
  for (std::size_t row = 0; row < column.values.size(); ++row)
    std::memcpy(&column.values[row], &bytes[row * size], size);
  if (!values.present.empty()) column.present.resize(column.values.size());
  for (const i64 row : rows_of(values.present)) column.present.at(row) = true;
  return column;
}

PackedColumn HostColumn::pack(const Device& device, const PackOptions& options) const {
  const std::size_t size = width() / 8;
  std::vector<u8> bytes(values.size() * size, 0xA5);  // what lies under a null must not matter
  std::vector<u32> bitmap((present.size() + 31) / 32, ~0U);
  for (i64 row = 0; row < rows(); ++row) {
    if (is_null(row)) {
      bitmap[row / 32] &= ~(1U << (row % 32));
    } else {
      std::memcpy(&bytes[row * size], &values[row], size);
    }
  }
  return sennit::pack(device.stream(), {type, Buffer(device, bytes), Buffer(device, bitmap)}, options);
}

HostColumn random_column(std::mt19937_64& random, ValueType type, Spread spread, i64 rows, bool nullable) {
  HostColumn column{type, {}};
  for (i64 row = 0; row < rows; ++row)
    column.values.push_back(random_value(random, type, spread) & (~u64{0} >> (64 - column.width())));
  if (spread == Spread::sorted) std::ranges::sort(column.values);
  for (i64 row = 0; nullable && row < rows; ++row) {
    column.present.push_back(random() % 5 != 0 && row / 1024 != 1);  // the second tile has only nulls
    if (column.is_null(row)) column.values[row] = 0;
  }
  return column;
}

Constant random_constant(std::mt19937_64& random, const HostColumn& column) {
  using Limits = std::numeric_limits<double>;
  const std::vector<Constant> extremes{std::numeric_limits<i64>::min(),
                                       ~u64{0},
                                       0,
                                       -0.0,
                                       -1,
                                       0.5,
                                       1e300,
                                       -1e300,
                                       Limits::infinity(),
                                       -Limits::infinity(),
                                       Limits::quiet_NaN()};
  if (column.rows() == 0 || random() % 8 == 0) return extremes[random() % extremes.size()];
  const Constant value = column.at(static_cast<i64>(random() % column.values.size()));
  const auto half_beside = [&](auto number) {
    return Constant(static_cast<double>(number) + (random() % 2 == 0 ? 0.5 : -0.5));
  };
  return random() % 4 == 0 ? std::visit(half_beside, value) : value;
}

std::vector<i64> matching_rows(const std::vector<HostColumn>& columns, const Predicate& predicate) {
  std::vector<i64> rows;
  for (i64 row = 0; row < columns.front().rows(); ++row) {
    if (evaluate(columns, predicate, row).value_or(false)) rows.push_back(row);
  }
  return rows;
}

std::vector<i64> rows_of(const Buffer<u32>& bitmap) {
  const std::vector<u32> words = bitmap.read();
  std::vector<i64> rows;
  for (i64 row = 0; row < 32 * std::ssize(words); ++row) {
    if ((words[row / 32] >> (row % 32) & 1) != 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace sennit::test
