#include "select/scan/plain_scan.hpp"

#include "select/scan/bitmaps.hpp"
#include "select/scan/condition.hpp"
#include "select/scan/kernel_support.hpp"
#include "sennit/kernels/ordering.hpp"

namespace sennit::app {
namespace {

using Kind = Predicate::Kind;

/// Sets a byte for each row: a CPU compares whole vectors into bytes, but not into bits.
template <class T>
void compare(const Stream& stream, const Predicate& test, const Buffer<T>& column, const Buffer<u8>& result) {
  const std::vector<T> constants = constants_of<T>(test);
  if (test.kind == Kind::between) {
    const auto body = [](Val<i64> row, In<T> values, Val<T> low, Val<T> high, Out<u8> flags) {
      const Val<T> value = values[row];
      flags[row] = cast<u8>((low <= value) & (value <= high));
    };
    launch_each(stream, "test_range", column.size(), body, column, constants[0], constants[1], result);
  } else {
    const auto body = [](Val<i64> row, In<T> values, In<T> list, Out<u8> flags) {
      const Val<T> value = values[row];
      flags[row] = cast<u8>(list[ordering::place_among(list, cast<i32>(list.size()), value)] == value);
    };
    launch_each(stream, "test_list", column.size(), body, column, Buffer<T>(stream.device(), constants),
                result);
  }
}

/// A byte for each bit of a whole number of words; empty if the test has no constants, which stands for all
/// zeros.
Buffer<u64> flags_of(const Stream& stream, const Predicate& test, const PlainColumn& column) {
  if (test.constants.empty()) return {};
  const Buffer<u8> flags = new_flags(stream, column.rows());
  with_storage(column.type, [&]<class T>(T) { compare(stream, test, column.bytes.as<T>(), flags); });
  return flags.as<u64>();
}

Buffer<u32> scan_test(const Stream& stream, const Predicate& test, bool negated, const PlainColumn& column) {
  const auto body = [](Val<i64> word, In<u64> flags, Val<u32> flip_flags, In<u32> present,
                       Val<u32> flip_present, Val<i64> rows, Out<u32> bitmap) {
    Var<u32> bits = 0U;
    when(flags.size() > 0, [&] { bits = word_of_flags(flags, word); });
    const Val<u32> in_column = ~0U >> cast<u32>(max(32 * word + 32 - rows, 0));
    bitmap[word] = (bits ^ flip_flags) & (present.load_or(word, ~0U) ^ flip_present) & in_column;
  };
  const bool is_null = test.kind == Kind::is_null;
  Buffer<u32> result = stream.temporary<u32>((column.rows() + 31) / 32);
  launch_each(stream, "flags_to_bitmap", result.size(), body, flags_of(stream, test, column),
              negated || is_null ? ~0U : 0U, column.present, is_null && !negated ? ~0U : 0U, column.rows(),
              result);
  return result;
}

template <class Bits>
Buffer<u8> gather_values(const Stream& stream, const Buffer<u8>& bytes, const Buffer<i64>& rows) {
  const auto body = [](Val<i64> i, In<Bits> from, In<i64> listed, Out<Bits> to) { to[i] = from[listed[i]]; };
  const Buffer<Bits> result = stream.temporary<Bits>(rows.size());
  launch_each(stream, "gather_values", rows.size(), body, bytes.as<Bits>(), rows, result);
  return result.template as<u8>();
}

}  // namespace

PlainColumn gather(const Stream& stream, const PlainColumn& column, const Buffer<i64>& rows) {
  const auto take = [&]<class T>(T) { return gather_values<ordering::Key<T>>(stream, column.bytes, rows); };
  return {column.type, with_storage(column.type, take), gather_bits(stream, column.present, rows)};
}

Buffer<u32> scan_plain(const Stream& stream, const Predicate& predicate,
                       std::span<const PlainColumn> columns) {
  if (predicate.kind != Kind::all_of && predicate.kind != Kind::any_of) {
    const bool negated = predicate.kind == Kind::negation;
    const Predicate& test = negated ? predicate.parts.front() : predicate;
    return scan_test(stream, test, negated, columns[test.column]);
  }
  const auto body = [](Val<i64> word, Val<bool> both, In<u32> other, InOut<u32> bitmap) {
    bitmap[word] = select(both, bitmap[word] & other[word], bitmap[word] | other[word]);
  };
  Buffer<u32> result = scan_plain(stream, predicate.parts.front(), columns);
  for (const Predicate& part : std::span(predicate.parts).subspan(1))
    launch_each(stream, "join_bitmaps", result.size(), body, predicate.kind == Kind::all_of,
                scan_plain(stream, part, columns), result);
  return result;
}

}  // namespace sennit::app
