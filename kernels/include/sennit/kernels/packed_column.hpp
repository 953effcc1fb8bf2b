#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sennit/buffer.hpp"

// Columns split into a few high bits, kept as bit planes on the device, and residual bits. docs/planes.md
// explains them. A *bitmap* has row r in bit r % 32 of word r / 32. Buffers that these functions return come
// from `Stream::temporary`.
namespace sennit {

namespace detail {
struct PackedState;
}

/// What a packed column holds. Dates, timestamps and decimals are packed as the integers that store them.
enum class ValueType : u8 { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

template <detail::Arithmetic T>
requires(!std::is_same_v<T, bool>) inline constexpr ValueType value_type_of =
    static_cast<ValueType>(static_cast<int>(detail::scalar_of<T>()) - static_cast<int>(detail::Scalar::i8));

inline constexpr i64 no_budget = std::numeric_limits<i64>::max();

struct PackOptions {
  /// How many planes to keep, or 0 to choose from the data. A column never gets more than make it exact.
  int bits = 0;
  /// If planes and residuals together need more device memory than this, the residuals stay on the host.
  i64 device_budget = no_budget;
};

/// Both ends are included.
struct IntegerRange {
  i64 low;
  i64 high;
};

/// A handle to a packed column, which never changes. Packing loses nothing, not even the bits of a NaN.
class PackedColumn {
public:
  explicit PackedColumn(std::shared_ptr<const detail::PackedState> state) : state_(std::move(state)) {}

  ValueType type() const;
  i64 rows() const;
  /// Whether it was packed with a bitmap of the rows that are present.
  bool nullable() const;
  int bits() const;
  /// Zero if the planes alone give every value.
  int residual_bits() const;
  /// It holds every value that is not null. Nothing for floats, or if it reaches beyond an `i64`.
  std::optional<IntegerRange> integer_range() const;
  bool residuals_on_host() const;
  i64 device_bytes() const;
  i64 host_bytes() const;

  const detail::PackedState& state() const { return *state_; }

private:
  std::shared_ptr<const detail::PackedState> state_;
};

/// Values of a type that is known at run time.
struct ColumnValues {
  ValueType type;
  /// Read them with `bytes.as<T>()`. A null unpacks as zero.
  Buffer<u8> bytes;
  /// A bitmap of the rows that are not null; empty if the column is not nullable.
  Buffer<u32> present = {};
};

/// Chooses a mapping from the values and packs them. They are no longer needed when it returns.
PackedColumn pack(const Stream& stream, const ColumnValues& values, const PackOptions& options = {});

template <class T>
PackedColumn pack(const Stream& stream, const Buffer<T>& values, const PackOptions& options = {}) {
  return pack(stream, ColumnValues{value_type_of<T>, values.template as<u8>()}, options);
}

ColumnValues unpack(const Stream& stream, const PackedColumn& column);
/// The same in a `type`, which is the column's own or a narrower one that holds its `integer_range`.
ColumnValues unpack_as(const Stream& stream, const PackedColumn& column, ValueType type);
/// The values of `rows`, which may come in any order and repeat. Throws if one is not in the column.
ColumnValues unpack(const Stream& stream, const PackedColumn& column, const Buffer<i64>& rows);
/// The same values as a packed column, with the mapping and the budget of `column`.
PackedColumn take(const Stream& stream, const PackedColumn& column, const Buffer<i64>& rows);
/// The same values with `bits` planes, in a mapping that follows from that of `column`. Unlike with `pack`,
/// the buckets of more bits always lie inside those of fewer.
PackedColumn repack(const Stream& stream, const PackedColumn& column, int bits);

/// The least and the greatest value that each row's code allows. An end that is NaN says that the value may
/// be.
struct ValueBounds {
  ColumnValues low;
  ColumnValues high;
};

/// Like `unpack`, but these read no residuals.
ValueBounds unpack_bounds(const Stream& stream, const PackedColumn& column);
ValueBounds unpack_bounds(const Stream& stream, const PackedColumn& column, const Buffer<i64>& rows);

/// The same bounds in less memory: each row's code, and what each code stands for.
struct CodedBounds {
  static constexpr int max_bits = 16;

  ColumnValues codes;  ///< as `u16`
  /// The low end of code c is at 2 c, and its high end follows.
  Buffer<u8> ends;
};

/// The ends get a `type` as in `unpack_as`. Throws if the column has more than `CodedBounds::max_bits`
/// planes.
CodedBounds unpack_codes(const Stream& stream, const PackedColumn& column, ValueType type);

/// The column in the byte layout of docs/planes.md, which is the same on every device.
std::vector<std::byte> save_column(const Stream& stream, const PackedColumn& column);
/// Throws if the header, the mapping and the size do not agree. Changed planes or residuals give other values
/// and nothing worse: a file should add a checksum.
PackedColumn load_column(const Stream& stream, std::span<const std::byte> bytes,
                         i64 device_budget = no_budget);
/// The same, but a CPU reads the residuals where they are, so `bytes` must outlive the column, unchanged.
PackedColumn view_column(const Stream& stream, std::span<const std::byte> bytes,
                         i64 device_budget = no_budget);

}  // namespace sennit
