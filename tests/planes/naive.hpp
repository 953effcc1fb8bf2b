#pragma once

#include <cstring>
#include <random>
#include <vector>

#include "sennit/kernels/query.hpp"

// Columns on the host and a row-by-row evaluation of predicates, which share nothing with the library.
namespace sennit::test {

inline constexpr std::array all_types{ValueType::i8,  ValueType::u8,  ValueType::i16, ValueType::u16,
                                      ValueType::i32, ValueType::u32, ValueType::i64, ValueType::u64,
                                      ValueType::f32, ValueType::f64};

struct HostColumn {
  ValueType type;
  /// Each value's bits, in the low bytes.
  std::vector<u64> values;
  /// Empty if the column is not nullable.
  std::vector<bool> present = {};

  template <class T>
  static HostColumn of(const std::vector<T>& typed) {
    HostColumn column{value_type_of<T>, std::vector<u64>(typed.size())};
    for (std::size_t row = 0; row < typed.size(); ++row)
      std::memcpy(&column.values[row], &typed[row], sizeof(T));
    return column;
  }
  static HostColumn read(const ColumnValues& values);

  int width() const;
  i64 rows() const { return std::ssize(values); }
  bool is_null(i64 row) const { return !present.empty() && !present[row]; }
  Predicate::Constant at(i64 row) const;
  HostColumn take(const std::vector<i64>& wanted) const;
  PackedColumn pack(const Device& device, const PackOptions& options = {}) const;

  friend bool operator==(const HostColumn&, const HostColumn&) = default;
};

enum class Spread { any_bits, narrow, few_values, skewed, sorted };
inline constexpr std::array all_spreads{Spread::any_bits, Spread::narrow, Spread::few_values, Spread::skewed,
                                        Spread::sorted};

/// Nulls hold zero, as they do when unpacked.
HostColumn random_column(std::mt19937_64& random, ValueType type, Spread spread, i64 rows, bool nullable);

/// A value of the column, one beside it, or an extreme.
Predicate::Constant random_constant(std::mt19937_64& random, const HostColumn& column);

std::vector<i64> matching_rows(const std::vector<HostColumn>& columns, const Predicate& predicate);
std::vector<i64> rows_of(const Buffer<u32>& bitmap);

}  // namespace sennit::test
